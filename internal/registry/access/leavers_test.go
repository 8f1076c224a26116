package access_test

import (
	"context"
	"net/url"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// logIn does what skillctl login does, and approves it in a console that is signed in with a token.
func logIn(t *testing.T, tm *rt.Team, token, device string) context.Context {
	t.Helper()
	login := rt.Call(tm.Client.StartLogin(t.Context(), &pb.StartLoginRequest{Device: device})).OK(t)
	consoletest.SignedIn(t, tm.Server, token).Post("/ui/device", "code", login.GetCode(), "decision", "approve").Is(200)
	rt.Call(tm.Client.CheckLogin(t.Context(), &pb.CheckLoginRequest{Secret: login.GetSecret()})).OK(t)
	return rt.As(t.Context(), login.GetSecret())
}

func whoIs(ctx context.Context, s *rt.Server) rt.Result[*pb.Caller] {
	return rt.Call(s.Client.GetCaller(ctx, &pb.GetCallerRequest{}))
}

func revoke(ctx context.Context, tm *rt.Team, principal string) rt.Result[*pb.RevokePrincipalResponse] {
	return rt.Call(tm.Client.RevokePrincipal(ctx, &pb.RevokePrincipalRequest{Principal: principal}))
}

func survivors(l *pb.RevokePrincipalResponse) (names []string) {
	for _, in := range l.GetIntegrations() {
		names = append(names, in.GetKind()+" "+in.GetNamespace()+"/"+in.GetName())
	}
	for _, t := range l.GetMadeTokens() {
		names = append(names, "token of "+t.GetPrincipal())
	}
	return names
}

func TestRevokingAPrincipal(t *testing.T) {
	to := rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(to.URL))
	replica := tm.Replica(t)
	create := func(ctx context.Context, req *pb.CreateTokenRequest) string {
		return rt.Call(tm.Client.CreateToken(ctx, req)).OK(t).GetSecret()
	}
	reader := []*pb.Grant{{Namespace: "team", Role: "reader"}}
	secret := create(tm.AsAdmin, &pb.CreateTokenRequest{Principal: "ann", Admin: true})
	ann, session := rt.As(t.Context(), secret), consoletest.SignedIn(t, tm.Server, secret)
	hers := []context.Context{
		ann, logIn(t, tm, secret, "laptop"), rt.As(t.Context(), create(ann, &pb.CreateTokenRequest{Grants: reader})),
		rt.As(t.Context(), tm.Token(t, "ann", "default", skill.Reader)),
	}
	job := rt.As(t.Context(), create(ann, &pb.CreateTokenRequest{Principal: "job", Grants: reader}))
	hook := rt.Call(tm.Client.CreateWebhook(ann, &pb.CreateWebhookRequest{Namespace: "team", Url: to.URL + "/secret"})).OK(t).GetId()
	rt.Call(tm.Client.CreateWebhook(tm.AsAdmin, &pb.CreateWebhookRequest{Namespace: "team", Url: to.URL})).OK(t)
	addSource := func(ctx context.Context, name string) {
		rt.Call(tm.Client.CreateSource(ctx, &pb.CreateSourceRequest{Namespace: "team", Name: name, Url: to.URL + "/" + name})).OK(t)
	}
	addSource(ann, "added")
	addSource(tm.AsAdmin, "changed")
	rt.Call(tm.Client.UpdateSource(ann, &pb.UpdateSourceRequest{Namespace: "team", Name: "changed", Ref: new("next")})).OK(t)
	addSource(ann, "remade")
	rt.Call(tm.Client.DeleteSource(tm.AsAdmin, &pb.DeleteSourceRequest{Namespace: "team", Name: "remade"})).OK(t)
	addSource(tm.AsAdmin, "remade")
	outlive := []string{"source team/added", "source team/changed", "webhook team/" + hook, "token of job"}

	preview := rt.Call(tm.Client.RevokePrincipal(tm.AsAdmin, &pb.RevokePrincipalRequest{Principal: "ann", ValidateOnly: true})).OK(t)
	for _, ctx := range hers {
		whoIs(ctx, replica).OK(t)
	}
	done := revoke(tm.AsAdmin, tm, "ann").OK(t)
	for _, l := range []*pb.RevokePrincipalResponse{preview, done} {
		rt.WantList(t, survivors(l), outlive...)
		if host := rt.Call(url.Parse(to.URL)).OK(t).Host; l.GetRevokedCount() != 4 || len(l.GetWarnings()) > 0 ||
			l.GetIntegrations()[0].GetHost() != host || (l.GetRevoked()[0].GetRevokeTime() != nil) != (l == done) {
			t.Errorf("the reply is %v", l)
		}
	}
	for _, ctx := range hers {
		whoIs(ctx, replica).Fails(t, codes.Unauthenticated, "revoked")
	}
	session.Get("/ui/tokens").Is(401, "session has ended")
	whoIs(job, replica).OK(t)
	logged := rt.Call(tm.Client.ListAuditEvents(tm.AsAdmin, &pb.ListAuditEventsRequest{Namespace: "-", Action: "token.revoke"})).OK(t)
	if len(logged.GetEvents()) != 4 {
		t.Errorf("the audit log has %v", logged)
	}

	// The audit log still knows her when her tokens have been erased.
	tm.Exec(`DELETE FROM tokens WHERE principal = 'ann'`)
	rt.WantList(t, survivors(revoke(tm.AsAdmin, tm, "ann").OK(t)), outlive...)
	revoke(tm.AsAdmin, tm, "ANN").Fails(t, codes.NotFound, `these match: "ann"`)
	revoke(tm.AsAdmin, tm, "nobody").Fails(t, codes.NotFound, "try part of their name")
	revoke(tm.AsAdmin, tm, "").Fails(t, codes.InvalidArgument, "principal")
	revoke(tm.AsAdmin, tm, "a\x00").Fails(t, codes.InvalidArgument, "principal")
	last := rt.Call(tm.Client.RevokePrincipal(tm.AsAdmin, &pb.RevokePrincipalRequest{Principal: "admin", ValidateOnly: true})).OK(t)
	if !rt.Warned(last.GetWarnings(), "last-admin") || !rt.Warned(last.GetWarnings(), "own") {
		t.Errorf("revoking the last admin warns %v", last.GetWarnings())
	}
}

