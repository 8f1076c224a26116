package console_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAWithdrawalSaysWhoIsAffectedBeforeAndAfter(t *testing.T) {
	for action, fields := range map[string][]string{
		"delete": nil, "edit": {"state", "disabled"}, "status": {"status", "quarantined"}, "recall": {"status", "quarantined"},
	} {
		t.Run(action, func(t *testing.T) {
			tm := rt.NewTeam(t)
			tm.PublishNotes(tm.AsAdmin, "one")
			tm.Publish(t, "team", "minutes", "Writes the minutes of a meeting.", "Use the notes skill.")
			rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
			v, url := consoletest.SignedIn(t, tm.Server, tm.AdminToken), "/ui/skills/team/notes@1/"+action

			v.Post(url, fields...).Is(200, "that lose it: team.prod", "that depend on it: team/minutes", "Cancel")
			tm.Serves("notes", "one")
			v.Post(url, append(fields, "confirmed", "yes")...).
				Is(200, "Note: sets that lose it: team.prod", "Note: skills that depend on it: team/minutes")
			if _, err := tm.Client.LoadSkill(tm.AsReader, &pb.LoadSkillRequest{Namespace: "team", Ref: "notes"}); err == nil {
				t.Error("the skill is still served")
			}
		})
	}
}

func TestARemovalFromASetNamesItsDependents(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.Publish(t, "team", "minutes", "Writes the minutes of a meeting.", "Use the notes skill.")
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	const url, loses = "/ui/namespaces/team/sets/prod/members", "set loses team/notes, on which these members depend: team/minutes"
	seen := v.Post(url, "remove", "notes").Is(200, "Nothing has changed yet", loses).Find(`name="seen" value="([^"]*)"`)
	v.Post(url, "remove", "notes", "seen", seen).Is(200, "is at version 2", loses)
}

func TestAProposalShowsItsGapsAndWhatItReplaces(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.Publish(t, "team", "minutes", "Writes the minutes of a meeting.", "Use the notes skill.")
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	rt.Call(tm.Client.ProtectSet(tm.AsAdmin, &pb.ProtectSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	rt.Call(tm.Client.EditSet(tm.AsPublisher, &pb.EditSetRequest{Namespace: "team", Name: "prod", Remove: []string{"notes"}})).OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.Token(t, "bob", "team", "maintainer"))
	const prod = "/ui/namespaces/team/sets/prod"
	for _, url := range []string{"/ui/reviews", prod} {
		v.Get(url).Is(200, "set loses team/notes, on which these members depend: team/minutes", "notes team removed")
	}
	v.Post(prod+"/protect", "unprotect", "on").Is(200, "no longer waits")
}
