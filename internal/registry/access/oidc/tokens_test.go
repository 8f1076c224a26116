package oidc_test

import (
	"context"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/migrations"
)

func bindRole(t *testing.T, s *rt.Server, namespace, role, claim, value string) (unbind func()) {
	request := &pb.CreateRoleBindingRequest{Namespace: namespace, Role: role, Claims: map[string]string{claim: value}}
	binding := rt.Call(s.Client.CreateRoleBinding(s.Admin(t), request)).OK(t)
	return func() {
		rt.Call(s.Client.DeleteRoleBinding(s.Admin(t), &pb.DeleteRoleBindingRequest{Id: binding.GetId()})).OK(t)
	}
}

func postForm(t *testing.T, s *rt.Server, path, token, form string) rt.Reply {
	page := s.HTTP(t, "GET", "/ui/signin", "", "")
	cookie, _, _ := strings.Cut(page.Header.Get("Set-Cookie"), ";")
	csrf := regexp.MustCompile(`name="csrf" value="([^"]*)"`).FindStringSubmatch(page.Body)[1]
	return s.HTTP(t, "POST", path, token, form+"&csrf="+csrf, "Content-Type", "application/x-www-form-urlencoded", "Cookie", cookie)
}

// logIn does what skillctl login does, and approves it in the console as the given caller.
func logIn(ctx context.Context, t *testing.T, s *rt.Server) context.Context {
	t.Helper()
	login := rt.Call(s.Client.StartLogin(t.Context(), &pb.StartLoginRequest{Device: "laptop"})).OK(t)
	sent, _ := metadata.FromOutgoingContext(ctx)
	token := strings.TrimPrefix(sent.Get("authorization")[0], "Bearer ")
	reply := postForm(t, s, "/ui/device", token, "decision=approve&code="+login.GetCode())
	if reply.Status != http.StatusSeeOther {
		t.Fatalf("approving the login gave %d %.100s", reply.Status, reply.Body)
	}
	rt.Call(s.Client.CheckLogin(t.Context(), &pb.CheckLoginRequest{Secret: login.GetSecret()})).OK(t)
	return rt.As(t.Context(), login.GetSecret())
}

func makeToken(ctx context.Context, t *testing.T, s *rt.Server, request *pb.CreateTokenRequest) context.Context {
	t.Helper()
	return rt.As(t.Context(), rt.Call(s.Client.CreateToken(ctx, request)).OK(t).GetSecret())
}

func grant(namespace, role string) *pb.CreateTokenRequest {
	return &pb.CreateTokenRequest{Grants: []*pb.Grant{{Namespace: namespace, Role: role}}}
}

func describeRoles(admin bool, grants []*pb.Grant) string {
	var roles []string
	if admin {
		roles = append(roles, "admin")
	}
	for _, g := range grants {
		roles = append(roles, g.GetNamespace()+"="+g.GetRole())
	}
	return strings.Join(roles, " ")
}

func rolesOn(t *testing.T, s *rt.Server, callers ...context.Context) (roles []string) {
	t.Helper()
	for _, ctx := range callers {
		who := rt.Call(s.Client.GetCaller(ctx, &pb.GetCallerRequest{})).OK(t)
		roles = append(roles, describeRoles(who.GetAdmin(), who.GetGrants()))
	}
	return roles
}

func TestTokensHaveOnlyTheRolesThatBindingsStillGive(t *testing.T) {
	s, as := withProvider(t)
	s.Namespace(t, "team")
	s.Publish(t, "team", "notes", "Takes notes.", "text")
	unbind := bindRole(t, s, "team", "maintainer", "groups", "leads")
	person := as(claims{"groups": []string{"leads"}, "staff_id": 1234567890123, "name": "The\x00Lead"})
	login := logIn(person, t, s)
	child := makeToken(login, t, s, grant("team", "maintainer"))
	all := []context.Context{
		login, child, logIn(login, t, s),
		makeToken(person, t, s, grant("team", "publisher")), makeToken(child, t, s, grant("team", "reader")),
	}
	replica := s.Replica(t)
	rt.WantList(t, rolesOn(t, replica, all...), "team=maintainer", "team=maintainer", "team=maintainer", "team=publisher", "team=reader")

	// A binding that is newer than the tokens counts, but raises none above what it was made with.
	unbindLower := bindRole(t, s, "team", "proposer", "staff_id", "1234567890123")
	unbind()
	rt.WantList(t, rolesOn(t, replica, all...), "team=proposer", "team=proposer", "team=proposer", "team=proposer", "team=reader")

	unbindLower()
	for _, ctx := range all {
		rt.Call(replica.Client.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: "team", Ref: "notes"})).Fails(t, codes.NotFound, "team")
		rt.Call(replica.Client.PublishSkill(ctx, rt.Notes("more"))).Fails(t, codes.NotFound, "team")
		rt.Call(replica.Client.CreateToken(ctx, grant("team", "reader"))).Fails(t, codes.NotFound, "team")
	}
	for _, token := range rt.Call(s.Client.ListTokens(s.Admin(t), &pb.ListTokensRequest{Namespace: "team"})).OK(t).GetTokens() {
		if len(token.GetGrants()) > 0 {
			t.Errorf("a token is listed with roles that it lacks: %v", token)
		}
	}
}

