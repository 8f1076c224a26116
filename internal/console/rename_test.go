package console_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestRenamingAsksFirstAndOldPagesLeadOn(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	const old, now = "/ui/skills/team/notes", "/ui/skills/team/minutes"

	v.Post(old+"/rename", "newName", "notes").Is(400, "already has that name")
	v.Post(old+"/rename", "newName", "minutes").Is(200, "Rename notes to team/minutes?", "Cancel")
	v.Get(now).Is(404)
	v.Post(old+"/rename", "newName", "minutes", "confirmed", "yes").Is(200, "The skill is renamed", "team/notes", "Free the name")
	for _, page := range []string{"", "@1", "/manage", "@1/diff", "/checks"} {
		v.Get(old+page).Is(200, "team/notes has been renamed to team/minutes")
	}

	v.Post(now+"/free-name", "oldNamespace", "team", "oldName", "notes").Is(200, "The old name is free").Lacks("Free the name")
	v.Get(old).Is(404)
	v.Get(old+"@1").Is(200, "has been renamed")
}

func TestAnOldPinsPagesNameNoPrivateNamespace(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "vault")
	tm.PublishNotes(tm.AsAdmin, "one")
	rt.Call(tm.Client.RenameSkill(tm.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "notes", NewName: "vault/hush"})).OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.Token(t, "ann", "team", skill.Maintainer))

	v.Get("/ui/skills/team/notes").Is(404).Lacks("vault", "hush")
	for _, page := range []string{"", "/diff", "/checks"} {
		v.Get("/ui/skills/team/notes@1"+page).Is(200, "notes").Lacks("vault", "hush")
	}
}
