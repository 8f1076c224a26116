package browser

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestOneSkillReachesAProtectedSetWithTwoPeople(t *testing.T) {
	tm := rt.NewTeam(t)
	for _, set := range []string{"prod", "staging"} {
		tm.PublishNotes(tm.AsAdmin, set)
		tm.Publish(t, "team", "tea", "Brews tea.", set)
		rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: set, Rule: &pb.SetRule{All: true}})).OK(t)
	}
	signedIn := func(principal string) *browser {
		b := newBrowser(t, tm.Server)
		b.open("/ui/signin")
		b.signIn(tm.Token(t, principal, "team", skill.Maintainer), principal)
		return b
	}
	const prod = "/ui/namespaces/team/sets/prod"
	ann, bob := signedIn("ann"), signedIn("bob")
	ann.open(prod)
	ann.click("#protection button")
	ann.sees(".banner", "protected")

	ann.click("[name=remove][value=tea]")
	ann.sees(".changes", "removed")
	ann.click("main button.primary")
	ann.sees("body", "Nothing has changed yet")
	ann.sees("#proposal", "Withdraw")
	bob.open("/ui/reviews")
	bob.sees("#set-proposals", "removed")
	bob.click("#set-proposals a.button")

	ann.open("/ui/namespaces/team/sets/staging")
	ann.typeInto("[name=to]", "prod")
	ann.typeInto("[name=only]", "notes")
	ann.click("form[action$=promote] button")
	ann.typeInto("[name=message]", markup("message"))
	ann.click("main button.primary")
	bob.click("#proposal [value=approve]")
	bob.sees("[role=alert]", "not the change that now waits")
	bob.sees("#proposal", "1 → 2")
	bob.sees("#proposal", markup("message"))
	bob.click("#proposal [value=approve]")
	bob.sees("#history", "approved by bob")
	bob.sees("#members", "notes@2")
	bob.sees("#members", "tea@1")

	ann.open(prod)
	ann.typeInto("[name=add]", "tea@2")
	ann.click("#add button")
	ann.sees(".changes", "1 → 2")
	ann.click("main button.primary")
	ann.click("#proposal [value=reject]")
	ann.sees("#members", "tea@1")

	ann.click("form[action$=delete] button")
	ann.sees("#proposal", "Delete it with all its versions")
	bob.open(prod)
	bob.click("#proposal [value=approve]")
	bob.sees("body", "The set is deleted")
}
