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
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSignOn(t *testing.T) {
	t.Parallel()
	const audience = "https://skills.example.com"
	provider := oidctest.Listen(t)
	s := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{
			Issuers: []string{provider.Issuer}, Audiences: []string{audience},
			ClientID: oidctest.ClientID, ClientSecret: oidctest.ClientSecret,
		}
	})
	provider.Serve(t, s.URL()+"/ui/oidc/callback")
	s.Namespace(t, "payments")
	s.Publish(t, "payments", "refunds", "Refunds an order.", "Be kind.")
	registrytest.Call(s.Client.CreateRoleBinding(s.Admin(t), &pb.CreateRoleBindingRequest{
		Namespace: "payments", Role: "reader", Claims: map[string]string{"groups": "finance"},
	})).OK(t)
	const private = "/ui/skills/payments/refunds"

	// authorize signs in at the provider, after edit has had the request for it,
	// and returns the address to which the provider sends the browser back.
	authorize := func(v *consoletest.Visitor, login string, edit func(url.Values)) string {
		v.T.Helper()
		request := registrytest.Call(url.Parse(v.Stay().Get("/ui/oidc/start?next=" + private).Is(303).Header.Get("Location"))).OK(v.T)
		query := request.Query()
		edit(query)
		request.RawQuery = query.Encode()
		v.Client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
			if r.URL.Path == "/ui/oidc/callback" {
				return http.ErrUseLastResponse
			}
			return nil
		}
		defer func() { v.Client.CheckRedirect = nil }()
		return v.Get(v.Get(request.String()).URL.String() + "?login=" + login).Is(303).Header.Get("Location")
	}
	asSent := func(url.Values) {}

	t.Run("gives the roles that claims earn, and renews them", func(t *testing.T) {
		v := consoletest.Visit(t, s)
		v.Get("/ui/signin").Is(200, "Continue with single sign-on")
		callback := authorize(v, "finance", asSent)
		v.Get(callback).Is(200, "Be kind.", "oidc:finance@")
		v.Get(callback).Is(401, "expired")

		v.Keep(console.SessionCookies(t, s.Keys, "an.expired.token", time.Now().Add(-time.Minute), time.Hour))
		v.Get(private+"/files").Is(200, "SKILL.md", "oidc:finance@")
	})
	t.Run("gives a stranger nothing", func(t *testing.T) {
		v := consoletest.Visit(t, s)
		v.Get(authorize(v, "stranger", asSent)).Is(404, "oidc:stranger@")
	})
	t.Run("refuses an answer meant for another browser", func(t *testing.T) {
		callback := authorize(consoletest.Visit(t, s), "finance", asSent)
		victim := consoletest.Visit(t, s)
		victim.Get(callback).Is(401, "another browser")
		victim.Stay().Get("/ui/oidc/start")
		victim.Get(callback).Is(401, "another browser")
	})
	for parameter, complaint := range map[string]string{"nonce": "not valid for this sign-in", "code_challenge": "would not exchange"} {
		t.Run("refuses another "+parameter, func(t *testing.T) {
			v := consoletest.Visit(t, s)
			v.Get(authorize(v, "finance", func(q url.Values) { q.Set(parameter, strings.Repeat("a", 43)) })).Is(401, complaint)
		})
	}
	t.Run("keeps a token too large for one cookie", func(t *testing.T) {
		token := provider.JobToken(t, audience, time.Hour, map[string]any{"groups": []string{"finance", strings.Repeat("g", 5000)}})
		v := consoletest.SignedIn(t, s, token)
		v.Get(private).Is(200, "Be kind.")
		for _, c := range v.Client.Jar.Cookies(v.Get("/").URL) {
			if len(c.Name)+len(c.Value) > 4096 {
				t.Errorf("a browser would drop %s, of %d bytes", c.Name, len(c.Value))
			}
		}
		v.Post("/ui/signin", "token", s.AdminToken).Is(200, "Audit")
	})
}
