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

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

var hiddenFields = regexp.MustCompile(`<input type="hidden".*?>`)

// beside returns the mistake that a page shows next to a field.
func (p page) beside(field string) string {
	_, after, _ := strings.Cut(hiddenFields.ReplaceAllString(p.html, ""), `name="`+field+`"`)
	between, rest, _ := strings.Cut(after, `<small class="mistake" role="alert">`)
	if strings.Contains(between, "<label") {
		return ""
	}
	message, _, _ := strings.Cut(rest, "</small>")
	return textOf(message)
}

func TestPagesSayWhatHappened(t *testing.T) {
	tm := rt.NewTeam(t)
	v, publisher := signedIn(t, tm.Server, tm.AdminToken), signedIn(t, tm.Server, tm.Token(t, "bob", "team", skill.Publisher))
	v.publish(skillMD("notes", "One."), "namespace", "team")
	publisher.publish(skillMD("notes", "Two."), "namespace", "team")
	v.publish(skillMD("notes", "Three."), "namespace", "team", "propose", "on")
	v.publish(skillMD("notes", "Four."), "namespace", "team")

	publisher.get(notes+"/diff?from=1").is(200, "Revision 4 is by admin", "Revision 2 by bob", "Not listed: 1 revision")
	v.post(notes+"@2/status", "status", "quarantined").is(200, "get revision 4")
	v.get(notes+"/diff").is(200, "From revision 1 to 4", "skipped: quarantined", "skipped: superseded")
	v.publish(skillMD("notes", "One."), "namespace", "team").is(200, "already revision 1. Agents that pin nothing get revision 1")

	publisher.get(notes+"@2/manage").is(200).lacks("Make available again", "<option>decommissioned", "/ui/audit")
	signedIn(t, tm.Server, tm.Token(t, "rita", "team", skill.Reader)).get("/").is(200).lacks("/ui/publish")
	for _, ref := range []string{"@2", "@3"} {
		v.get(notes+ref+"/install").is(200, "Agents cannot use this").lacks("curl")
	}

	v.post(notes+"/edit", "state", "deprecated", "deprecation", "Old.").is(200)
	v.post(notes+"/edit", "state", "decommissioned").is(200, "Decommission notes?")
	v.post(notes+"/edit", "state", "disabled", "deprecation", "Old.", "was", "state=deprecated&deprecation=Old.").is(200, "disabled, so agents get nothing")
	v.get(notes+"/install").is(200, "Agents cannot use this")
	v.get("/").is(200, "No skill is served").lacks("Publish your first")

	v.get(html.UnescapeString(v.get(notes).find(`href="(/ui/audit\?[^"]*)"`))).is(200, "skill.update", "reason cleared")
	v.get("/ui/audit?skill=team/notes@2").is(200, "revision.quarantine", "bob").lacks("notes@4")
	v.get("/ui/audit?skill=default/notes").is(200, "No changes found")

	for _, mistake := range []struct {
		page        page
		field, text string
	}{
		{v.get("/?label=a+b"), "label", `Label "a b" must be`},
		{v.get(notes + "/diff?from=9"), "from", "no revision"},
		{v.get("/ui/reviews?namespace=absent&source=x"), "namespace", "absent"},
		{v.get("/ui/audit?skill=notes@stable"), "skill", "by number"},
		{v.post("/ui/namespaces/team", "includes", "absent"), "includes", "absent"},
		{v.post(notes+"/edit", "state", "active", "deprecation", "Typed.", "was", "state=disabled").is(400, "Nothing was saved", "Typed."), "state", "needs the state deprecated"},
	} {
		if got := mistake.page.beside(mistake.field); !strings.Contains(got, mistake.text) {
			t.Errorf("%s has %q beside %s, want %q", mistake.page.url, got, mistake.field, mistake.text)
		}
	}
}

func TestIncludedSkillsCount(t *testing.T) {
	tm := rt.NewTeam(t, func(c *daemon.Config) { c.AllowAnonymous = new(false) })
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.Publish(t, "default", "tea", "Brews tea.", "Boil.")
	v := signedIn(t, tm.Server, tm.AdminToken)
	v.post("/ui/namespaces/team", "includes", "default").is(200)
	if p := v.get("/?namespace=team").is(200, "All 2 default 1 team 2"); len(p.names()) != 2 {
		t.Errorf("the list has %v", p.names())
	}
	v.get("/ui/skills/default/tea/install").is(200, "serves nobody without a token", "Bearer $SKILLREG_TOKEN")

	const insight = "/ui/insight?namespace=team"
	tm.Load(tm.AsAdmin, "tea").OK(t)
	v.get(insight).is(200, "Loads 1", "skills that the namespace includes").lacks("No agent")
	tm.Load(tm.AsAdmin, "notes").OK(t)
	v.get(insight).is(200, "Loads 2", "Included, deleted and other skills 0 1")
	tm.DeleteNotes()
	v.get(insight).is(200, "Loads 2")
}

func TestTheWelcomePagesCommandWorksAnywhere(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	v := visit(t, s)
	snippets := regexp.MustCompile(`(?s)<pre tabindex="0"><code>(.*?)</code>`).FindAllStringSubmatch(v.get("/").html, -1)
	shell := exec.Command("sh", "-c", html.UnescapeString(snippets[1][1]))
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "SKILLREG_TOKEN=" + s.AdminToken}
	rt.Call(0, os.WriteFile(filepath.Join(shell.Dir, "SKILL.md"), []byte(snippets[0][1]), 0o600)).OK(t)
	rt.Call(shell.CombinedOutput()).OK(t)
	v.get("/").is(200, "commit-messages")
}

