package mcp_test

import (
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAModelCanGoOnByAnOldName(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "vault")
	tm.Publish(t, "team", "notes", "Writes up a meeting.", "One.", skill.File{Path: "form.md", Content: []byte("First form.")})
	rt.Call(tm.Client.RenameSkill(tm.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "notes", NewName: "vault/hush"})).OK(t)
	tm.Publish(t, "vault", "hush", "Writes up a meeting.", "Two.", skill.File{Path: "form.md", Content: []byte("Second form.")})
	tm.Publish(t, "team", "hush", "Is another skill.", "A stranger's.")
	url := tm.URL() + "/mcp?namespace=team"
	admin, reader := agent{url, tm.AdminToken}, agent{url, tm.Token(t, "ann", "team", skill.Reader)}

	// The ref that a model is given means the same skill in its scope, where the new name means another.
	loaded := admin.call(t, "load_skill", object{"name": "notes"}).text()
	for _, want := range []string{"Two.", "notes is now hush", "notes@2"} {
		if !strings.Contains(loaded, want) {
			t.Errorf("the load lacks %q: %s", want, loaded)
		}
	}
	for ref, want := range map[string]string{"notes@1": "First form.", "notes@2": "Second form."} {
		if file := admin.call(t, "load_skill_resource", object{"name": ref, "path": "form.md"}).text(); !strings.Contains(file, want) {
			t.Errorf("%s has the file %s", ref, file)
		}
	}

	for ref, served := range map[string]bool{"notes@1": true, "notes@2": false, "notes": false} {
		got := reader.call(t, "load_skill", object{"name": ref})
		if got.IsError == served || strings.Contains(got.text(), "vault") || strings.Contains(got.text(), "is now") {
			t.Errorf("%s gives a reader of the old namespace %s", ref, got.text())
		}
	}
}
