package console_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestPublishIsOfferedOnlyWhereItDoesSomething(t *testing.T) {
	tm := rt.NewTeam(t)
	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	check := func(name, instructions string) consoletest.Page {
		return admin.Upload(consoletest.SkillMD(name, instructions), "namespace", "team")
	}
	admin.Publish(consoletest.SkillMD("notes", "One."), "namespace", "team")
	admin.Publish(consoletest.SkillMD("notes", "Two."), "namespace", "team")
	admin.Publish(consoletest.SkillMD("notes", "Three."), "namespace", "team", "propose", "on")
	tm.Decide("notes@3", "reject").OK(t)

	check("notes", "One.").Is(200, "rolls the skill back from revision 2 to revision 1", "Roll back to revision 1")
	check("notes", "Two.").Is(200, "there is nothing to publish").Lacks("/ui/publish/confirm")
	check("notes", "Three.").Is(200, "revision 3, which is rejected", "Open revision 3").Lacks("/ui/publish/confirm")
	tm.SetStatusOf("notes@1", "yanked").OK(t)
	check("notes", "One.").Is(200, "revision 1, which is yanked").Lacks("/ui/publish/confirm")
	tm.DeleteNotes()
	check("notes", "Three.").Is(200, "were rejected before").Lacks("/ui/publish/confirm")
}

func TestAPublisherIsOfferedOnlyFieldsThatTheyMaySave(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	publisher := consoletest.SignedIn(t, tm.Server, tm.Token(t, "bob", "team", skill.Publisher))
	publisher.Get(notes+"/manage").Is(200, "If deprecated, why")
	tm.RequireReview()
	rt.Call(tm.Client.UpdateSkill(tm.AsMaintainer, &pb.UpdateSkillRequest{
		Namespace: "team", Name: "notes", State: new("deprecated"), Deprecation: &pb.Deprecation{Reason: "It is old."},
	})).OK(t)
	publisher.Get(notes+"/manage").Is(200, "only a maintainer can say why").Lacks("If deprecated, why")
	publisher.Get(notes + "/examples").Is(200).Lacks("<textarea")
	publisher.Post(notes+"/edit", "state", "deprecated", "labels", "a=b", "was", "state=deprecated&labels=").Is(200, "saved", "It is old.")
}

func TestAMissedSearchIsNotAssignedToASkillThatNoSearchFinds(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	admin.Post(notes+"/edit", "state", "disabled").Is(200)
	admin.Post("/ui/insight/missed?namespace=team", "query", "minutes", "skill", "notes").
		Is(400, "would still not find notes", "get nothing while the skill notes is disabled")
	admin.Get(notes + "/examples").Is(200).Lacks("minutes")
	admin.Post(notes+"/examples", "requests", "minutes").Is(200, "no search finds the skill yet").Lacks("from the next search")
}

func TestTheAnswerKnowsOfIncludedSkills(t *testing.T) {
	tm := rt.NewTeam(t)
	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	tm.Publish(t, "default", "notes", "Takes notes.", "Included.")
	admin.Post("/ui/namespaces/team", "includes", "default").Is(200)
	tm.PublishNotes(tm.AsProposer, "Own.")
	admin.Get(notes+"@1").Is(200, "get the skill of the included namespace default")
	tm.Serves("notes", "Included.")
	tm.Decide("notes@1", "approve").OK(t)
	admin.Post(notes+"/delete").Is(200, "agents that ask team for notes get the skill of the included namespace default")
}

func TestTheAnswerNamesOnlySetsThatTheUserMayRead(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Publish(t, "default", "tea", "Brews tea.", "Boil water.")
	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	admin.Post("/ui/namespaces/team", "includes", "default").Is(200)
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	tm.Publish(t, "default", "tea", "Brews tea.", "Boil more water.")
	admin.Get("/ui/skills/default/tea").Is(200, "get revision 2", "team.prod gives revision 1")
	outsider := consoletest.SignedIn(t, tm.Server, tm.Token(t, "olga", "default", skill.Maintainer))
	outsider.Get("/ui/skills/default/tea").Is(200, "get revision 2").Lacks("team.prod")

	// A page that is opened through a set keeps to that set's revision.
	admin.Get("/ui/skills/team.prod/tea").Is(200, "This page shows revision 1").Lacks(`href="/ui/skills/default/tea/files"`)
	token := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{Set: "team.prod", Principal: "agent"})).OK(t)
	agent := consoletest.SignedIn(t, tm.Server, token.Secret)
	for _, ref := range []string{"tea", "tea@1"} {
		agent.Get("/ui/skills/default/"+ref).
			Is(200, "through the set team.prod get revision 1", "skillctl install tea --namespace team.prod").Lacks("revision 2")
	}
	tm.PutSet("prod", "tea")
	agent.Get("/ui/namespaces/team/sets/prod").Is(200, "1 → 2").Lacks("/diff?")
}

func TestAQuarantineLeadsToItsHolders(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	admin.Post(notes+"@1/recall", "status", "quarantined", "confirmed", "yes").Is(200, "There is no record of who already has it")
	admin.Post("/ui/namespaces/team", "recordAccess", "on").Is(200)
	admin.Get(admin.Get(notes+"@1").Find(`href="([^"]*)">See who still has it`)).Is(200, "Nobody is on record")
}

func TestAPreviewKnowsThatARenamedSkillHasTheSameFilesTwice(t *testing.T) {
	for _, status := range []string{"yanked", "quarantined"} {
		t.Run(status, func(t *testing.T) {
			tm := rt.NewTeam(t)
			admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
			named := func(name string) []byte {
				return []byte("---\nname: " + name + "\ndescription: Writes up a meeting.\n---\nOne.\n")
			}
			admin.Publish(named("notes"), "namespace", "team")
			tm.PutSet("prod", "notes")
			rt.Call(tm.Client.RenameSkill(tm.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "notes", NewName: "minutes"})).OK(t)
			admin.Publish(named("minutes"), "namespace", "team")

			const page = "/ui/skills/team/minutes@2"
			preview, prod := admin.Get(page+"/manage"), "revision 1 under the old name notes"
			if status == "quarantined" {
				preview, prod = admin.Post(page+"/status", "status", status), "nothing"
			}
			preview.Is(200, "minutes would get nothing", "team.prod would give "+prod)
			admin.Post(page+"/status", "status", status, "confirmed", "yes").Is(200, "minutes get nothing", "team.prod gives "+prod)
		})
	}
}
