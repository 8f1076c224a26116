package access_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func putProd(t *testing.T, tm *rt.Team, refs ...string) {
	t.Helper()
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{Refs: refs}})).OK(t)
}

func prodToken(maker context.Context, t *testing.T, tm *rt.Team) context.Context {
	t.Helper()
	return rt.As(t.Context(), rt.Call(tm.Client.CreateToken(maker, &pb.CreateTokenRequest{Set: "team.prod"})).OK(t).GetSecret())
}

func TestASetTokenGetsTheMembersThatItsMakerMayRead(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "vault")
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.Publish(t, "vault", "keys", "Keeps keys.", "text")
	tm.Publish(t, "default", "tea", "Makes tea.", "text")
	putProd(t, tm, "notes")
	byAdmin, byMaintainer := prodToken(tm.AsAdmin, t, tm), prodToken(tm.AsMaintainer, t, tm)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{
		Namespace: "team", Includes: &pb.Names{Names: []string{"vault", "default"}},
	})).OK(t)
	putProd(t, tm, "notes", "keys", "tea")
	members := func(ctx context.Context) []string {
		return tm.Listed(ctx, &pb.ListSkillsRequest{Namespace: "team.prod"})
	}
	pin := func(ctx context.Context, namespace, ref string) rt.Result[*pb.LoadSkillResponse] {
		return rt.Call(tm.Client.LoadSkill(ctx, &pb.LoadSkillRequest{Namespace: namespace, Ref: ref}))
	}
	rt.WantList(t, members(byAdmin), "vault/keys", "team/notes", "default/tea")
	rt.WantList(t, members(byMaintainer), "team/notes", "default/tea")
	pin(byAdmin, "vault", "keys@1").OK(t)
	pin(byMaintainer, "default", "tea@1").OK(t)
	pin(byMaintainer, "vault", "keys@1").Fails(t, codes.NotFound, "only what the set team.prod has served")

	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "default", Public: new(false)})).OK(t)
	rt.WantList(t, members(byMaintainer), "team/notes")
	pin(byMaintainer, "default", "tea@1").Fails(t, codes.NotFound, "only what the set team.prod has served")
}

func TestASetTokenReadsNoLaterSetOfThatName(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	putProd(t, tm, "notes")
	old := prodToken(tm.AsMaintainer, t, tm)
	rt.Call(tm.Client.DeleteSet(tm.AsAdmin, &pb.DeleteSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	putProd(t, tm, "notes")
	for _, scope := range []string{"team.prod", "team"} {
		load := &pb.LoadSkillRequest{Namespace: scope, Ref: "notes@1"}
		rt.Call(tm.Client.LoadSkill(old, load)).Fails(t, codes.PermissionDenied, "has been deleted")
	}
	tm.Load(prodToken(tm.AsMaintainer, t, tm), "notes@1").OK(t)

	tokens := rt.Call(tm.Client.ListTokens(tm.AsMaintainer, &pb.ListTokensRequest{Namespace: "team"})).OK(t).GetTokens()
	if tokens[0].GetSet() != "team.prod" || tokens[0].GetSetDeleted() || !tokens[1].GetSetDeleted() {
		t.Errorf("the tokens are listed as %v", tokens[:2])
	}
	events := rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, &pb.ListAuditEventsRequest{Namespace: "team", Action: "token"})).OK(t)
	if got := events.GetEvents()[0].GetDetails(); got["scope"] != "team.prod" {
		t.Errorf("the audit log has %v", got)
	}
}

func TestWhoMakesASetToken(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	putProd(t, tm, "notes")
	create := func(ctx context.Context, req *pb.CreateTokenRequest) rt.Result[*pb.CreateTokenResponse] {
		return rt.Call(tm.Client.CreateToken(ctx, req))
	}
	create(tm.AsPublisher, &pb.CreateTokenRequest{Set: "team.prod"}).Fails(t, codes.PermissionDenied, "maintainer")
	create(tm.AsMaintainer, &pb.CreateTokenRequest{Set: "team.absent"}).Fails(t, codes.NotFound, "absent")
	create(tm.AsMaintainer, &pb.CreateTokenRequest{Set: "team.prod@1"}).Fails(t, codes.InvalidArgument, "with no version")
	create(tm.AsMaintainer, &pb.CreateTokenRequest{Set: "team"}).Fails(t, codes.InvalidArgument, "must name a set")
	create(tm.AsAdmin, &pb.CreateTokenRequest{Set: "team.prod", Admin: true}).Fails(t, codes.InvalidArgument, "cannot also have a role")
}

