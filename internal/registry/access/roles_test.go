package access_test

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestACheckerIsNotAReader(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.Publish(t, "default", "open", "A public skill.", "text")
	for _, where := range []string{"team", "-"} {
		checker := rt.As(t.Context(), tm.Token(t, "scanner", where, skill.Checker))
		tm.Load(checker, "notes").Fails(t, codes.PermissionDenied, "skillctl check list")
		rt.WantList(t, tm.Listed(checker, &pb.ListSkillsRequest{Namespace: "-"}), "default/open")
		grants := rt.Call(tm.Client.GetCaller(checker, &pb.GetCallerRequest{})).OK(t).GetGrants()
		if len(grants) != 1 || grants[0].GetNamespace() != where || grants[0].GetRole() != "checker" {
			t.Errorf("a checker of %s is told that it has %v", where, grants)
		}
	}
}

func TestAnAuditorOfAllReadsLaterNamespacesAndTheRegistrysEvents(t *testing.T) {
	tm := rt.NewTeam(t)
	local := rt.As(t.Context(), tm.Token(t, "local", "team", skill.Auditor))
	created := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{
		Principal: "audit", Grants: []*pb.Grant{{Namespace: "-", Role: "auditor"}, {Namespace: "team", Role: "proposer"}},
	})).OK(t)
	auditor := rt.As(t.Context(), created.GetSecret())
	tm.Namespace(t, "later")
	tm.Publish(t, "later", "notes", "Takes notes.", "text")
	rt.WantList(t, tm.Listed(auditor, &pb.ListSkillsRequest{Namespace: "later"}), "later/notes")

	ofRegistry := func(e *pb.AuditEvent) bool { return e.GetNamespace() == "" && e.GetDetails()["role"] == "auditor" }
	isAdmin := func(token *pb.Token) bool { return token.GetAdmin() }
	events, tokens := &pb.ListAuditEventsRequest{Namespace: "-"}, &pb.ListTokensRequest{}
	if !slices.ContainsFunc(rt.Call(tm.Client.ListAuditEvents(auditor, events)).OK(t).GetEvents(), ofRegistry) ||
		!slices.ContainsFunc(rt.Call(tm.Client.ListTokens(auditor, tokens)).OK(t).GetTokens(), isAdmin) {
		t.Error("an auditor of all lacks the registry's own events or tokens")
	}
	if slices.ContainsFunc(rt.Call(tm.Client.ListAuditEvents(local, events)).OK(t).GetEvents(), ofRegistry) ||
		slices.ContainsFunc(rt.Call(tm.Client.ListTokens(local, tokens)).OK(t).GetTokens(), isAdmin) {
		t.Error("an auditor of one namespace has the registry's own events or tokens")
	}
	// The token has a role in the maintainer's namespace, but reaches beyond it.
	revoke := &pb.RevokeTokenRequest{Id: created.GetToken().GetId()}
	rt.Call(tm.Client.RevokeToken(tm.AsMaintainer, revoke)).Fails(t, codes.NotFound, "no token")
}

func TestAnAuditorGetsNoSecretAndNoButton(t *testing.T) {
	const host = "http://127.0.0.1:1"
	tm := rt.NewTeam(t, func(c *daemon.Config) { c.OutboundAllow = []string{host} })
	tm.PublishNotes(tm.AsPublisher, "one")
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	rt.Call(tm.Client.CreateSource(tm.AsAdmin, &pb.CreateSourceRequest{Namespace: "team", Name: "vendor", Url: host + "/skills"})).OK(t)
	hook := &pb.CreateWebhookRequest{Namespace: "team", Url: host + "/hush?key=hush", Events: []string{"token.reset"}}
	rt.Call(tm.Client.CreateWebhook(tm.AsAdmin, hook)).OK(t)

	token := tm.Token(t, "audit", "team", skill.Auditor)
	list := &pb.ListWebhooksRequest{Namespace: "team"}
	rt.WantList(t, []string{
		rt.Call(tm.Client.ListWebhooks(rt.As(t.Context(), token), list)).OK(t).GetWebhooks()[0].GetUrl(),
		rt.Call(tm.Client.ListWebhooks(tm.AsMaintainer, list)).OK(t).GetWebhooks()[0].GetUrl(),
	}, host+"/…", hook.GetUrl())

	visitor := consoletest.SignedIn(t, tm.Server, token)
	visitor.Get("/ui/namespaces/team").Is(200, "Your role here is auditor", "Webhooks", "Audit log").Lacks("Save")
	// It can sign out, and revoke its own token.
	for path, forms := range map[string]int{
		"/ui/namespaces/team/sources": 1, "/ui/namespaces/team/webhooks": 1, "/ui/namespaces/team/sets": 1, "/ui/audit": 1,
		"/ui/namespaces/team/sets/prod": 1, "/ui/skills/team/notes/holders": 1, "/ui/insight": 1, "/ui/tokens?namespace=team": 2,
		"/ui/namespaces/team/signers": 1, "/ui/namespaces/team/rescan": 1, "/ui/namespaces/team/sets/prod/report": 1,
	} {
		page := visitor.Get(path).Is(200).Lacks("hush")
		if got := strings.Count(page.HTML, `method="post"`); got != forms {
			t.Errorf("%s has %d forms that change something, want %d", path, got, forms)
		}
	}
}
