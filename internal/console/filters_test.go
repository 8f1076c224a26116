package console_test

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func publishLabelled(t *testing.T, s *rt.Server, namespace, name string, labels map[string]string) {
	t.Helper()
	request := rt.Inline(namespace, name, "Does a thing.", name)
	request.Labels = labels
	rt.Call(s.Client.PublishSkill(s.Admin(t), request)).OK(t)
}

// labelLinks returns the labels that the home page lists, each with its count, and their links.
func labelLinks(p consoletest.Page) (labels, links []string) {
	listed := p.Find(`<nav class="labels"(.*)<section id="results"`)
	for _, match := range regexp.MustCompile(`<a href="([^"]*)"[^>]*>(.*?)</a>`).FindAllStringSubmatch(listed, -1) {
		labels, links = append(labels, consoletest.TextOf(match[2])), append(links, html.UnescapeString(match[1]))
	}
	return labels, links
}

func TestLabelFilterDoesWhatWasMeant(t *testing.T) {
	tm := rt.NewTeam(t)
	publishLabelled(t, tm.Server, "team", "a", map[string]string{"team": "data", "tier": "1"})
	publishLabelled(t, tm.Server, "team", "b", map[string]string{"team": "Web Platform", "tier": "2"})
	publishLabelled(t, tm.Server, "team", "c", map[string]string{"team": "", "note": `x, y="z"`})
	publishLabelled(t, tm.Server, "team", "d", nil)
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	for filter, want := range map[string]string{
		"team": "a b c", "team tier": "a b", "team=data tier=1": "a", "team = data, tier = 1,": "a", "team=data,tier=2": "",
		"team=Web Platform tier=2": "b", "tier=1, tier=2": "a b", "tier, team=data": "a", "team=": "c",
		`note="x, y=\"z\""`: "c", "absent": "",
	} {
		for _, path := range []string{"/?label=", "/?q=thing&label=", "/?namespace=team.prod&label="} {
			if got := strings.Join(v.Get(path+url.QueryEscape(filter)).Is(200).Names(), " "); got != want {
				t.Errorf("%s%s finds %q, want %q", path, filter, got, want)
			}
		}
	}
	v.Get("/?label=Team").Is(200, "Capitals count")
	v.Get("/?label="+url.QueryEscape(`note="\q"`)).Is(400, "stray backslash")
	v.Get("/?label=%3D").Is(400, "must be 1 to 63")

	labels, links := labelLinks(v.Get("/"))
	rt.WantList(t, labels, `note=x, y="z" 1`, "team= 1", "team=Web Platform 1", "team=data 1", "tier=1 1", "tier=2 1")
	for i, want := range []string{"c", "c", "b", "a", "a", "b"} {
		rt.WantList(t, v.Get(links[i]).Names(), want)
	}
	_, links = labelLinks(v.Get("/?label=tier%3D1"))
	rt.WantList(t, links[4:], "/", "/?label=tier%3D1%2C+tier%3D2")
}

func TestLabelsAreListedOnlyForReadersAndBounded(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "secret")
	publishLabelled(t, tm.Server, "team", "a", map[string]string{"tier": "1"})
	proposal := rt.Inline("team", "unreleased", "Does a thing.", "text")
	proposal.Labels, proposal.Propose = map[string]string{"plan": "unannounced"}, true
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, proposal)).OK(t)
	for i := range 5 {
		labels := map[string]string{"tier": "1"}
		for j := range 50 {
			labels[fmt.Sprint("k", j)] = fmt.Sprint(i)
		}
		publishLabelled(t, tm.Server, "secret", fmt.Sprint("s", i), labels)
	}
	labels, _ := labelLinks(consoletest.SignedIn(t, tm.Server, tm.Token(t, "rita", "team", skill.Reader)).Get("/"))
	rt.WantList(t, labels, "tier=1 1")
	consoletest.Visit(t, tm.Server).Get("/?q=thing").Is(200).Lacks("tier=1 <")

	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	if labels, _ = labelLinks(admin.Get("/").Is(200, "Rarer labels are not listed")); len(labels) != 200 {
		t.Fatalf("%d labels are listed", len(labels))
	}
	rt.WantList(t, labels[:3], "tier=1 6", "k0=0 1", "k0=1 1")
	labels, _ = labelLinks(admin.Get("/?namespace=team"))
	rt.WantList(t, labels, "tier=1 1")
}

func TestAuditFilterTakesEitherPartOfAnAction(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	rt.Call(tm.Client.SetTag(tm.AsAdmin, &pb.SetTagRequest{Namespace: "team", Name: "notes", Tag: "stable", Revision: "1"})).OK(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	for _, filter := range []string{"publish", "Publish", "skill", "skill.publish"} {
		v.Get("/ui/audit?action="+filter).Is(200, "skill.publish").Lacks(">tag.set<")
	}
	v.Get("/ui/audit?action=create").Is(200, "namespace.create", "token.create")
	v.Get("/ui/audit?action=set").Is(200, "No changes found") // A kind comes before a verb.
	v.Get("/ui/audit?action=pubish").Is(400, `There is no action "pubish"`)
}

func TestScoresAreFoldedAwayAndAWeakMatchHasNoPercentage(t *testing.T) {
	t.Parallel()
	s := rt.New(t)
	s.Publish(t, "default", "refunds", "Refunds an order. Use when a customer asks for their money back.", "Be kind.")
	v := consoletest.Visit(t, s)
	found := v.Get("/?q=money+back").Is(200, "A skill is a folder of instructions", "out of 100", "% of its points")
	if row := consoletest.TextOf(found.Find(`<li class="hit">(.*?)<details`)); row !=
		"refunds Refunds an order. Use when a customer asks for their money back. In the namespace default" {
		t.Errorf("the row says %q", row)
	}
	weak := v.Get("/?q=xylophone").Is(200, "weak match", "too little to count as a match")
	if text := consoletest.TextOf(weak.HTML); strings.Contains(text, "%") {
		t.Errorf("a weak match has a percentage: %s", text)
	}
}