func TestASetTokenIsToldOfNoOtherRevision(t *testing.T) {
	tm := rt.NewTeam(t)
	served, later := tm.PublishNotes(tm.AsAdmin, "one"), tm.PublishNotes(tm.AsAdmin, "two")
	putProd(t, tm, "notes@1")
	token := prodToken(tm.AsMaintainer, t, tm)
	set := rt.Call(tm.Client.GetSet(token, &pb.GetSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	if set.GetMembers()[0].GetDefaultRevision() != 1 || set.GetRule() != nil {
		t.Errorf("the set is described as %v", set)
	}

	check := &pb.CheckInstallsRequest{}
	for number, published := range map[string]*pb.PublishSkillResponse{"1": served, "2": later} {
		tm.SetStatus(tm.AsMaintainer, number, "quarantined").OK(t)
		check.Skills = []*pb.Install{{Namespace: "team", Name: "notes", Digest: published.GetRevision().GetDigest()}}
		state := rt.Call(tm.Client.CheckInstalls(token, check)).OK(t).GetSkills()[0]
		if member := number == "1"; (state.GetRecalled() != "") != member || state.GetUnknown() == member {
			t.Errorf("revision %s is reported as %v", number, state)
		}
	}
	tm.Load(token, "notes@1").Fails(t, codes.FailedPrecondition, "quarantined")
}

func TestASetTokensPinsOutlastARename(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "vault")
	served := tm.PublishNotes(tm.AsAdmin, "one").GetRevision().GetDigest()
	putProd(t, tm, "notes")
	token := prodToken(tm.AsMaintainer, t, tm)
	tm.PublishNotes(tm.AsAdmin, "two")
	for _, rename := range [][2]string{{"notes", "minutes"}, {"minutes", "vault/minutes"}} {
		rt.Call(tm.Client.RenameSkill(tm.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: rename[0], NewName: rename[1]})).OK(t)
		for _, scope := range []string{"team", "team.prod"} {
			loaded := rt.Call(tm.Client.LoadSkill(token, &pb.LoadSkillRequest{Namespace: scope, Ref: "notes@1"})).OK(t)
			if loaded.GetRevision().GetDigest() != served || strings.Contains(loaded.String(), "vault") {
				t.Errorf("after the rename to %s, %s serves %v", rename[1], scope, loaded)
			}
		}
		rt.Call(tm.Client.ReportUse(token, &pb.ReportUseRequest{Namespace: "team", Name: "notes", Revision: 1})).OK(t)
		for _, ref := range []string{"notes@2", "minutes@2", "minutes@3"} {
			tm.Load(token, ref).Fails(t, codes.NotFound, "only what the set team.prod has served")
		}
	}
}

func TestASetTokenGetsNothingOfAChangeThatWaits(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	putProd(t, tm, "notes")
	rt.Call(tm.Client.ProtectSet(tm.AsMaintainer, &pb.ProtectSetRequest{Namespace: "team", Name: "prod"})).OK(t)
	token, proposed := prodToken(tm.AsMaintainer, t, tm), tm.PublishNotes(tm.AsAdmin, "two").GetRevision().GetDigest()
	rt.Call(tm.Client.PutSet(tm.AsPublisher, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	tm.Load(token, "notes@2").Fails(t, codes.NotFound, "only what the set team.prod has served")
	for ctx, sees := range map[context.Context]bool{tm.AsMaintainer: true, token: false} {
		set := rt.Call(tm.Client.GetSet(ctx, &pb.GetSetRequest{Namespace: "team", Name: "prod"})).OK(t)
		if strings.Contains(set.String(), proposed) != sees {
			t.Errorf("the set is described as %v", set)
		}
	}
}
