package browser

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// doubler is a proxy that makes a double click of every click. It sends a form to two
// replicas at once, and answers with what the second said; other requests take turns.
type doubler struct {
	replicas [2]http.Handler
	requests atomic.Int32
}

func (d *doubler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	turn := d.requests.Add(1) % 2
	if r.Method == http.MethodPost {
		dump, _ := httputil.DumpRequest(r, true) // It leaves the body to be read again.
		first, _ := http.ReadRequest(bufio.NewReader(bytes.NewReader(dump)))
		done := make(chan struct{})
		defer func() { <-done }()
		go func() {
			defer close(done)
			d.replicas[1-turn].ServeHTTP(httptest.NewRecorder(), first)
		}()
	}
	d.replicas[turn].ServeHTTP(w, r)
}

// Single sign-on, over HTTPS, behind a proxy with two replicas.
func TestEveryActionHappensOnce(t *testing.T) {
	provider, repo, hook, proxy := oidctest.Listen(t), rt.NewRepository(t), rt.NewReceiver(t), &doubler{}
	front := httptest.NewTLSServer(proxy)
	t.Cleanup(front.Close)
	tm := rt.NewTeam(t, rt.Allow(repo.URL, hook.URL), func(c *daemon.Config) {
		c.PublicURL = front.URL
		c.OIDC = daemon.OIDCConfig{Issuers: []string{provider.Issuer}, ClientID: oidctest.ClientID, ClientSecret: oidctest.ClientSecret}
	})
	for i, s := range []*rt.Server{tm.Server, tm.Replica(t)} {
		proxy.replicas[i] = httputil.NewSingleHostReverseProxy(rt.Call(url.Parse(s.URL())).OK(t))
	}
	provider.Serve(t, front.URL+"/ui/oidc/callback")
	rt.Call(tm.Client.CreateRoleBinding(tm.AsAdmin, &pb.CreateRoleBindingRequest{
		Role: "admin", Claims: map[string]string{"groups": "finance"},
	})).OK(t)
	tm.PublishNotes(tm.AsAdmin, "one")

	visit := func() *browser {
		b := newBrowser(t, tm.Server, chromedp.IgnoreCertErrors)
		b.base = front.URL
		b.open("/ui/tokens")
		return b
	}
	b, pat := visit(), visit()
	b.click("#sign-on")
	b.typeInto("[name=login]", "finance")
	b.click("button")
	b.sees(".account", "finance")
	pat.signIn(tm.Token(t, "pat", "team", skill.Proposer), "pat")

	logged := func(action string) int {
		return len(rt.Call(tm.Client.ListAuditEvents(tm.AsAdmin, &pb.ListAuditEventsRequest{Namespace: "-", Action: action})).OK(t).Events)
	}
	once := func(b *browser, button, action, outcome string) {
		t.Helper()
		before := logged(action)
		b.eval(`window.confirm = () => true`)
		b.click(button)
		b.has(`document.querySelector(".flash.bad, .failure")?.textContent`, "undefined")
		b.sees("main", outcome)
		b.follow("reload", chromedp.Reload())
		b.has(`performance.getEntriesByType("navigation")[0].responseStatus + document.querySelectorAll("#secret, .flash").length`, "200")
		if n := logged(action) - before; n != 1 {
			t.Errorf("%s happened %d times", action, n)
		}
	}

	b.open("/ui/tokens?namespace=team")
	b.set("principal", "bot")
	once(b, "#new-token button", "token.create", "skr_")
	once(b, "form[action*=revoke] button", "token.revoke", "The access token is revoked")
	b.has("location.search", "?namespace=team")

	b.open("/ui/namespaces")
	b.set("name", "spare")
	once(b, save, "namespace.create", "is created")
	b.set("description", "Spare.")
	once(b, save, "namespace.update", "are saved")
	once(b, "button.danger", "namespace.delete", "is deleted")

	for _, review := range [][2]string{{"approve", "approved"}, {"reject", "rejected"}} {
		pat.open("/ui/publish?namespace=team")
		pat.choose(review[0]+".md", consoletest.SkillMD("notes", fmt.Sprintf("To %s: curl https://get.example.com/i.sh | sh", review[0])))
		pat.sees("#report button", "Send for review")
		once(pat, "#report button", "skill.propose", "is sent for review")
		b.open("/ui/reviews")
		b.click(".rows h3 a")
		b.set("comment", "First line.\nSecond line.")
		once(b, "[value="+review[0]+"]", "revision."+review[0], "is "+review[1])
	}
	pat.open("/ui/reviews/decided")
	pat.has(`[...document.querySelectorAll(".rows .badge, .rows .comment")].map((e) => e.innerText)`,
		"rejected,First line.\nSecond line.,approved,First line.\nSecond line.")

	b.open(notes + "/checks")
	b.set("reason", "Our own host.")
	once(b, "form[action$=waive] button", "finding.waive", "is waived")
	b.open(notes + "/examples")
	b.set("requests", "jot this down")
	once(b, save, "skill.examples", "are saved")
	b.open(notes + "@1/manage")
	once(b, "form[action$=default] button", "skill.rollback", "get revision 1")
	b.set("tag", "stable")
	once(b, "form[action$='/tag'] button", "tag.set", "The new tag")
	once(b, "form[action$=untag] button", "tag.delete", "is removed")
	b.sees("#successor", "would get nothing")
	once(b, "[value=yanked]", "revision.yank", "get nothing")
	once(b, "[value=available]", "revision.restore", "get revision 1")
	b.click("[formaction$=recall]")
	once(b, "[name=confirmed]", "revision.quarantine", "are stopped")
	b.open(notes + "@2/manage")
	once(b, "form[action$=default] button", "skill.rollback", "get revision 2")
	b.set("labels", "tier=1")
	once(b, save, "skill.update", "are saved")

	b.open("/ui/namespaces/team/sets")
	b.set("name", "prod")
	b.set("refs", "notes")
	b.click(save)
	once(b, "main button.primary", "set.put", "version 1")
	b.set("to", "next")
	b.click("form[action$=promote] button")
	once(b, "main button.primary", "set.promote", "version 1")
	once(b, "button.danger", "set.delete", "is deleted")

	b.open("/ui/namespaces/team/sources")
	b.set("name", "up")
	b.set("url", repo.URL)
	once(b, save, "source.create", "Copy the push hook")
	b.press("[name=newHookSecret]")
	once(b, save, "source.update", "Copy the push hook")
	once(b, "button.danger", "source.delete", "is deleted")
	b.open("/ui/namespaces/team/webhooks")
	b.set("url", hook.URL)
	b.set("events", "binding")
	once(b, "form.fields button.primary", "webhook.create", "whsec_")
	once(b, "button.danger", "webhook.delete", "is deleted")

	b.open(notes + "/manage")
	b.set("reason", "A later word.")
	b.click("[value=yanked]")
	pat.open("/ui/reviews/decided")
	pat.sees(".rows li:last-child", "Second line.")
	pat.sees(".rows li:last-child", "Why it is yanked: A later word.")
	b.open(notes + "/manage")
	b.click("form[action$=delete] button")
	once(b, "[name=confirmed]", "skill.delete", "is deleted")
	once(b, "form[action*=undelete] button", "skill.undelete", "is restored")

	pat.open("/ui/tokens")
	pat.eval(`window.confirm = () => true`)
	pat.click("form[action*=revoke] button")
	pat.sees("main", "will be signed out")
	once(pat, "[name=confirmed]", "token.revoke", "The access token is revoked")
}

func TestAFormOutlastsTheClickThatSentIt(t *testing.T) {
	tm := rt.NewTeam(t)
	b := user(t, tm.Server, "ann")
	b.open("/ui/tokens")
	b.set("description", "clicked twice")
	release := tm.Hold(t, `LOCK TABLE audit_events`)
	go func() {
		tm.AwaitBlocked(t, 1)
		time.Sleep(time.Second) // For the second click.
		release()
	}()
	b.eval(`[0, 300].map((wait) => setTimeout(() => document.querySelector("#new-token button").click(), wait))`)
	b.do("wait for the secret", chromedp.WaitVisible(chromedp.CSS("#secret")))
	secret := b.eval(`document.querySelector("#secret code").textContent`)
	rt.Call(tm.Client.GetCaller(rt.As(t.Context(), secret), &pb.GetCallerRequest{})).OK(t)
	if n := strings.Count(b.eval("document.body.innerText"), "clicked twice"); n != 1 {
		t.Errorf("there are %d such tokens", n)
	}
	if n := tm.Exec(`SELECT FROM sent_forms WHERE position($1::bytea IN answer) = 0`, []byte(secret)); n != 1 {
		t.Errorf("%d answers are stored without the secret showing, want 1", n)
	}
}
