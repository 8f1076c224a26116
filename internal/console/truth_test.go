package console_test

import (
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const notes = "/ui/skills/team/notes"

var hiddenFields = regexp.MustCompile(`<input type="hidden".*?>`)

// beside returns the mistake that a page shows next to a field.
func beside(p consoletest.Page, field string) string {
	_, after, _ := strings.Cut(hiddenFields.ReplaceAllString(p.HTML, ""), `name="`+field+`"`)
	between, rest, _ := strings.Cut(after, `<small class="mistake" role="alert">`)
	if strings.Contains(between, "<label") {
		return ""
	}
	message, _, _ := strings.Cut(rest, "</small>")
	return consoletest.TextOf(message)
}

func TestPagesSayWhatHappened(t *testing.T) {
	tm := rt.NewTeam(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	publisher :=
		consoletest.SignedIn(t, tm.Server, tm.Token(t, "bob", "team", skill.Publisher))
	v.Publish(consoletest.SkillMD("notes", "One."), "namespace", "team")
	publisher.Publish(consoletest.SkillMD("notes", "Two."), "namespace", "team")
	v.Publish(consoletest.SkillMD("notes", "Three."), "namespace", "team", "propose", "on")
	v.Publish(consoletest.SkillMD("notes", "Four."), "namespace", "team")

	publisher.Get(notes+"/diff?from=1").Is(200, "Revision 4 is by admin", "Revision 2 by bob", "Not listed: 1 revision")
	v.Post(notes+"@2/status", "status", "quarantined").Is(200, "get revision 4")
	v.Get(notes+"/diff").Is(200, "From revision 1 to 4", "quarantined A quarantined revision", "superseded It was never approved")
	v.Publish(consoletest.SkillMD("notes", "One."), "namespace", "team").
		Is(200, "rolled back from revision 4 to revision 1. Agents that ask for notes get revision 1")

	publisher.Get(notes+"@2/manage").Is(200).Lacks("Make available again", "<option>decommissioned", "/ui/audit")
	consoletest.SignedIn(t, tm.Server, tm.Token(t, "rita", "team", skill.Reader)).Get("/").Is(200).Lacks("/ui/publish")
	for _, ref := range []string{"@2", "@3"} {
		v.Get(notes+ref+"/install").Is(200, "Agents cannot use this").Lacks("curl")
	}

	v.Post(notes+"/edit", "state", "deprecated", "deprecation", "Old.").Is(200)
	v.Post(notes+"/edit", "state", "decommissioned").Is(200, "Decommission notes?")
	v.Post(notes+"/edit", "state", "disabled", "deprecation", "Old.", "was", "state=deprecated&deprecation=Old.").
		Is(200, "Agents get nothing while the skill notes is disabled")
	v.Get(notes+"/install").Is(200, "Agents cannot use this")
	v.Get("/").Is(200, "No skill is served").Lacks("Publish your first")

	v.Get(html.UnescapeString(v.Get(notes).Find(`href="(/ui/audit\?[^"]*)"`))).Is(200, "skill.update", "reason cleared")
	v.Get("/ui/audit?skill=team/notes@2").Is(200, "revision.quarantine", "bob").Lacks("notes@4")
	v.Get("/ui/audit?skill=default/notes").Is(200, "No changes found")

	for _, mistake := range []struct {
		page        consoletest.Page
		field, text string
	}{
		{v.Get("/?label=a:b"), "label", `Label "a:b" must be`},
		{v.Get(notes + "/diff?from=9"), "from", "no revision"},
		{v.Get("/ui/reviews?namespace=absent&source=x"), "namespace", "absent"},
		{v.Get("/ui/audit?skill=notes@stable"), "skill", "is not a revision's number"},
		{v.Post("/ui/namespaces/team", "includes", "absent"), "includes", "absent"},
		{v.Post(notes+"/edit", "state", "active", "deprecation", "Typed.", "was", "state=disabled").Is(400, "Nothing was saved", "Typed."),
			"state", "only with the state deprecated"},
	} {
		if got := beside(mistake.page, mistake.field); !strings.Contains(got, mistake.text) {
			t.Errorf("%s has %q beside %s, want %q", mistake.page.URL, got, mistake.field, mistake.text)
		}
	}
}

func TestIncludedSkillsCount(t *testing.T) {
	tm := rt.NewTeam(t, func(c *daemon.Config) { c.AllowAnonymous = new(false) })
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.Publish(t, "default", "tea", "Brews tea.", "Boil.")
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	v.Post("/ui/namespaces/team", "includes", "default").Is(200)
	if p := v.Get("/?namespace=team").Is(200, "All 2 default 1 team 2"); len(p.Names()) != 2 {
		t.Errorf("the list has %v", p.Names())
	}
	v.Get("/ui/skills/default/tea/install").Is(200, "serves nobody without an access token", "Bearer $SKILLREG_TOKEN")

	const insight = "/ui/insight?namespace=team"
	tm.Load(tm.AsAdmin, "tea").OK(t)
	v.Get(insight).Is(200, "Used 1", "skills that the namespace includes").Lacks("No agent")
	tm.Load(tm.AsAdmin, "notes").OK(t)
	v.Get(insight).Is(200, "Used 2", "Included, deleted and other skills 0 0 1")
	tm.DeleteNotes()
	v.Get(insight).Is(200, "Used 2")
}

func TestTheWelcomePagesCommandWorksAnywhere(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	v := consoletest.Visit(t, s)
	snippets := regexp.MustCompile(`(?s)<pre tabindex="0"><code>(.*?)</code>`).FindAllStringSubmatch(v.Get("/").HTML, -1)
	shell := exec.Command("sh", "-c", html.UnescapeString(snippets[1][1]))
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "SKILLREG_TOKEN=" + s.AdminToken}
	rt.Call(0, os.WriteFile(filepath.Join(shell.Dir, "SKILL.md"), []byte(snippets[0][1]), 0o600)).OK(t)
	rt.Call(shell.CombinedOutput()).OK(t)
	v.Get("/").Is(200, "commit-messages")
}

func TestSessionsThatEnd(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")

	lapsed := consoletest.Visit(t, tm.Server)
	lapsed.CSRF = consoletest.SignedIn(t, tm.Server, tm.AdminToken).CSRF
	lapsed.Post(notes+"/examples", "requests", "long labour").
		Is(401, "Your session has ended, so nothing was saved", "Sign in with the token", "long labour")
	again := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	again.CSRF = lapsed.CSRF
	again.Post(notes+"/examples", "requests", "long labour", "was", "").Is(403, "This form has expired", "long labour", "Save")

	send := func() consoletest.Page {
		form := url.Values{"csrf": {again.CSRF}, "once": {"the-same"}, "tag": {"cut"}}
		return again.Send("POST", notes+"/tag", strings.NewReader(form.Encode()), "Content-Type", consoletest.FormType)
	}
	send().Is(200)
	tm.Exec(`UPDATE sent_forms SET answer = NULL, sent_at = now() - interval '1 hour'`)
	send().Is(503, "was cut off").Lacks("Nothing was saved")

	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	before := admin.CSRF
	admin.Post("/ui/signin", "token", tm.AdminToken)
	admin.CSRF = before
	admin.Post(notes+"/tag", "tag", "stable").Is(200, "notes@stable is revision 1")
	const list = "/ui/tokens"
	revoke := admin.Get(list).Find(`>admin</h3>.*?action="(.*?)"`)
	admin.Post(revoke).Is(200, "No admin token will be left", "signed out")
	admin.Get(list).Is(200)
}

func TestKeepingOnesPlace(t *testing.T) {
	tm := rt.NewTeam(t)
	const pages = 125
	tm.Exec(`INSERT INTO audit_events (principal, token_id, action, namespace_id, namespace, skill, revision, details)
		SELECT 'ci', '', 'tag.set', id, name, 'notes', n, '{}'
		FROM namespaces, generate_series(1, $1::integer) n WHERE name = 'team'`, 50*pages)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	p := v.Get("/ui/audit?action=tag")
	at := func(n int) {
		t.Helper()
		if p.Is(200, fmt.Sprintf("Page %d ", n)); p.Find(`>team/notes@(\d+)<`) != fmt.Sprint(50*(pages+1-n)) || len(p.URL.RawQuery) > 3000 {
			t.Fatalf("%s is not page %d, or is long", p.URL, n)
		}
	}
	for n := 1; n < pages; n++ {
		at(n)
		p = v.Get(p.Link("next"))
	}
	for n := pages; n > 1; n-- {
		at(n)
		p = v.Get(p.Link("prev"))
	}
	at(1)
	until := v.Get("/ui/audit?action=tag&until=2999-01-01")
	p = v.Get(until.Link("next"))
	at(2)
	v.Get("/ui/audit?action=tag&p=124").Is(400, "over 100 pages")
}
