package oidc_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type claims = map[string]any

// withProvider returns a daemon, and a way to call it with a token that has claims.
func withProvider(t *testing.T, principalClaims ...string) (*rt.Server, func(claims) context.Context) {
	t.Parallel()
	provider := oidctest.Listen(t)
	provider.Serve(t, "http://127.0.0.1/callback")
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{Issuers: []string{provider.Issuer}, Audiences: []string{audience}, PrincipalClaims: principalClaims}
	})
	return s, func(c claims) context.Context {
		return rt.As(t.Context(), provider.JobToken(t, audience, time.Hour, c))
	}
}

func bind(t *testing.T, s *rt.Server, claim, value string) *pb.RoleBinding {
	request := &pb.CreateRoleBindingRequest{Namespace: "default", Role: "maintainer", Claims: map[string]string{claim: value}}
	return rt.Call(s.Client.CreateRoleBinding(s.Admin(t), request)).OK(t)
}

func TestWhichClaimsMatch(t *testing.T) {
	s, as := withProvider(t)
	bind(t, s, "email", "lead@example.com")
	bind(t, s, "realm_access.roles", "leads")
	bind(t, s, "kubernetes.io.serviceaccount.name", "deployer")
	bind(t, s, "https://example.com/team", "payments")
	for _, tt := range []struct {
		claims  claims
		matches bool
	}{
		{claims{"email": "lead@example.com"}, true},
		{claims{"email": "lead@example.com", "xms_edov": true}, true},
		{claims{"email": "lead@example.com", "xms_edov": "1", "email_verified": "true"}, true},
		{claims{"email": "lead@example.com", "xms_edov": false}, false},
		{claims{"email": "lead@example.com", "xms_edov": "0"}, false},
		{claims{"email": "lead@example.com", "email_verified": "False"}, false},
		{claims{"realm_access": claims{"roles": []string{"staff", "leads"}}}, true},
		{claims{"realm_access": claims{"roles": []string{"staff"}}, "roles": "leads"}, false},
		{claims{"realm_access": "leads"}, false},
		{claims{"kubernetes.io": claims{"serviceaccount": claims{"name": "deployer"}}}, true},
		{claims{"https://example.com/team": "payments"}, true},
	} {
		if got := rt.Call(s.Client.GetCaller(as(tt.claims), &pb.GetCallerRequest{})).OK(t).GetGrants(); len(got) > 0 != tt.matches {
			t.Errorf("%v earns %v", tt.claims, got)
		}
	}
}

// Okta puts a person's ID in one claim of its access tokens and another of its ID tokens.
func TestOnePersonIsOnePrincipal(t *testing.T) {
	s, as := withProvider(t, "uid", "person")
	bind(t, s, "groups", "leads")
	accessToken := as(claims{
		"groups": "leads", "uid": "00u1", "person": "lead@example.com", "name": "The\x00Lead", "email": "lead@example.com",
	})
	idToken := as(claims{"groups": "leads", "person": "00u1"})
	another := as(claims{
		"groups": "leads", "person": "00u2", "email": "ceo@example.com", "email_verified": false, "preferred_username": "second",
	})

	// The name goes with a token that the person makes, too.
	made := rt.Call(s.Client.CreateToken(accessToken, &pb.CreateTokenRequest{
		Grants: []*pb.Grant{{Namespace: "default", Role: "proposer"}},
	})).OK(t)
	rt.Call(s.Client.PublishSkill(rt.As(t.Context(), made.GetSecret()), rt.Inline("default", "notes", "Takes notes.", "text"))).OK(t)
	approve := func(ctx context.Context) rt.Result[*pb.Revision] {
		return rt.Call(s.Client.ReviewRevision(ctx, &pb.ReviewRevisionRequest{
			Namespace: "default", Name: "notes", Revision: "1", Decision: "approve",
		}))
	}
	approve(idToken).Fails(t, codes.PermissionDenied, "someone else must review it")
	approve(as(claims{"groups": "leads"})).Fails(t, codes.Unauthenticated, "--oidc-principal-claim")
	approve(another).OK(t)

	var logged []string
	for _, e := range rt.Call(s.Client.ListAuditEvents(s.Admin(t), &pb.ListAuditEventsRequest{
		Namespace: "default", PageSize: 3,
	})).OK(t).GetEvents() {
		id, _, _ := strings.Cut(e.GetPrincipal(), "@")
		logged = append(logged, id+" "+e.GetPrincipalName())
	}
	rt.WantList(t, logged, "oidc:00u2 second", "oidc:00u1 The Lead <lead@example.com>", "oidc:00u1 The Lead <lead@example.com>")
	if page := s.HTTP(t, "GET", "/ui/audit", s.AdminToken, "").Body; !strings.Contains(page, "The Lead &lt;lead@example.com&gt;") {
		t.Error("the console's audit log does not name the person")
	}
}

func TestAQueuedPublishNeedsItsBindingStill(t *testing.T) {
	s, as := withProvider(t)
	binding, job := bind(t, s, "groups", "leads"), as(claims{"groups": "leads"})
	release := s.Hold(t, `LOCK TABLE blobs`)
	result := make(chan rt.Result[*pb.PublishSkillResponse])
	go func() {
		result <- rt.Call(s.Client.PublishSkill(job, rt.Inline("default", "notes", "Takes notes.", "text")))
	}()
	s.AwaitBlocked(t, 1)
	rt.Call(s.Client.DeleteRoleBinding(s.Admin(t), &pb.DeleteRoleBindingRequest{Id: binding.GetId()})).OK(t)
	release()
	(<-result).Fails(t, codes.PermissionDenied, "needs the role proposer")
}
