package manual

import (
	"strings"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// servedIn returns a function that checks whether a reader of a scope can load a ref.
func servedIn(t *testing.T, server *rt.Server, scope string) func(ref string, want bool) {
	namespace, _, _ := strings.Cut(scope, ".")
	agent := rt.As(t.Context(), server.Token(t, "agent", namespace, skill.Reader))
	return func(ref string, want bool) {
		t.Helper()
		if _, err := server.Client.LoadSkill(agent, &pb.LoadSkillRequest{Namespace: scope, Ref: ref}); want != (err == nil) {
			t.Errorf("loading %s from %s gives %v", ref, scope, err)
		}
	}
}

func TestRolloutGuide(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	g := inClone(openGuide(t, server, "roll-out-to-a-team.md"))
	g.runUpTo("set approve")
	served := servedIn(t, server, "payments.prod")
	served("support-reply@2", false)
	g.runToEnd()
	served("support-reply@2", true)
	for command, works := range map[string]bool{
		"grep 'order number' my-project/.agents/skills/support-reply/SKILL.md":       true,
		"skillctl show -n payments.prod support-reply --token-file production.token": true,
		"skillctl show -n payments support-reply --token-file production.token":      false,
		"skillctl show -n payments support-reply --token-file author.token":          false,
	} {
		if out, err := g.shell(command).CombinedOutput(); works != (err == nil) {
			t.Errorf("%s: %v\n%s", command, err, out)
		}
	}
}

// The guides for a team must work one after another, on the registry that the first of them leaves.
func TestSetsRecallAndRenameGuides(t *testing.T) {
	t.Parallel()
	server := rt.New(t)
	inClone(openGuide(t, server, "release-with-sets.md")).runToEnd()

	recall := inClone(openGuide(t, server, "recall-a-skill.md"))
	recall.runUpTo("holders")
	recall.runWhenSettled()
	served := servedIn(t, server, "helpdesk")
	served("support-reply@2", false)
	recall.runToEnd()
	served("support-reply@2", true)
	served("release-notes@1", false)

	inClone(openGuide(t, server, "rename-a-skill.md")).runToEnd()
	served = servedIn(t, server, "shop")
	served("support-reply@1", true)
	served("support-reply", false)

	served = servedIn(t, server, "support.prod")
	served("support-reply@2", true)
	served("release-notes", true)
}

// Package console tests the sign-in itself, which needs a browser.
func TestSingleSignOnGuide(t *testing.T) {
	t.Parallel()
	const audience = "https://skills.example.com"
	provider, ci := oidctest.Listen(t), oidctest.Listen(t)
	trusting := func(issuers ...string) *rt.Server {
		server := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) {
			c.OIDC = daemon.OIDCConfig{Issuers: issuers, Audiences: []string{audience}}
		})
		server.Namespace(t, "payments")
		return server
	}
	one, two := trusting(provider.Issuer), trusting(provider.Issuer, ci.Issuer)
	provider.Serve(t, one.URL()+"/ui/oidc/callback")
	ci.Serve(t, two.URL()+"/ui/oidc/callback")
	g := openGuide(t, one, "set-up-single-sign-on.md", "https://login.example.com", provider.Issuer,
		"https://token.actions.githubusercontent.com", ci.Issuer)
	publishes := func(server *rt.Server, token string, want bool) {
		t.Helper()
		_, err := server.Client.PublishSkill(rt.As(t.Context(), token), rt.Inline("payments", "refunds", "Refunds an order.", "Check it."))
		if want != (err == nil) {
			t.Errorf("publishing gives %v", err)
		}
	}

	g.take("registryd")
	g.runNext()
	lead := provider.JobToken(t, audience, time.Hour, map[string]any{"groups": []string{"payments-leads"}})
	publishes(one, lead, true)

	run := func(server *rt.Server, script string) {
		t.Helper()
		g.offstage("SKILLREG_URL=" + server.URL() + " SKILLREG_TOKEN=" + server.AdminToken + "\n" + script)
	}
	run(two, g.take("event_name").script)
	for event, want := range map[string]bool{"push": true, "issue_comment": false} {
		claims := map[string]any{"repository_id": "123456", "ref": "refs/heads/main", "event_name": event}
		publishes(two, ci.JobToken(t, audience, time.Hour, claims), want)
	}

	principal := rt.Call(one.Client.GetCaller(rt.As(t.Context(), lead), &pb.GetCallerRequest{})).OK(t).Principal
	run(one, strings.Replace(g.take("token revoke").script, "oidc:SUBJECT@login.example.com", principal, 1))
	publishes(one, lead, false)
}
