package e2e_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRoundTrip(t *testing.T) {
	t.Parallel()
	reg, ctx := registrytest.New(t, registrytest.KeywordsOnly), t.Context()
	c := must(client.New(client.Config{URL: reg.URL(), Token: reg.AdminToken}))
	paths := []string{"a b/100%25 #1?.md", "notes:load", "résumé+x.txt"}
	skill := &skillregv1.InlineSkill{Name: "invoices", Description: "Reads totals from invoices.", Instructions: "Add them up."}
	for _, path := range paths {
		skill.Files = append(skill.Files, &skillregv1.InlineFile{
			Path: path, Data: &skillregv1.InlineFile_Text{Text: path}, Executable: true,
		})
	}
	must(c.PublishInline(ctx, skill))

	if found := must(c.Search(ctx, "invoice totals")); len(found.GetResults()) != 1 {
		t.Errorf("search: %v", found)
	}
	if found := must(c.Search(ctx, "invoice totals", "invoices")); len(found.GetResults()) != 0 || len(found.GetShadowed()) != 1 {
		t.Errorf("search with a local skill: %v", found)
	}
	loaded, download := must(c.Load(ctx, "invoices@1")), must(c.Download(ctx, "invoices"))
	archive := must(zip.NewReader(bytes.NewReader(download.GetArchive()), int64(len(download.GetArchive()))))
	for _, path := range paths {
		if got := must(c.File(ctx, "invoices", path)); string(got) != path || string(must(fs.ReadFile(archive, path))) != path {
			t.Errorf("file %q holds %q", path, got)
		}
	}
	file := must(c.API().LoadSkillResource(ctx, &skillregv1.LoadSkillResourceRequest{Ref: "invoices", Path: paths[0]}))
	if !file.GetFile().GetExecutable() || file.GetRevision() != 1 || download.GetRevision() != 1 {
		t.Errorf("file %v, archive of revision %d", file, download.GetRevision())
	}
	for name, reply := range map[string]interface{ GetNotModified() bool }{
		"load": must(c.API().LoadSkill(ctx, &skillregv1.LoadSkillRequest{Ref: "invoices", IfNoneMatch: loaded.GetEtag()})),
		"file": must(c.API().LoadSkillResource(ctx, &skillregv1.LoadSkillResourceRequest{
			Ref: "invoices", Path: paths[0], IfNoneMatch: file.GetEtag(),
		})),
		"archive": must(c.API().DownloadSkill(ctx, &skillregv1.DownloadSkillRequest{Ref: "invoices", IfNoneMatch: download.GetEtag()})),
	} {
		if !reply.GetNotModified() {
			t.Errorf("%s was sent again", name)
		}
	}

	again := must(c.API().PublishSkill(ctx, &skillregv1.PublishSkillRequest{
		Source: &skillregv1.PublishSkillRequest_Archive{Archive: download.GetArchive()}, Labels: map[string]string{"team": "books"},
	}))
	if again.GetCreated() {
		t.Error("the same files made a new revision")
	}
	for team, want := range map[string]int{"books": 1, "other": 0} {
		request := &skillregv1.ListSkillsRequest{Labels: map[string]string{"team": team}}
		if got := must(c.API().ListSkills(ctx, request)); len(got.GetSkills()) != want {
			t.Errorf("team %s has %v", team, got)
		}
	}

	must(c.API().SetRevisionStatus(ctx, &skillregv1.SetRevisionStatusRequest{
		Name: "invoices", Revision: "1", Status: "quarantined", Reason: "test",
	}))
	reader := must(c.API().CreateToken(ctx, &skillregv1.CreateTokenRequest{
		Grants: []*skillregv1.Grant{{Namespace: "default", Role: "reader"}},
	}))
	_, err := must(client.New(client.Config{URL: reg.URL(), Token: reader.GetSecret()})).Load(ctx, "invoices@1")
	if status.Code(err) != codes.FailedPrecondition || client.Reason(err) != "QUARANTINED" {
		t.Errorf("a quarantined revision: %v (%v, %q)", err, status.Code(err), client.Reason(err))
	}
}
