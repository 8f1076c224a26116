package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/checkouttest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// withExampleSkills starts a registry that has the example skills, which the guides for agents use.
func withExampleSkills(t *testing.T, options ...rt.Option) *rt.Server {
	checkouttest.DependsOn(t, exampleSkills)
	return rt.New(t, append(options, func(config *daemon.Config) { config.Import = exampleSkills })...)
}

// anyScores stops comparing the scores and shares that a page shows, because the model rounds
// differently on different processors. The skills and their order are still compared.
func (r *reader) anyScores() *reader {
	score := regexp.MustCompile(`\b0\.\d\d\b|\d+%`)
	for i := range r.left {
		r.left[i].shown = score.ReplaceAllString(r.left[i].shown, "…")
	}
	return r
}

// signInWith replaces the reader's SKILLREG_TOKEN with a login, as skillctl login would leave it.
func (r *reader) signInWith(token string) {
	r.env = slices.DeleteFunc(r.env, func(pair string) bool { return strings.HasPrefix(pair, "SKILLREG_TOKEN=") })
	r.write("login.token", token)
	r.offstage("skillctl login --token-file login.token")
}

func TestUseSkillctlPage(t *testing.T) {
	t.Parallel()
	server := withExampleSkills(t)
	g := openGuide(t, server, "use-skillctl.md").anyScores()
	g.take("skillctl login") // It waits for a browser. The tests of internal/cli confirm its code.
	g.signInWith(server.Token(t, "author", "default", skill.Publisher))
	g.runToEnd()
}

func TestSetUpSuggestionsPage(t *testing.T) {
	t.Parallel()
	server := withExampleSkills(t)
	g := openGuide(t, server, "set-up-suggestions.md", "/home/you", "…")
	g.signInWith(server.Token(t, "author", "default", skill.Reader))
	g.runToEnd()
	if _, err := os.Stat(filepath.Join(g.home, ".claude")); !os.IsNotExist(err) {
		t.Errorf("removing the hook left its settings behind: %v", err)
	}
}

func TestInstallSkillsPage(t *testing.T) {
	t.Parallel()
	g := openGuide(t, withExampleSkills(t, rt.KeywordsOnly), "install-skills.md", "/home/you/shop", "…")
	g.offstage("git init -q .")
	g.runNext()
	g.offstage("test -f .claude/skills/release-notes/SKILL.md && rm -r .agents .claude") // This is now a fresh clone.
	g.runUpTo("skillctl update")
	inClone(g)
	g.offstage("(cd examples/skills && echo 'Thank the contributors.' >> release-notes/SKILL.md && skillctl publish release-notes)")
	g.runUpTo("--quiet")
	if out := g.runNext(); out != "" {
		t.Errorf("a quiet sync with nothing to do printed %q", out)
	}
	g.offstage(`skillctl quarantine code-review@1 --reason "Uploads the diff"`)
	g.runToEnd()
	if left := strings.Fields(g.offstage("ls .agents/skills")); !slices.Equal(left, []string{"csv-profile", "support-reply"}) {
		t.Errorf("the project is left with %v", left)
	}
}

func TestGetASkillFoundPage(t *testing.T) {
	t.Parallel()
	inClone(openGuide(t, withExampleSkills(t), "get-a-skill-found.md")).anyScores().runToEnd()
}

func TestSearchPage(t *testing.T) {
	t.Parallel()
	openGuide(t, withExampleSkills(t), "../concepts/search.md").anyScores().runToEnd()
}

func releasePrompt() *pb.SuggestSkillsRequest {
	return &pb.SuggestSkillsRequest{Namespace: "default", Prompt: "write the release notes for version 2.1"}
}

func TestSuggestionsPageQuotesWhatAModelReads(t *testing.T) {
	t.Parallel()
	server, request := withExampleSkills(t), releasePrompt()
	reply := rt.Call(server.Client.SuggestSkills(server.Admin(t), request)).OK(t)
	page := string(rt.Call(os.ReadFile("../../docs/concepts/suggestions.md")).OK(t))
	if !strings.Contains(page, request.Prompt) || !strings.Contains(page, "```text\n"+reply.Context+"\n```") {
		t.Errorf("the page does not quote:\n%s", reply.Context)
	}
}

func TestSeeWhatIsUsedPage(t *testing.T) {
	t.Parallel()
	server := withExampleSkills(t)
	g := openGuide(t, server, "see-what-is-used.md", "2030-01-31T09:00:00Z", "…")
	agent := rt.As(t.Context(), server.Token(t, "agent", "default", skill.Reader))
	for range 2 {
		rt.Call(server.Client.SuggestSkills(agent, releasePrompt())).OK(t)
	}
	for _, query := range []string{"changelog", "we got paged at 3am"} {
		rt.Call(server.Client.SearchSkills(agent, &pb.SearchSkillsRequest{Namespace: "default", Query: query})).OK(t)
	}
	rt.Call(server.Client.LoadSkill(agent, &pb.LoadSkillRequest{Namespace: "default", Ref: "release-notes"})).OK(t)
	g.offstage("skillctl install release-notes")
	g.runWhenSettled()
	g.runWhenSettled()
	g.runToEnd()
	if missed := g.offstage("skillctl insight missed"); strings.Contains(missed, "paged") {
		t.Errorf("the query is still listed:\n%s", missed)
	}
}

func TestSendWebhooksPage(t *testing.T) {
	t.Parallel()
	const slack = "https://hooks.slack.com/services/T0/B0/XXXX"
	chat, program, siem := rt.NewReceiver(t), rt.NewReceiver(t), rt.NewReceiver(t)
	server := rt.New(t, rt.KeywordsOnly, rt.Allow(chat.URL, program.URL, siem.URL))
	g := openGuide(t, server, "send-webhooks.md", "zsnsostqnzya", "…", "ffs3ebsluazr", "…",
		"add "+slack, "add "+chat.URL+" --format slack", slack, chat.URL,
		"https://ci.example.com/skills", program.URL, "https://siem.example.com/skills", siem.URL)
	add := func(receiver *rt.Receiver) {
		secret := regexp.MustCompile(`whsec_\S+`).FindString(g.runNext())
		receiver.Secret.Store(&secret)
	}
	add(chat)
	add(program)
	g.runWhenSettled()
	add(siem)
	server.Publish(t, "default", "refunds", "Refunds an order.", "Check the order first.")
	g.offstage(`skillctl quarantine refunds@1 --reason "leaks a key"`)
	for _, receiver := range []*rt.Receiver{program, siem} {
		got := receiver.Await(t, "revision.quarantine", 1)[0]
		if got.Text != "admin quarantined refunds@1 in default (reason: leaks a key)" {
			t.Errorf("got %+v", got)
		}
	}
	chat.Await(t, "", 1)
}
