package curate_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestYankServesPinsAndQuarantineDoesNot(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.PublishNotes(tm.AsPublisher, "two")
	rt.Call(tm.Client.SetTag(tm.AsPublisher, &pb.SetTagRequest{Namespace: "team", Name: "notes", Tag: "stable"})).OK(t)

	tm.SetStatus(tm.AsPublisher, "stable", "yanked").OK(t)
	tm.Serves("notes", "one")
	tm.Serves("notes@2", "two")
	tm.Serves("notes@stable", "two")
	rt.Call(tm.Client.RollbackSkill(tm.AsPublisher, &pb.RollbackSkillRequest{Namespace: "team", Name: "notes", Revision: "2"})).
		Fails(t, codes.FailedPrecondition, "yanked")

	tm.SetStatus(tm.AsMaintainer, "2", "quarantined").OK(t)
	tm.Load(tm.AsReader, "notes@stable").Fails(t, codes.FailedPrecondition, "quarantined")
	tm.Load(tm.AsAdmin, "notes@2").Fails(t, codes.FailedPrecondition, "quarantined")
	rt.Call(tm.Client.DownloadSkill(tm.AsReader, &pb.DownloadSkillRequest{Namespace: "team", Ref: "notes@2"})).
		Fails(t, codes.FailedPrecondition, "quarantined")
	diff := &pb.DiffRevisionsRequest{Namespace: "team", Name: "notes", To: "2"}
	rt.Call(tm.Client.DiffRevisions(tm.AsPublisher, diff)).Fails(t, codes.FailedPrecondition, "quarantined")
	rt.Call(tm.Client.DiffRevisions(tm.AsMaintainer, diff)).OK(t)
	tm.SetStatus(tm.AsPublisher, "2", "yanked").Fails(t, codes.PermissionDenied, "maintainer")

	tm.SetStatus(tm.AsPublisher, "1", "yanked").OK(t)
	tm.Load(tm.AsReader, "notes").Fails(t, codes.FailedPrecondition, "no current revision")
	tm.Serves("notes@1", "one")
	rt.WantList(t, tm.Listed(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team"}))
	tm.SetStatus(tm.AsMaintainer, "2", "available").OK(t)
	tm.Serves("notes", "two")
}

func TestStates(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	set := func(state string, d *pb.Deprecation) rt.Result[*pb.UpdateSkillResponse] {
		return rt.Call(tm.Client.UpdateSkill(tm.AsMaintainer, &pb.UpdateSkillRequest{
			Namespace: "team", Name: "notes", State: &state, Deprecation: d,
		}))
	}
	before := tm.Load(tm.AsReader, "notes").OK(t).GetEtag()
	set("retired", nil).Fails(t, codes.InvalidArgument, "not one of")
	set("decommissioned", nil).Fails(t, codes.FailedPrecondition, "must be deprecated")
	if !rt.Warned(set("disabled", nil).OK(t).GetWarnings(), "recently-loaded") {
		t.Error("disabling a skill in use gave no warning")
	}
	tm.Load(tm.AsReader, "notes@1").Fails(t, codes.FailedPrecondition, "disabled")
	set("draft", nil).OK(t)
	tm.Load(tm.AsReader, "notes@1").Fails(t, codes.FailedPrecondition, "draft")
	tm.Load(tm.AsPublisher, "notes@1").OK(t)
	diff := &pb.DiffRevisionsRequest{Namespace: "team", Name: "notes"}
	rt.Call(tm.Client.DiffRevisions(tm.AsReader, diff)).Fails(t, codes.FailedPrecondition, "draft")
	rt.Call(tm.Client.DiffRevisions(tm.AsPublisher, diff)).OK(t)

	tm.Publish(t, "team", "minutes", "Takes minutes.", "text")
	set("deprecated", &pb.Deprecation{Reason: "Too wordy.", Replacement: "minutes"}).OK(t)
	got := rt.Call(tm.Client.LoadSkill(tm.AsReader, &pb.LoadSkillRequest{Namespace: "team", Ref: "notes", IfNoneMatch: before})).OK(t)
	if got.GetInstructions() != "one" || got.GetDeprecation().GetReplacement() != "minutes" ||
		got.GetDeprecation().GetReason() != "Too wordy." {
		t.Errorf("a deprecated skill loads as %v", got)
	}
	rt.Call(tm.Client.UpdateSkill(tm.AsPublisher, &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", State: new("decommissioned")})).
		Fails(t, codes.PermissionDenied, "maintainer")
	set("decommissioned", nil).OK(t)
	set("active", nil).Fails(t, codes.FailedPrecondition, "final")
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, rt.Notes("two"))).Fails(t, codes.FailedPrecondition, "final")
}

func TestDeleteCanBeUndoneForThirtyDays(t *testing.T) {
	tm := rt.NewTeam(t)
	undelete := func() rt.Result[*pb.Skill] {
		return rt.Call(tm.Client.UndeleteSkill(tm.AsMaintainer, &pb.UndeleteSkillRequest{Namespace: "team", Name: "notes"}))
	}
	uid := tm.PublishNotes(tm.AsPublisher, "one").GetSkill().GetUid()
	if rt.Warned(tm.DeleteNotes().GetWarnings(), "recently-loaded") {
		t.Error("a skill that nobody loaded gave a warning")
	}
	tm.Load(tm.AsReader, "notes@1").Fails(t, codes.NotFound, "no skill")
	rt.WantList(t, tm.Listed(tm.AsMaintainer, &pb.ListSkillsRequest{Namespace: "team", Deleted: true}), "team/notes")

	tm.Exec(`UPDATE skills SET deleted_at = now() - interval '29 days 23 hours'`)
	tm.Sweep(t)
	if got := undelete().OK(t).GetUid(); got != uid {
		t.Errorf("restored skill %s, want %s", got, uid)
	}
	tm.Serves("notes", "one")
	if !rt.Warned(tm.DeleteNotes().GetWarnings(), "recently-loaded") {
		t.Error("deleting a skill in use gave no warning")
	}

	tm.Exec(`UPDATE skills SET deleted_at = now() - interval '30 days 1 hour'`)
	undelete().Fails(t, codes.NotFound, "no deleted skill")
	tm.Sweep(t)
	if n := tm.Exec(`SELECT FROM blobs`) + tm.Exec(`SELECT FROM revisions`); n != 0 {
		t.Errorf("%d blobs and revisions outlived their skill", n)
	}
	if got := tm.PublishNotes(tm.AsPublisher, "one").GetRevision().GetNumber(); got != 2 {
		t.Errorf("the new skill starts at revision %d, want 2", got)
	}
}

func TestANamesakeDoesNotBuryADeletedSkill(t *testing.T) {
	tm := rt.NewTeam(t)
	uid := tm.PublishNotes(tm.AsPublisher, "original").GetSkill().GetUid()
	tm.DeleteNotes()
	tm.PublishNotes(tm.AsProposer, "original")
	undelete := &pb.UndeleteSkillRequest{Namespace: "team", Name: "notes"}
	rt.Call(tm.Client.UndeleteSkill(tm.AsMaintainer, undelete)).Fails(t, codes.AlreadyExists, uid)
	tm.DeleteNotes()
	undelete.Uid = uid
	rt.Call(tm.Client.UndeleteSkill(tm.AsMaintainer, undelete)).OK(t)
	tm.Serves("notes", "original")
	if again := tm.PublishNotes(tm.AsPublisher, "original"); again.GetCreated() || again.GetRevision().GetNumber() != 1 {
		t.Errorf("the same files again gave %v", again)
	}
}

func TestPurgeErasesTheBytes(t *testing.T) {
	tm := rt.NewTeam(t)
	shared := skill.File{Path: "references/shared.md", Content: []byte("Kept by revision 1.")}
	tm.Publish(t, "team", "notes", "Takes notes.", "one", shared)
	leaky := rt.Inline("team", "notes", "Takes notes, swordfish.", "swordfish", shared, skill.File{
		Path: "swordfish.txt", Content: []byte("swordfish"),
	})
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, leaky)).OK(t)
	traces := func() int64 {
		return tm.Exec(`SELECT FROM blobs WHERE position('swordfish' IN content) > 0`) +
			tm.Exec(`SELECT FROM revisions r WHERE r::text LIKE '%swordfish%' OR position('swordfish' IN terms) > 0`)
	}
	if traces() == 0 {
		t.Fatal("the check for traces finds none before the purge")
	}
	rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "2"})).OK(t)
	if n := traces(); n != 0 {
		t.Errorf("%d rows still hold the secret", n)
	}
	tm.Load(tm.AsAdmin, "notes@2").Fails(t, codes.FailedPrecondition, "purged")
	tm.Serves("notes", "one")
	rt.Call(tm.Client.LoadSkillResource(tm.AsReader, &pb.LoadSkillResourceRequest{
		Namespace: "team", Ref: "notes", Path: shared.Path,
	})).OK(t)
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, leaky)).Fails(t, codes.FailedPrecondition, "purged")

	tm.DeleteNotes()
	rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	if n := tm.Exec(`SELECT FROM blobs`); n != 0 {
		t.Errorf("%d blobs outlived the purge of a deleted skill", n)
	}
}