func TestAnAdminsTokensEndWithTheBinding(t *testing.T) {
	s, as := withProvider(t)
	s.Namespace(t, "team")
	unbind := bindRole(t, s, "", "admin", "groups", "root")
	bindRole(t, s, "team", "reader", "groups", "root")
	login := logIn(as(claims{"groups": "root"}), t, s)
	all := []context.Context{
		login, makeToken(login, t, s, &pb.CreateTokenRequest{Admin: true}), makeToken(login, t, s, grant("default", "publisher")),
		makeToken(login, t, s, &pb.CreateTokenRequest{Principal: "ci", Grants: grant("team", "publisher").Grants}),
	}
	rt.WantList(t, rolesOn(t, s, all...), "admin team=reader", "admin", "default=publisher", "team=publisher")
	unbind()
	rt.WantList(t, rolesOn(t, s, all...), "team=reader", "team=reader", "", "team=publisher")

	// The first admin token is the only one that is left.
	if page := postForm(t, s, "/ui/tokens/admin/revoke", s.AdminToken, "").Body; !strings.Contains(page, "admin token will be left") {
		t.Errorf("no warning of the last admin token in %.300s", page)
	}
}

func TestATokenWithoutABindingCountsAsAnonymous(t *testing.T) {
	s, as := withProvider(t)
	unbind := bindRole(t, s, "default", "reader", "groups", "staff")
	login := logIn(as(claims{"groups": "staff"}), t, s)
	elsewhere := func(option rt.Option) *rt.Server {
		return rt.New(t, func(c *daemon.Config) { *c = s.Config; c.Listen, c.GRPCListen = "127.0.0.1:0", "127.0.0.1:0" }, option)
	}
	rt.WantList(t, rolesOn(t, elsewhere(func(c *daemon.Config) { c.OIDC = daemon.OIDCConfig{} }), login), "")

	closed := elsewhere(func(c *daemon.Config) { c.AllowAnonymous = new(false) })
	list := &pb.ListSkillsRequest{Namespace: "default"}
	rt.Call(closed.Client.ListSkills(login, list)).OK(t)
	unbind()
	rt.Call(closed.Client.ListSkills(login, list)).Fails(t, codes.NotFound, "default")
}

func TestALoginsQueuedPublishNeedsItsBindingStill(t *testing.T) {
	s, as := withProvider(t)
	unbind := bindRole(t, s, "default", "publisher", "groups", "leads")
	login := logIn(as(claims{"groups": "leads"}), t, s)
	release := s.Hold(t, `LOCK TABLE blobs`)
	result := make(chan rt.Result[*pb.PublishSkillResponse])
	go func() {
		result <- rt.Call(s.Client.PublishSkill(login, rt.Inline("default", "notes", "Takes notes.", "text")))
	}()
	s.AwaitBlocked(t, 1)
	unbind()
	release()
	(<-result).Fails(t, codes.PermissionDenied, "needs the role proposer")
}

func TestTokensThatWereStoredWithoutClaims(t *testing.T) {
	s, as := withProvider(t)
	unbind := map[string]func(){}
	for _, namespace := range []string{"early", "late", "never"} {
		s.Namespace(t, namespace)
		bindRole(t, s, namespace, "maintainer", "groups", "gone before the login")()
		unbind[namespace] = bindRole(t, s, namespace, "maintainer", "groups", "leads")
	}
	unbindAdmin := bindRole(t, s, "", "admin", "groups", "root")
	s.Namespace(t, "other")
	unbindOther := bindRole(t, s, "other", "reader", "groups", "others")
	login := logIn(as(claims{"groups": "leads"}), t, s)
	child := makeToken(login, t, s, grant("late", "reader"))
	root := logIn(as(claims{"groups": "root"}), t, s)
	named := grant("late", "reader")
	named.Principal = rt.Call(s.Client.GetCaller(login, &pb.GetCallerRequest{})).OK(t).GetPrincipal()
	given := makeToken(s.Admin(t), t, s, named)
	unbind["early"]()

	// Put the table back as the last release had it, and migrate it again.
	step := rt.Call(fs.Glob(migrations.Files, "*_token_basis.sql")).OK(t)[0]
	conn := rt.Call(pgx.Connect(t.Context(), s.Config.DatabaseURL)).OK(t)
	defer conn.Close(t.Context())
	rt.Call(conn.Exec(t.Context(), "ALTER TABLE tokens DROP basis;\n"+string(rt.Call(migrations.Files.ReadFile(step)).OK(t)))).OK(t)
	s = s.Replica(t)

	newer := makeToken(login, t, s, grant("late", "publisher"))
	unbindOther()
	all := []context.Context{login, child, newer, root, given}
	rt.WantList(t, rolesOn(t, s, all...), "late=maintainer never=maintainer", "late=reader", "late=publisher", "admin", "late=reader")
	unbind["late"]()
	rt.WantList(t, rolesOn(t, s, all...), "never=maintainer", "", "", "admin", "late=reader")
	unbindAdmin()
	rt.WantList(t, rolesOn(t, s, root, given), "", "late=reader")
}

