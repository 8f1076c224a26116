package access_test

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestDeletingANamespaceLosesNothingUnasked(t *testing.T) {
	repo := rt.NewRepository(t)
	tm := rt.NewTeam(t, rt.Allow(repo.URL))
	remove := func() rt.Result[*emptypb.Empty] {
		return rt.Call(tm.Client.DeleteNamespace(tm.AsAdmin, &pb.DeleteNamespaceRequest{Namespace: "team"}))
	}
	tm.Publish(t, "default", "basics", "A skill.", "text")
	include(tm, tm.AsAdmin, "team", "default").OK(t)
	for _, name := range []string{"prod", "staging"} {
		rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: name, Rule: &pb.SetRule{All: true}})).OK(t)
	}
	remove().Fails(t, codes.FailedPrecondition, "sets: prod, staging")
	rt.Call(tm.Client.LoadSkill(tm.AsReader, &pb.LoadSkillRequest{Namespace: "team.prod", Ref: "basics"})).OK(t)
	for _, name := range []string{"prod", "staging"} {
		rt.Call(tm.Client.DeleteSet(tm.AsAdmin, &pb.DeleteSetRequest{Namespace: "team", Name: name})).OK(t)
	}

	// The repository is empty, so the source brings no skill.
	rt.Call(tm.Client.CreateSource(tm.AsAdmin, &pb.CreateSourceRequest{Namespace: "team", Name: "upstream", Url: repo.URL})).OK(t)
	remove().Fails(t, codes.FailedPrecondition, "sources: upstream")
	rt.Call(tm.Client.DeleteSource(tm.AsAdmin, &pb.DeleteSourceRequest{Namespace: "team", Name: "upstream"})).OK(t)

	hook := rt.Call(tm.Client.CreateWebhook(tm.AsAdmin, &pb.CreateWebhookRequest{Namespace: "team", Url: repo.URL})).OK(t)
	remove().Fails(t, codes.FailedPrecondition, "webhooks: "+hook.GetId())
	rt.Call(tm.Client.DeleteWebhook(tm.AsAdmin, &pb.DeleteWebhookRequest{Namespace: "team", Id: hook.GetId()})).OK(t)

	// Another namespace gets the default's skills through this one.
	tm.Namespace(t, "shop")
	include(tm, tm.AsAdmin, "shop", "team").OK(t)
	remove().Fails(t, codes.FailedPrecondition, "through it: shop")
	include(tm, tm.AsAdmin, "shop", "team", "default").OK(t)
	remove().OK(t)
}

func TestTheLogNeverSaysThatHiddenIncludesWereCleared(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "secret")
	logged := func() (byAdmin, byMaintainer string) {
		request := &pb.ListAuditEventsRequest{Namespace: "team", Action: "namespace.update"}
		return rt.Call(tm.Client.ListAuditEvents(tm.AsAdmin, request)).OK(t).GetEvents()[0].GetDetails()["includes"],
			rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, request)).OK(t).GetEvents()[0].GetDetails()["includes"]
	}
	wantLogged := func(want ...string) {
		t.Helper()
		byAdmin, byMaintainer := logged()
		rt.WantList(t, []string{byAdmin, byMaintainer}, want...)
	}
	include(tm, tm.AsAdmin, "team", "secret").OK(t)
	wantLogged("secret", "(none that you may read)")
	include(tm, tm.AsMaintainer, "team", "default").OK(t)
	wantLogged("secret default", "default")
	include(tm, tm.AsMaintainer, "team").OK(t)
	wantLogged("secret", "(none that you may read)")
	include(tm, tm.AsAdmin, "team").OK(t)
	wantLogged("", "")
}
