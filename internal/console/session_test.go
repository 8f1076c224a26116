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
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestEveryPostRefusesForgery(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	s.Publish(t, "default", "refunds", "Refunds an order.", "Be kind.")
	admin, other := consoletest.SignedIn(t, s, s.AdminToken).Stay(), consoletest.SignedIn(t, s, s.AdminToken)
	fill := strings.NewReplacer("{namespace}", "default", "{ref}", "refunds", "{id}", "none")
	posts := 0
	for _, pattern := range s.Edge().Routes() {
		path, isForm := strings.CutPrefix(pattern, "POST /ui/")
		if !isForm {
			continue
		}
		posts++
		if p := admin.Get("/ui/" + fill.Replace(path)); strings.Contains(p.HTML, "no page at this address") {
			t.Errorf("a browser left at %s finds no page", pattern)
		}
		for name, forged := range map[string][]string{
			"no token":           {""},
			"another's token":    {other.CSRF},
			"another site":       {admin.CSRF, "Sec-Fetch-Site", "cross-site"},
			"a sibling domain":   {admin.CSRF, "Sec-Fetch-Site", "same-site"},
			"an origin not ours": {admin.CSRF, "Origin", "https://elsewhere.example"},
		} {
			form := url.Values{"csrf": {forged[0]}, "token": {s.AdminToken}}
			p := admin.Send(http.MethodPost, "/ui/"+fill.Replace(path), strings.NewReader(form.Encode()),
				append(forged[1:], "Content-Type", consoletest.FormType)...)
			if p.Status != 403 || !strings.Contains(p.HTML, "sent from another site") {
				t.Errorf("%s with %s: status %d, want it refused as forged", pattern, name, p.Status)
			}
		}
	}
	if posts < 15 {
		t.Errorf("found only %d forms", posts)
	}
	consoletest.Visit(t, s).Post("/ui/signin", "token", s.AdminToken).Is(401, "That form had expired")
	admin.CSRF = other.CSRF
	admin.SendFile("/ui/publish/confirm", consoletest.SkillMD("refunds", "Forged."), "namespace", "default").Is(403)
}

func TestCookieFlags(t *testing.T) {
	t.Parallel()
	for _, public := range []string{"", "https://skills.example.com"} {
		s := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) { c.PublicURL = public })
		form := s.HTTP(t, "GET", "/ui/signin", "", "")
		first := registrytest.Call(http.ParseSetCookie(form.Header.Get("Set-Cookie"))).OK(t)
		csrf := consoletest.Page{HTML: form.Body}.Find(`name="csrf" value="(\w+)"`)
		// With a public URL, the Origin is not the Host that the daemon sees.
		reply := s.HTTP(t, "POST", "/ui/signin", "", "csrf="+csrf+"&token="+s.AdminToken,
			"Content-Type", consoletest.FormType, "Cookie", first.Name+"="+first.Value, "Origin", public)
		if reply.Status != 303 {
			t.Fatalf("sign in: status %d", reply.Status)
		}
		c := registrytest.Call(http.ParseSetCookie(reply.Header.Get("Set-Cookie"))).OK(t)
		secure := public != ""
		if !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure != secure || strings.HasPrefix(c.Name, "__Host-") != secure {
			t.Errorf("public URL %q: cookie %s", public, c)
		}
		reply = s.HTTP(t, "POST", "/ui/signout", "", "csrf="+csrf, "Content-Type", consoletest.FormType, "Cookie", c.Name+"="+c.Value)
		if reply.Status != 403 {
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
		v := consoletest.Visit(t, s)
		next := v.Get("/ui/audit?action=token").Is(401, "Sign in").Find(`name="next" value="([^"]*)"`)
		v.Post("/ui/signin", "token", "skr_not-a-token-at-all", "next", next).Is(401, "unknown, expired or revoked").Lacks("skr_not")
		v.Post("/ui/signin", "token", " ", "next", next).Is(400, "Paste an access token")
		v.Post("/ui/signin", "token", s.AdminToken+"\n", "next", next).Is(200, "Audit log", "token.create")
		v.Post("/ui/signout").Is(200, "You are signed out")
		v.Get("/ui/audit").Is(401).Lacks("You are signed out")
	})
	t.Run("never leaves the site", func(t *testing.T) {
		for _, next := range []string{
			"https://elsewhere.example", "//elsewhere.example", `/\elsewhere.example`,
			`/ui/../\elsewhere.example`, "/ui/..//elsewhere.example", "javascript:1",
		} {
			v := consoletest.Visit(t, s).Stay()
			v.Get("/ui/signin")
			if to := v.Post("/ui/signin", "token", s.AdminToken, "next", next).Is(303).Header.Get("Location"); to != "/" {
				t.Errorf("next=%s leads to %s", next, to)
			}
		}
	})
	t.Run("holds on a replica, until its token is revoked", func(t *testing.T) {
		made := registrytest.Call(s.Client.CreateToken(s.Admin(t), &pb.CreateTokenRequest{Principal: "ada", Admin: true})).OK(t)
		v := consoletest.SignedIn(t, s, made.GetSecret())
		v.Base = s.Replica(t).URL()
		v.Post("/ui/namespaces", "name", "made-on-a-replica").Is(200, "The namespace is created")
		registrytest.Call(s.Client.RevokeToken(s.Admin(t), &pb.RevokeTokenRequest{Id: made.GetToken().GetId()})).OK(t)
		v.Get("/ui/namespaces").Is(401, "Your session has ended").Lacks("made-on-a-replica")
		v.Get("/ui/namespaces").Is(200, "default").Lacks("made-on-a-replica")
	})
	t.Run("ends, and cannot be altered", func(t *testing.T) {
		current := console.SessionCookies(t, s.Keys, s.AdminToken, time.Time{}, time.Hour)
		consoletest.Visit(t, s).Keep(current).Get("/ui/tokens").Is(200)
		if reply := s.HTTP(t, "GET", "/api/v1/tokens", "", "", "Cookie", current[0].Name+"="+current[0].Value); reply.Status != 401 {
			t.Errorf("the API, which has no CSRF guard, took the cookie: status %d", reply.Status)
		}
		current[0].Value = current[0].Value[:20] + "AAAAAAAA" + current[0].Value[28:]
		consoletest.Visit(t, s).Keep(current).Get("/ui/tokens").Is(401)
		consoletest.Visit(t, s).Keep(console.SessionCookies(t, s.Keys, s.AdminToken, time.Time{}, -time.Second)).Get("/ui/tokens").Is(401)
	})
}