func TestAMaintainerRevokesOnlyWithinTheirNamespaces(t *testing.T) {
	to := rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(to.URL))
	tm.Namespace(t, "other")
	tm.Token(t, "stranger", "other", skill.Reader)
	here := rt.As(t.Context(), tm.Token(t, "ann", "team", skill.Reader))
	both := rt.As(t.Context(), rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{
		Principal: "ann", Grants: []*pb.Grant{{Namespace: "team", Role: "reader"}, {Namespace: "other", Role: "maintainer"}},
	})).OK(t).GetSecret())
	rt.Call(tm.Client.CreateWebhook(both, &pb.CreateWebhookRequest{Namespace: "other", Url: to.URL})).OK(t)

	revoke(tm.AsPublisher, tm, "ann").Fails(t, codes.PermissionDenied, "maintainer")
	for _, unknown := range []string{"stranger", "strange"} {
		revoke(tm.AsMaintainer, tm, unknown).Fails(t, codes.NotFound, "try part of their name")
	}
	l := revoke(tm.AsMaintainer, tm, "ann").OK(t)
	if l.GetRevokedCount() != 1 || len(survivors(l)) > 0 || l.GetWarnings()[0].GetMessage() !=
		"an admin must revoke the rest: tokens that also have roles elsewhere still work in your namespaces (1)" {
		t.Errorf("the reply is %v", l)
	}
	whoIs(here, tm.Server).Fails(t, codes.Unauthenticated, "revoked")
	whoIs(both, tm.Server).OK(t)
}

func TestPeopleSeeAndRevokeTheirOwnLogins(t *testing.T) {
	tm := rt.NewTeam(t)
	listed := func(ctx context.Context) (devices []string) {
		for _, token := range rt.Call(tm.Client.ListTokens(ctx, &pb.ListTokensRequest{})).OK(t).GetTokens() {
			if token.GetLogin() {
				devices = append(devices, token.GetDescription()[len("skillctl login on "):])
			}
		}
		return devices
	}
	revokeLogin := func(by, login context.Context) rt.Result[*pb.Token] {
		return rt.Call(tm.Client.RevokeToken(by, &pb.RevokeTokenRequest{Id: whoIs(login, tm.Server).OK(t).GetLoginTokenId()}))
	}
	ann := tm.Token(t, "ann", "team", skill.Reader)
	laptop, lost, desk := logIn(t, tm, ann, "laptop"), logIn(t, tm, ann, "lost"), logIn(t, tm, ann, "desk")
	rt.WantList(t, listed(laptop), "desk", "lost", "laptop")
	rt.WantList(t, listed(tm.AsReader))
	revokeLogin(tm.AsReader, lost).Fails(t, codes.NotFound, "no token")
	revokeLogin(laptop, lost).OK(t)
	whoIs(lost, tm.Server).Fails(t, codes.Unauthenticated, "revoked")

	console := consoletest.SignedIn(t, tm.Server, ann)
	console.Get("/ui/tokens").Is(200, "skillctl login on desk").Lacks("Someone has left")
	console.Post("/ui/tokens/"+whoIs(desk, tm.Server).OK(t).GetLoginTokenId()+"/revoke").Is(200, "The access token is revoked")
	whoIs(desk, tm.Server).Fails(t, codes.Unauthenticated, "revoked")

	// An agent's token has its maker's principal, and no hold on their logins, even through a login of its own.
	bob := tm.Token(t, "bob", "team", skill.Maintainer)
	his := logIn(t, tm, bob, "his")
	agent := rt.Call(tm.Client.CreateToken(rt.As(t.Context(), bob), &pb.CreateTokenRequest{
		Grants: []*pb.Grant{{Namespace: "team", Role: "reader"}},
	})).OK(t).GetSecret()
	for _, ctx := range []context.Context{logIn(t, tm, agent, "agent"), rt.As(t.Context(), agent)} {
		rt.WantList(t, listed(ctx), "agent")
		revokeLogin(ctx, his).Fails(t, codes.NotFound, "no token")
		revoke(ctx, tm, "bob").OK(t)
	}
	whoIs(his, tm.Server).OK(t)
}
