package publish_test

import (
	"context"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// stuckPublish starts a publish, and returns once it waits in mid-transaction.
// The function returned lets it go on, and returns its result.
func stuckPublish(t *testing.T, tm *rt.Team, ctx context.Context) func() rt.Result[*pb.PublishSkillResponse] {
	release := tm.Hold(t, `LOCK TABLE blobs`)
	result := make(chan rt.Result[*pb.PublishSkillResponse], 1)
	go func() { result <- rt.Call(tm.Client.PublishSkill(ctx, rt.Notes("queued"))) }()
	tm.AwaitBlocked(t, 1)
	return func() rt.Result[*pb.PublishSkillResponse] {
		release()
		return <-result
	}
}

func TestAQueuedPublishCommitsUnderAccessAsItThenStands(t *testing.T) {
	newToken := func(tm *rt.Team) *pb.CreateTokenResponse {
		return rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{
			Grants: []*pb.Grant{{Namespace: "team", Role: "publisher"}},
		})).OK(t)
	}
	t.Run("its token is revoked", func(t *testing.T) {
		tm := rt.NewTeam(t)
		token := newToken(tm)
		finish := stuckPublish(t, tm, rt.As(t.Context(), token.GetSecret()))
		rt.Call(tm.Client.RevokeToken(tm.AsAdmin, &pb.RevokeTokenRequest{Id: token.GetToken().GetId()})).OK(t)
		finish().Fails(t, codes.Unauthenticated, "revoked")
		tm.Load(tm.AsAdmin, "notes@1").Fails(t, codes.NotFound, "no skill")
	})
	t.Run("review becomes required", func(t *testing.T) {
		tm := rt.NewTeam(t)
		finish := stuckPublish(t, tm, tm.AsPublisher)
		tm.RequireReview()
		if rev := finish().OK(t).GetRevision(); rev.GetStatus() != "pending" || rev.GetNumber() != 1 {
			t.Errorf("it made %v", rev)
		}
		tm.Load(tm.AsReader, "notes").Fails(t, codes.NotFound, "no skill")
	})
	t.Run("the policy comes to require review", func(t *testing.T) {
		tm := rt.NewTeam(t)
		finish := stuckPublish(t, tm, tm.AsPublisher)
		tm.SetPolicy(&pb.UpdatePolicyRequest{RequireReview: new(true)})
		if rev := finish().OK(t).GetRevision(); rev.GetStatus() != "pending" {
			t.Errorf("it made %v", rev)
		}
	})
	t.Run("only another's token changes", func(t *testing.T) {
		tm := rt.NewTeam(t)
		finish := stuckPublish(t, tm, tm.AsPublisher)
		newToken(tm)
		finish().OK(t)
		tm.Serves("notes", "queued")
	})
}

func TestDeletingANamespaceDuringAPublishDoesNotDeadlock(t *testing.T) {
	tm := rt.NewTeam(t)
	finish := stuckPublish(t, tm, tm.AsPublisher)
	deleted := make(chan error, 1)
	go func() {
		_, err := tm.Client.DeleteNamespace(tm.AsAdmin, &pb.DeleteNamespaceRequest{Namespace: "team"})
		deleted <- err
	}()
	tm.AwaitBlocked(t, 2)
	finish().OK(t)
	rt.Call(0, <-deleted).Fails(t, codes.FailedPrecondition, "holds skills")
}