func TestASetTokenLosesWhatItsMakerDoes(t *testing.T) {
	s, as := withProvider(t)
	s.Namespace(t, "vault")
	rt.Call(s.Client.CreateNamespace(s.Admin(t), &pb.CreateNamespaceRequest{Name: "team", Includes: []string{"vault"}})).OK(t)
	s.Publish(t, "team", "notes", "Takes notes.", "text")
	s.Publish(t, "vault", "keys", "Keeps keys.", "text")
	rt.Call(s.Client.PutSet(s.Admin(t), &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	leaveTeam, leaveVault := bindRole(t, s, "team", "maintainer", "groups", "leads"), bindRole(t, s, "vault", "reader", "groups", "leads")
	token := makeToken(as(claims{"groups": []string{"leads"}}), t, s, &pb.CreateTokenRequest{Set: "team.prod"})
	load := func(scope, ref string) rt.Result[*pb.LoadSkillResponse] {
		return rt.Call(s.Client.LoadSkill(token, &pb.LoadSkillRequest{Namespace: scope, Ref: ref}))
	}
	load("team.prod", "keys").OK(t)
	leaveVault()
	load("team.prod", "keys").Fails(t, codes.NotFound, "keys")
	load("vault", "keys@1").Fails(t, codes.NotFound, "keys@1")
	load("team.prod", "notes").OK(t)
	leaveTeam()
	load("team.prod", "notes").Fails(t, codes.PermissionDenied, "may no longer read")
	load("team", "notes@1").Fails(t, codes.PermissionDenied, "may no longer read")
}

func TestRevokingAPrincipalEndsItsOIDCSessions(t *testing.T) {
	s, as := withProvider(t)
	s.Namespace(t, "team")
	bindRole(t, s, "team", "reader", "groups", "staff")
	ann := claims{"groups": []string{"staff"}, "name": "Ann Lee", "email": "ann@example.com"}
	session, replica := as(ann), s.Replica(t)
	laptop, desk := logIn(session, t, s), logIn(session, t, s)
	whoIs := func(ctx context.Context) rt.Result[*pb.Caller] {
		return rt.Call(replica.Client.GetCaller(ctx, &pb.GetCallerRequest{}))
	}
	revoke := func(ctx context.Context, principal string) rt.Result[*pb.RevokePrincipalResponse] {
		return rt.Call(s.Client.RevokePrincipal(ctx, &pb.RevokePrincipalRequest{Principal: principal}))
	}
	principal := whoIs(session).OK(t).GetPrincipal()
	for _, own := range []context.Context{session, laptop} {
		if tokens := rt.Call(s.Client.ListTokens(own, &pb.ListTokensRequest{})).OK(t).GetTokens(); len(tokens) != 2 {
			t.Errorf("she sees %v, want her two logins", tokens)
		}
	}
	revoke(s.Admin(t), "Ann@example.com").Fails(t, codes.NotFound, `"`+principal+`" ("Ann Lee <ann@example.com>")`)

	if l := revoke(rt.As(t.Context(), s.Token(t, "lead", "team", "maintainer")), principal).OK(t); l.GetSignedOut() {
		t.Errorf("a maintainer's revocation gave %v", l)
	}
	whoIs(desk).Fails(t, codes.Unauthenticated, "revoked")
	whoIs(session).OK(t)

	for _, by := range []func() context.Context{func() context.Context { return s.Admin(t) }, func() context.Context { return session }} {
		if l := revoke(by(), principal).OK(t); !l.GetSignedOut() || !rt.Warned(l.GetWarnings(), "provider") {
			t.Errorf("the revocation gave %v", l)
		}
		whoIs(session).Fails(t, codes.Unauthenticated, "before its principal was revoked")
		rt.Eventually(t, "a token that the provider issues later to work", func() bool {
			session = as(ann)
			_, err := replica.Client.GetCaller(session, &pb.GetCallerRequest{})
			return err == nil
		})
	}
}
