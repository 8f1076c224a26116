package oidc_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const audience = "https://skills.example"

func TestProviderTokens(t *testing.T) {
	trusted, other, down := oidctest.Listen(t), oidctest.Listen(t), oidctest.Listen(t)
	for _, p := range []*oidctest.Provider{trusted, other, down} {
		p.Serve(t, "http://127.0.0.1/callback")
	}
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{Issuers: []string{trusted.Issuer, down.Issuer}, Audiences: []string{audience}}
		c.AllowAnonymous = new(false)
	})
	s.Namespace(t, "payments")
	bind := func(namespace, role string, claims map[string]string) *pb.RoleBinding {
		return rt.Call(s.Client.CreateRoleBinding(s.Admin(t), &pb.CreateRoleBindingRequest{
			Namespace: namespace, Role: role, Issuer: trusted.Issuer, Claims: claims,
		})).OK(t)
	}
	fromMain := bind("payments", "publisher", map[string]string{"repository_id": "123456789012", "ref": "refs/heads/main"})
	bind("payments", "maintainer", map[string]string{"groups": "payments-leads"})
	bind("", "admin", map[string]string{"email": "ops@example.com"})
	mainClaims := map[string]any{"repository_id": 123456789012, "ref": "refs/heads/main"}
	var used []string
	publish := func(token string) rt.Result[*pb.PublishSkillResponse] {
		used = append(used, token)
		return rt.Call(s.Client.PublishSkill(rt.As(t.Context(), token), rt.Inline("payments", "refunds", "Issues refunds.",
			"Check the order.")))
	}
	job := trusted.JobToken(t, audience, time.Hour, mainClaims)

	t.Run("a job publishes with no stored key", func(t *testing.T) {
		want := "oidc:" + oidctest.ClientID + "@" + strings.TrimPrefix(trusted.Issuer, "http://")
		if got := publish(job).OK(t).GetRevision().GetAuthor(); got != want {
			t.Errorf("the author is %q, want %q", got, want)
		}
	})
	t.Run("every claim of a binding must match", func(t *testing.T) {
		branch := trusted.JobToken(t, audience, time.Hour, map[string]any{"repository_id": 123456789012, "ref": "refs/heads/topic"})
		publish(branch).Fails(t, codes.NotFound, "does not exist")
		// With no role it is as good as anonymous, which this daemon refuses.
		rt.Call(s.Client.ListSkills(rt.As(t.Context(), branch), &pb.ListSkillsRequest{Namespace: "default"})).
			Fails(t, codes.NotFound, "default")
	})
	t.Run("a list claim matches by member, and its tokens expire", func(t *testing.T) {
		lead := rt.As(t.Context(), trusted.JobToken(t, audience, time.Hour, map[string]any{"groups": []string{"staff", "payments-leads"}}))
		made := rt.Call(s.Client.CreateToken(lead, &pb.CreateTokenRequest{
			Grants: []*pb.Grant{{Namespace: "payments", Role: "reader"}},
		})).OK(t)
		if token := made.GetToken(); !strings.HasPrefix(token.GetPrincipal(), "oidc:") || token.GetExpireTime() == nil {
			t.Errorf("got %v, want an expiring token of the same principal", token)
		}
	})
	t.Run("an unverified address earns nothing", func(t *testing.T) {
		for _, verified := range []bool{true, false} {
			token := trusted.JobToken(t, audience, time.Hour, map[string]any{"email": "ops@example.com", "email_verified": verified})
			if got := rt.Call(s.Client.GetCaller(rt.As(t.Context(), token), &pb.GetCallerRequest{})).OK(t).GetAdmin(); got != verified {
				t.Errorf("with email_verified %t, admin is %t", verified, got)
			}
		}
	})
	t.Run("refusals name their cause", func(t *testing.T) {
		publish(trusted.JobToken(t, "https://elsewhere.example", time.Hour, mainClaims)).Fails(t, codes.Unauthenticated, "another audience")
		publish(other.JobToken(t, audience, time.Hour, mainClaims)).Fails(t, codes.Unauthenticated, "issuer")

		parts := strings.Split(job, ".")
		payload := rt.Call(base64.RawURLEncoding.DecodeString(parts[1])).OK(t)
		altered := base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(payload), "{", `{"groups":"payments-leads",`, 1)))
		publish(parts[0]+"."+altered+"."+parts[2]).Fails(t, codes.Unauthenticated, "signature")
		publish(base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))+"."+parts[1]+".").
			Fails(t, codes.Unauthenticated, "signature")

		brief := trusted.JobToken(t, audience, time.Second, mainClaims)
		rt.Eventually(t, "the token to expire", func() bool {
			_, err := s.Client.GetCaller(rt.As(t.Context(), brief), &pb.GetCallerRequest{})
			return err != nil
		})
		publish(brief).Fails(t, codes.Unauthenticated, "expired")
	})
	t.Run("a provider that is down is an outage, not a bad token", func(t *testing.T) {
		token := down.JobToken(t, audience, time.Hour, mainClaims)
		down.Stop()
		publish(token).Fails(t, codes.Unavailable, "provider")
	})
	t.Run("deleting the binding takes the role away", func(t *testing.T) {
		rt.Call(s.Client.DeleteRoleBinding(s.Admin(t), &pb.DeleteRoleBindingRequest{Id: fromMain.GetId()})).OK(t)
		publish(job).Fails(t, codes.NotFound, "does not exist")
	})
	for _, token := range used {
		if strings.Contains(s.Log(), strings.Split(token, ".")[1]) {
			t.Error("the log holds a token")
		}
	}
}