func TestSessionsThatEnd(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")

	lapsed := visit(t, tm.Server)
	lapsed.csrf = signedIn(t, tm.Server, tm.AdminToken).csrf
	lapsed.post(notes+"/examples", "requests", "long labour").is(401, "Your session has ended, so nothing was saved", "Sign in with the token", "long labour")
	again := signedIn(t, tm.Server, tm.AdminToken)
	again.csrf = lapsed.csrf
	again.post(notes+"/examples", "requests", "long labour", "was", "").is(403, "This form has expired", "long labour", "Save")

	send := func() page {
		return again.send("POST", notes+"/tag", strings.NewReader(url.Values{"csrf": {again.csrf}, "once": {"the-same"}, "tag": {"cut"}}.Encode()), "Content-Type", formType)
	}
	send().is(200)
	tm.Exec(`UPDATE sent_forms SET answer = NULL, sent_at = now() - interval '1 hour'`)
	send().is(503, "was cut off").lacks("Nothing was saved")

	admin := signedIn(t, tm.Server, tm.AdminToken)
	before := admin.csrf
	admin.post("/ui/signin", "token", tm.AdminToken)
	admin.csrf = before
	admin.post(notes+"/tag", "tag", "stable").is(200, "The tag is set")
	const list = "/ui/tokens"
	revoke := admin.get(list).find(`>admin</h3>.*?action="(.*?)"`)
	admin.post(revoke).is(200, "No admin token will be left", "signed out")
	admin.get(list).is(200)

	token := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{Principal: "rita", Grants: []*pb.Grant{{Namespace: "team", Role: "reader"}}})).OK(t)
	b := newBrowser(t, tm.Server)
	b.open("/ui/signin")
	b.signIn(token.Secret, "rita")
	b.typeInto("#search [name=q]", "notes"+kb.Enter)
	b.sees("#results h2", "“notes”")
	b.has("document.activeElement.name", "q")
	rt.Call(tm.Client.RevokeToken(tm.AsAdmin, &pb.RevokeTokenRequest{Id: token.Token.Id})).OK(t)
	b.follow("search on", chromedp.KeyEvent("x"))
	b.sees("main", "Your session has ended")
	b.holds("next", "/?q=notesx")
}

func TestKeepingOnesPlace(t *testing.T) {
	tm := rt.NewTeam(t)
	const pages = 125
	tm.Exec(`INSERT INTO audit_events (principal, token_id, action, namespace_id, namespace, skill, revision, details)
		SELECT 'ci', '', 'tag.set', id, name, 'notes', n, '{}' FROM namespaces, generate_series(1, $1::integer) n WHERE name = 'team'`, 50*pages)
	v := signedIn(t, tm.Server, tm.AdminToken)
	p := v.get("/ui/audit?action=tag")
	at := func(n int) {
		t.Helper()
		if p.is(200, fmt.Sprintf("Page %d ", n)); p.find(`>team/notes@(\d+)<`) != fmt.Sprint(50*(pages+1-n)) || len(p.url.RawQuery) > 3000 {
			t.Fatalf("%s is not page %d, or is long", p.url, n)
		}
	}
	for n := 1; n < pages; n++ {
		at(n)
		p = v.get(p.link("next"))
	}
	for n := pages; n > 1; n-- {
		at(n)
		p = v.get(p.link("prev"))
	}
	at(1)
	until := v.get("/ui/audit?action=tag&until=2999-01-01")
	p = v.get(until.link("next"))
	at(2)
	v.get("/ui/audit?action=tag&p=124").is(400, "over 100 pages")

	tm.PublishNotes(tm.AsAdmin, "[a](#Café-à-emporter) [b](#安装) [c](#max_size) [d](#安装-1)\n\n# Café à *emporter*!\n\n# 安装\n\n# `max_size`\n\n# 安装")
	v.post(notes+"/edit", "state", "active", "labels", "tier=1")
	v.get("/?namespace=team").is(200, "namespace: team ×", " UTC")
	b := user(t, tm.Server, "ann")
	b.do("narrow", chromedp.EmulateViewport(375, 700))
	b.open("/?namespace=team")
	b.click(".rows .chip")
	b.has(`[...document.querySelectorAll("#filters .chip")].filter((e) => e.checkVisibility()).map((e) => e.innerText)`, "namespace: team ×,label: tier=1 ×")
	b.open(notes)
	b.has(`document.querySelector(".finder input").checkVisibility()`, "true")
	b.has(`[...document.querySelectorAll(".prose a")].map((a) => (a.click(), [...document.querySelectorAll(".prose h1")].indexOf(document.querySelector(":target"))))`, "0,1,2,3")
}

func TestEveryFieldOfTheAPIIsDescribed(t *testing.T) {
	t.Parallel()
	reference := visit(t, rt.New(t, rt.KeywordsOnly)).get("/ui/api").is(200)
	fields := regexp.MustCompile(`<dt>(.*?)</dt><dd>(.?)`).FindAllStringSubmatch(reference.html, -1)
	for _, field := range fields {
		if field[2] == "<" {
			t.Errorf("%s has no description", textOf(field[1]))
		}
	}
	if len(fields) < 400 {
		t.Errorf("found only %d fields", len(fields))
	}
}