func TestDiff(t *testing.T) {
	tm := rt.NewTeam(t)
	file := func(path, content string) skill.File { return skill.File{Path: path, Content: []byte(content)} }
	script := file("scripts/run.sh", "true\n")
	tm.Publish(t, "team", "notes", "Takes notes.", "old line", file("references/gone.md", "bye\n"),
		file("references/same.md", "same\n"), script)
	script.Executable = true
	tm.Publish(t, "team", "notes", "Takes notes.", "new line", file("assets/logo.bin", "\x00\x01"),
		file("assets/wide.txt", "\xff\xfeh\x00i\x00"), file("references/same.md", "same\n"), script)

	diff := rt.Call(tm.Client.DiffRevisions(tm.AsReader, &pb.DiffRevisionsRequest{Namespace: "team", Name: "notes"})).OK(t)
	var changes []string
	for _, f := range diff.GetFiles() {
		changes = append(changes, strings.TrimSpace(f.GetPath()+" "+f.GetChange()+" "+f.GetNote()))
	}
	rt.WantList(t, changes, "SKILL.md modified", "assets/logo.bin added not text", "assets/wide.txt added",
		"references/gone.md removed", "scripts/run.sh modified now executable")
	if patch := diff.GetFiles()[0].GetPatch(); diff.GetFrom() != 1 || !strings.Contains(patch, "\n-old line") ||
		!strings.Contains(patch, "\n+new line") {
		t.Errorf("the patch from revision %d is\n%s", diff.GetFrom(), patch)
	}
}

func TestALoadedRevisionFollowsItsChanges(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.PublishNotes(tm.AsAdmin, "two")
	// A search brings the index up to date, and only then are loads kept.
	loadTwice := func(instructions string) {
		t.Helper()
		tm.Search(t, &pb.SearchSkillsRequest{Namespace: "team", Query: "notes"})
		tm.Serves("notes", instructions)
		tm.Serves("notes", instructions)
	}
	loadTwice("two")
	rt.Call(tm.Replica(t).Client.SetRevisionStatus(tm.AsAdmin, &pb.SetRevisionStatusRequest{
		Namespace: "team", Name: "notes", Revision: "2", Status: "quarantined",
	})).OK(t)
	tm.Serves("notes", "one")
	loadTwice("one")
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", Public: new(true)})).OK(t)
	tm.Load(t.Context(), "notes").OK(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", Public: new(false)})).OK(t)
	if _, err := tm.Client.LoadSkill(t.Context(), &pb.LoadSkillRequest{Namespace: "team", Ref: "notes"}); err == nil {
		t.Error("a namespace that is private again still loads without a token")
	}
}
