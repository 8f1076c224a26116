package review_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// upstream imports into a namespace that requires review, as a CI job would.
type upstream struct {
	*rt.Team
	t *testing.T
}

// newUpstream returns one whose skill "notes" has an approved revision for each of the instructions.
func newUpstream(t *testing.T, instructions ...string) upstream {
	u := upstream{rt.NewTeam(t), t}
	rt.Call(u.Client.UpdateNamespace(u.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RequireReview: new(true)})).OK(t)
	for _, text := range instructions {
		u.Decide(fmt.Sprint("notes@", u.has(text).Revision.Number), "approve").OK(t)
	}
	return u
}

func (u upstream) has(instructions string) *pb.PublishSkillResponse {
	u.t.Helper()
	request := rt.Notes(instructions)
	request.ImportSource, request.Origin = "repo", &pb.Origin{Commit: "c-" + instructions}
	return rt.Call(u.Client.PublishSkill(u.AsPublisher, request)).OK(u.t)
}

func (u upstream) drops() *pb.PruneSkillsResponse {
	u.t.Helper()
	request := &pb.PruneSkillsRequest{Namespace: "team", ImportSource: "repo", Keep: []string{"another"}, Commit: "c-dropped"}
	return rt.Call(u.Client.PruneSkills(u.AsPublisher, request)).OK(u.t)
}

func (u upstream) isIn(state string) {
	u.t.Helper()
	if got := rt.Call(u.Client.GetSkill(u.AsReader, &pb.GetSkillRequest{Namespace: "team", Name: "notes"})).OK(u.t).State; got != state {
		u.t.Errorf("the skill is %s, want %s", got, state)
	}
}

// queued returns each item of the review queue as its ref and, if it has one, the kind of its change.
func queued(ctx context.Context, t *testing.T, tm *rt.Team, filter *pb.ListReviewsRequest) (items []string) {
	t.Helper()
	filter.Namespace, filter.PageSize = "team", 1000
	for _, rev := range rt.Call(tm.Client.ListReviews(ctx, filter)).OK(t).Revisions {
		items = append(items, strings.TrimSpace(fmt.Sprintf("%s@%d %s", rev.Skill, rev.Number, rev.WaitingChange.GetKind())))
	}
	return items
}

func (u upstream) queues(want ...string) {
	u.t.Helper()
	rt.WantList(u.t, queued(u.AsMaintainer, u.t, u.Team, &pb.ListReviewsRequest{}), want...)
}

func decideBatch(t *testing.T, tm *rt.Team, decision string, refs ...string) *pb.ReviewRevisionsResponse {
	t.Helper()
	request := &pb.ReviewRevisionsRequest{Namespace: "team", Refs: refs, Decision: decision, Comment: "a comment"}
	return rt.Call(tm.Client.ReviewRevisions(tm.AsMaintainer, request)).OK(t)
}

func TestARemovalWaitsForReview(t *testing.T) {
	u := newUpstream(t, "one")
	for range 2 {
		if pruned := u.drops(); len(pruned.Deprecated) != 0 || len(pruned.Waiting) != 1 {
			t.Errorf("the prune says %v", pruned)
		}
	}
	u.isIn("active")
	u.queues("notes@1 removal")
	rt.WantList(t, queued(u.AsPublisher, t, u.Team, &pb.ListReviewsRequest{Commit: "c-dropped", Author: "publisher"}), "notes@1 removal")
	rt.WantList(t, queued(u.AsMaintainer, t, u.Team, &pb.ListReviewsRequest{Commit: "c-one"}))
	rt.WantList(t, queued(u.AsProposer, t, u.Team, &pb.ListReviewsRequest{}))
	revision := &pb.GetRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"}
	if got := rt.Call(u.Client.GetRevision(u.AsReader, revision)).OK(t).WaitingChange; got != nil {
		t.Errorf("a reader is told of %v", got)
	}
	if got := rt.Call(u.Client.GetRevision(u.AsMaintainer, revision)).OK(t).WaitingChange; got.GetAuthor() != "publisher" {
		t.Errorf("a maintainer is told of %v", got)
	}
	u.Review(rt.As(t.Context(), u.Token(t, "publisher", "team", "maintainer")), "1", "approve").
		Fails(t, codes.PermissionDenied, "someone else must review")

	rt.WantList(t, decideBatch(t, u.Team, "approve", "notes@1").Decided, "notes@1")
	u.isIn("deprecated")
	u.queues()

	// Its return waits too, with the same files or with new ones.
	if !u.has("one").RestoreWaits {
		t.Error("the reply does not say that the skill's return waits")
	}
	u.isIn("deprecated")
	u.queues("notes@1 restore")
	u.drops()
	u.queues()
	u.has("one")
	u.Decide("notes@1", "approve").OK(t)
	u.isIn("active")

	u.drops()
	u.Decide("notes@1", "approve").OK(t)
	u.has("two")
	u.isIn("deprecated")
	u.queues("notes@2")
	u.Decide("notes@2", "approve").OK(t)
	u.isIn("active")
}

func TestARemovalLeavesTheQueue(t *testing.T) {
	u := newUpstream(t, "one")
	u.drops()
	u.has("one")
	u.queues()
	u.Decide("notes@1", "approve").Fails(t, codes.FailedPrecondition, "not pending")

	// One that was rejected is not proposed again until the source has had the skill once more.
	u.drops()
	u.Decide("notes@1", "reject").OK(t)
	rt.WantList(t, u.drops().Waiting)
	u.queues()
	u.isIn("active")
	u.Serves("notes@1", "one")
	u.has("one")
	u.drops()
	u.queues("notes@1 removal")

	// Without review, the next prune does not wait for it.
	rt.Call(u.Client.UpdateNamespace(u.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RequireReview: new(false)})).OK(t)
	rt.WantList(t, u.drops().Deprecated, "notes")
	u.queues()
}

func TestARevertWaitsForReview(t *testing.T) {
	u := newUpstream(t, "one", "two")
	for range 2 {
		if !u.has("one").RestoreWaits {
			t.Error("the reply does not say that the revert waits")
		}
	}
	u.Serves("notes", "two")
	u.queues("notes@1 restore")
	diff := rt.Call(u.Client.DiffRevisions(u.AsMaintainer, &pb.DiffRevisionsRequest{Namespace: "team", Name: "notes", To: "1"})).OK(t)
	if diff.From != 2 {
		t.Errorf("the reviewer is shown the change from revision %d, want 2", diff.From)
	}
	rt.WantList(t, decideBatch(t, u.Team, "approve", "notes@1").Decided, "notes@1")
	u.Serves("notes", "one")
	u.queues()

	u.has("two")
	u.Decide("notes@2", "reject").OK(t)
	u.has("two")
	u.queues()
	u.Serves("notes", "one")
	u.Serves("notes@2", "two")
}

func TestARevertLeavesTheQueue(t *testing.T) {
	for name, event := range map[string]func(u upstream){
		"the source moves on":   func(u upstream) { u.has("two") },
		"it is yanked":          func(u upstream) { u.SetStatusOf("notes@1", "yanked").OK(u.t) },
		"someone rolls back":    func(u upstream) { u.RollBack("1").OK(u.t) },
		"a new revision passes": func(u upstream) { u.PublishNotes(u.AsProposer, "three"); u.Decide("notes@3", "approve").OK(u.t) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpstream(t, "one", "two")
			u.has("one")
			u.queues("notes@1 restore")
			event(u)
			u.queues()
		})
	}
}
