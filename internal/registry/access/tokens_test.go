package access_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestTokensDieWithTheirMaker(t *testing.T) {
	tm := rt.NewTeam(t)
	replica := tm.Replica(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	create := func(ctx context.Context, role string, expires *timestamppb.Timestamp) *pb.CreateTokenResponse {
		return rt.Call(tm.Client.CreateToken(ctx, &pb.CreateTokenRequest{
			Grants: []*pb.Grant{{Namespace: "team", Role: role}}, ExpireTime: expires,
		})).OK(t)
	}
	parent := create(tm.AsMaintainer, "maintainer", timestamppb.New(time.Now().Add(time.Hour)))
	child := create(rt.As(t.Context(), parent.GetSecret()), "reader", nil)
	if c := child.GetToken(); c.GetPrincipal() != "maintainer" ||
		!c.GetExpireTime().AsTime().Equal(parent.GetToken().GetExpireTime().AsTime()) {
		t.Errorf("the child is %v, want its parent's principal and expiry", c)
	}
	if !strings.HasPrefix(child.GetSecret(), "skr_") || tm.Exec(`SELECT FROM tokens t WHERE t::text LIKE '%' || $1 || '%'`,
		child.GetSecret()[4:]) != 0 {
		t.Error("the secret has no prefix, or is stored")
	}

	load := func() rt.Result[*pb.LoadSkillResponse] {
		return rt.Call(replica.Client.LoadSkill(rt.As(t.Context(), child.GetSecret()), &pb.LoadSkillRequest{
			Namespace: "team", Ref: "notes",
		}))
	}
	load().OK(t)
	rt.Call(tm.Client.RevokeToken(tm.AsMaintainer, &pb.RevokeTokenRequest{Id: parent.GetToken().GetId()})).OK(t)
	load().Fails(t, codes.Unauthenticated, "revoked")
	tm.Load(tm.AsMaintainer, "notes").OK(t)
}

func TestMaintainersManageOnlyTheirOwnNamespacesTokens(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "other")
	both := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{
		Principal: "both", Grants: []*pb.Grant{{Namespace: "team", Role: "reader"}, {Namespace: "other", Role: "reader"}},
	})).OK(t).GetToken()
	principals := func(ctx context.Context) (names []string) {
		req := &pb.ListTokensRequest{PageSize: 2}
		for {
			page := rt.Call(tm.Client.ListTokens(ctx, req)).OK(t)
			for _, token := range page.GetTokens() {
				names = append(names, token.GetPrincipal())
			}
			if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
				return names
			}
		}
	}
	rt.WantList(t, principals(tm.AsAdmin), "both", "maintainer", "publisher", "proposer", "reader", "admin")
	rt.WantList(t, principals(tm.AsMaintainer), "maintainer", "publisher", "proposer", "reader")
	rt.WantList(t, principals(tm.AsReader), "reader")
	for _, id := range []string{both.GetId(), "admin", "absent"} {
		rt.Call(tm.Client.RevokeToken(tm.AsMaintainer, &pb.RevokeTokenRequest{Id: id})).Fails(t, codes.NotFound, "no token")
	}
	rt.Call(tm.Client.CreateToken(tm.AsMaintainer, &pb.CreateTokenRequest{Admin: true})).Fails(t, codes.PermissionDenied, "admin")
	rt.Call(tm.Client.CreateToken(tm.AsMaintainer, &pb.CreateTokenRequest{Grants: []*pb.Grant{{Namespace: "team", Role: "admin"}}})).
		Fails(t, codes.InvalidArgument, "not one of")
}

func TestAuditLog(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	between := timestamppb.Now()
	tm.PublishNotes(tm.AsProposer, "two")
	tm.Review(tm.AsMaintainer, "2", "approve").OK(t)
	tm.SetStatus(tm.AsPublisher, "2", "yanked").OK(t)
	tm.SetStatus(tm.AsPublisher, "9", "yanked").Fails(t, codes.NotFound, "no revision")
	tm.Publish(t, "default", "elsewhere", "A skill.", "text")

	events := func(req *pb.ListAuditEventsRequest) (lines []string) {
		for _, e := range rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, req)).OK(t).GetEvents() {
			lines = append(lines, e.GetPrincipal()+" "+e.GetAction())
		}
		return lines
	}
	rt.WantList(t, events(&pb.ListAuditEventsRequest{Namespace: "team", Skill: "Notes"}),
		"publisher revision.yank", "maintainer revision.approve", "proposer skill.propose", "publisher skill.publish")
	rt.WantList(t, events(&pb.ListAuditEventsRequest{Namespace: "-", Action: "skill"}), "proposer skill.propose", "publisher skill.publish")
	rt.WantList(t, events(&pb.ListAuditEventsRequest{Namespace: "team", Principal: "publisher", Since: between}), "publisher revision.yank")
	rt.WantList(t, events(&pb.ListAuditEventsRequest{Namespace: "team", Principal: "publisher", Until: between}), "publisher skill.publish")

	// A change whose event cannot be written does not happen.
	tm.Exec(`ALTER TABLE audit_events ADD CHECK (action <> 'skill.delete')`)
	rt.Call(tm.Client.DeleteSkill(tm.AsAdmin, &pb.DeleteSkillRequest{Namespace: "team", Name: "notes"})).
		Fails(t, codes.Internal, "log has the cause")
	tm.Serves("notes", "one")
}

func TestDeadTokensAreSwept(t *testing.T) {
	tm := rt.NewTeam(t, rt.KeywordsOnly)
	principals := []string{"live", "just-revoked", "long-revoked", "long-expired"}
	for _, principal := range principals {
		tm.Token(t, principal, "team", "reader")
	}
	tm.Exec(`UPDATE tokens SET revoked_at = now() WHERE principal = 'just-revoked'`)
	tm.Exec(`UPDATE tokens SET revoked_at = now() - interval '1 year' WHERE principal = 'long-revoked'`)
	tm.Exec(`UPDATE tokens SET expires_at = now() - interval '1 year' WHERE principal = 'long-expired'`)
	if err := tm.Access.Sweep(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, principal := range principals {
		if kept := tm.Exec(`SELECT FROM tokens WHERE principal = $1`, principal) == 1; kept == strings.HasPrefix(principal, "long-") {
			t.Errorf("the token of %s is kept: %v", principal, kept)
		}
	}
}
