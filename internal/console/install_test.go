package console_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestRecipesKeepThePinOrSayWhatTheyGive(t *testing.T) {
	tm := rt.NewTeam(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", Public: new(true)})).OK(t)
	for _, text := range []string{"one", "two", "three"} {
		tm.PublishNotes(tm.AsAdmin, text)
	}
	tm.PublishNotes(tm.AsProposer, "four")
	rt.Call(tm.Client.SetTag(tm.AsAdmin, &pb.SetTagRequest{Namespace: "team", Name: "notes", Tag: "stable", Revision: "1"})).OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	// loads returns the revision that an agent really gets, or 0.
	loads := func(ref string) int32 {
		loaded, _ := tm.Client.LoadSkill(tm.AsReader, &pb.LoadSkillRequest{Namespace: "team", Ref: ref})
		return loaded.GetRevision().GetNumber()
	}
	check := func() {
		t.Helper()
		for _, ref := range []string{"notes", "notes@1", "notes@2", "notes@3", "notes@4", "notes@stable"} {
			page := v.Get("/ui/skills/team/" + ref + "/install")
			if loads(ref) == 0 {
				page.Is(200, "Agents cannot use this").Lacks("<pre")
				continue
			}
			page.Is(200, fmt.Sprintf("Each of these gets revision %d.", loads(ref)), "go install ./cmd/skillctl")
			installs := page.Find(`id="installs"(.*?)</section>`)
			if got := regexp.MustCompile(`<pre.*[ /]`+ref+`[ :<]`).FindAllString(installs, -1); len(got) != 3 ||
				strings.Count(installs, "<pre") != 3 {
				t.Errorf("these recipes do not all ask for %s: %s", ref, consoletest.TextOf(installs))
			}
			switch byName := loads("notes"); {
			case byName == 0:
				page.Lacks("mcp add", `name="python"`)
			case ref == "notes":
				page.Is(200, fmt.Sprintf("calls for it, and gets revision %d.", byName)).Lacks("keep the pin")
			default:
				page.Is(200, "do not keep the pin", fmt.Sprintf("by name alone, and gets revision %d", byName))
			}
		}
	}
	check()
	for _, change := range [][2]string{{"1", "yanked"}, {"3", "quarantined"}, {"2", "yanked"}} {
		tm.SetStatus(tm.AsAdmin, change[0], change[1]).OK(t)
		check()
	}
	rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", State: new("disabled")})).OK(t)
	check()
}

func TestTheInstallTabDoesNotSayThatAgentsFindAManualSkill(t *testing.T) {
	tm := rt.NewTeam(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	v.Publish([]byte("---\nname: deploy\ndescription: Deploys.\ndisable-model-invocation: true\n---\nGo.\n"), "namespace", "team")
	v.Get("/ui/skills/team/deploy/install").Is(200, "only when you ask for it").Lacks("by itself")
}

func TestEachScopeHasAnMCPServerNameOfItsOwn(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	long := strings.Repeat("a", 63)
	for _, namespace := range []string{"default", "pay", "pay-prod", long + "1", long + "2"} {
		if namespace != "default" {
			s.Namespace(t, namespace)
		}
		s.Publish(t, namespace, "tea", "Brews tea.", "Steep.")
	}
	rt.Call(s.Client.PutSet(s.Admin(t), &pb.PutSetRequest{Namespace: "pay", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	throughSet := rt.Call(s.Client.CreateToken(s.Admin(t), &pb.CreateTokenRequest{Principal: "agent", Set: "pay.prod"})).OK(t).Secret
	nameIn := func(token, namespace string) string {
		page := consoletest.SignedIn(t, s, token).Get("/ui/skills/" + namespace + "/tea@1/install")
		name := page.Find(`claude mcp add --transport http (\S+)`)
		page.Is(200, "codex mcp add "+name+" ", `"`+name+`": {`)
		if tool := "mcp__" + name + "__load_skill_resource"; !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(tool) {
			t.Errorf("no model takes a tool called %s", tool)
		}
		return name
	}
	rt.WantList(t, []string{
		nameIn(s.AdminToken, "default"), nameIn(s.AdminToken, "pay"), nameIn(s.AdminToken, "pay-prod"), nameIn(throughSet, "pay"),
	}, "skillreg", "skillreg-pay", "skillreg-pay-prod", "skillreg-pay--prod")
	if name := nameIn(s.AdminToken, long+"1"); name == nameIn(s.AdminToken, long+"2") {
		t.Errorf("two long names are both cut to %s", name)
	}
}
