package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/console"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestEveryPostRefusesForgery(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	s.Publish(t, "default", "refunds", "Refunds an order.", "Be kind.")
	admin, other := signedIn(t, s, s.AdminToken).stay(), signedIn(t, s, s.AdminToken)
	fill := strings.NewReplacer("{namespace}", "default", "{ref}", "refunds", "{id}", "none")
	posts := 0
	for _, pattern := range s.Edge().Routes() {
		path, isForm := strings.CutPrefix(pattern, "POST /ui/")
		if !isForm {
			continue
		}
		posts++
		if p := admin.get("/ui/" + fill.Replace(path)); strings.Contains(p.html, "no page at this address") {
			t.Errorf("a browser left at %s finds no page", pattern)
		}
		for name, forged := range map[string][]string{
			"no token":           {""},
			"another's token":    {other.csrf},
			"another site":       {admin.csrf, "Sec-Fetch-Site", "cross-site"},
			"a sibling domain":   {admin.csrf, "Sec-Fetch-Site", "same-site"},
			"an origin not ours": {admin.csrf, "Origin", "https://elsewhere.example"},
		} {
			form := url.Values{"csrf": {forged[0]}, "token": {s.AdminToken}}
			p := admin.send(http.MethodPost, "/ui/"+fill.Replace(path), strings.NewReader(form.Encode()), append(forged[1:], "Content-Type", formType)...)
			if p.status != 403 || !strings.Contains(p.html, "sent from another site") {
				t.Errorf("%s with %s: status %d, want it refused as forged", pattern, name, p.status)
			}
		}
	}
	if posts < 15 {
		t.Errorf("found only %d forms", posts)
	}
	visit(t, s).post("/ui/signin", "token", s.AdminToken).is(401, "That form had expired")
	admin.csrf = other.csrf
	admin.sendFile("/ui/publish/confirm", skillMD("refunds", "Forged."), "namespace", "default").is(403)
}

func TestCookieFlags(t *testing.T) {
	t.Parallel()
	for _, public := range []string{"", "https://skills.example.com"} {
		s := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) { c.PublicURL = public })
		form := s.HTTP(t, "GET", "/ui/signin", "", "")
		first := registrytest.Call(http.ParseSetCookie(form.Header.Get("Set-Cookie"))).OK(t)
		csrf := page{html: form.Body}.find(`name="csrf" value="(\w+)"`)
		// With a public URL, the Origin is not the Host that the daemon sees.
		reply := s.HTTP(t, "POST", "/ui/signin", "", "csrf="+csrf+"&token="+s.AdminToken,
			"Content-Type", formType, "Cookie", first.Name+"="+first.Value, "Origin", public)
		if reply.Status != 303 {
			t.Fatalf("sign in: status %d", reply.Status)
		}
		c := registrytest.Call(http.ParseSetCookie(reply.Header.Get("Set-Cookie"))).OK(t)
		if secure := public != ""; !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure != secure || strings.HasPrefix(c.Name, "__Host-") != secure {
			t.Errorf("public URL %q: cookie %s", public, c)
		}
		if reply := s.HTTP(t, "POST", "/ui/signout", "", "csrf="+csrf, "Content-Type", formType, "Cookie", c.Name+"="+c.Value); reply.Status != 403 {
			t.Errorf("the CSRF token from before signing in still works: status %d", reply.Status)
		}
		if strings.Contains(c.Value+s.Log(), s.AdminToken) {
			t.Error("the token is in the cookie or the log")
		}
	}
}

func TestSession(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)

	t.Run("returns to the page that asked for it", func(t *testing.T) {
		v := visit(t, s)
		next := v.get("/ui/audit?action=token").is(401, "Sign in").find(`name="next" value="([^"]*)"`)
		v.post("/ui/signin", "token", "skr_not-a-token-at-all", "next", next).is(401, "unknown, expired or revoked").lacks("skr_not")
		v.post("/ui/signin", "token", " ", "next", next).is(400, "Paste a token")
		v.post("/ui/signin", "token", s.AdminToken+"\n", "next", next).is(200, "Audit log", "token.create")
		v.post("/ui/signout").is(200, "You are signed out")
		v.get("/ui/audit").is(401).lacks("You are signed out")
	})
	t.Run("never leaves the site", func(t *testing.T) {
		for _, next := range []string{"https://elsewhere.example", "//elsewhere.example", `/\elsewhere.example`, `/ui/../\elsewhere.example`, "/ui/..//elsewhere.example", "javascript:1"} {
			v := visit(t, s).stay()
			v.get("/ui/signin")
			if to := v.post("/ui/signin", "token", s.AdminToken, "next", next).is(303).header.Get("Location"); to != "/" {
				t.Errorf("next=%s leads to %s", next, to)
			}
		}
	})
	t.Run("holds on a replica, until its token is revoked", func(t *testing.T) {
		made := registrytest.Call(s.Client.CreateToken(s.Admin(t), &pb.CreateTokenRequest{Principal: "ada", Admin: true})).OK(t)
		v := signedIn(t, s, made.GetSecret())
		v.base = s.Replica(t).URL()
		v.post("/ui/namespaces", "name", "made-on-a-replica").is(200, "The namespace is created")
		registrytest.Call(s.Client.RevokeToken(s.Admin(t), &pb.RevokeTokenRequest{Id: made.GetToken().GetId()})).OK(t)
		v.get("/ui/namespaces").is(401, "Your session has ended").lacks("made-on-a-replica")
		v.get("/ui/namespaces").is(200, "default").lacks("made-on-a-replica")
	})
	t.Run("ends, and cannot be altered", func(t *testing.T) {
		current := console.SessionCookies(t, s.Keys, s.AdminToken, time.Time{}, time.Hour)
		visit(t, s).keep(current).get("/ui/tokens").is(200)
		if reply := s.HTTP(t, "GET", "/api/v1/tokens", "", "", "Cookie", current[0].Name+"="+current[0].Value); reply.Status != 401 {
			t.Errorf("the API, which has no CSRF guard, took the cookie: status %d", reply.Status)
		}
		current[0].Value = current[0].Value[:20] + "AAAAAAAA" + current[0].Value[28:]
		visit(t, s).keep(current).get("/ui/tokens").is(401)
		visit(t, s).keep(console.SessionCookies(t, s.Keys, s.AdminToken, time.Time{}, -time.Second)).get("/ui/tokens").is(401)
	})
}
