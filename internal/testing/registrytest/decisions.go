package registrytest

import (
	"context"
	"strings"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// LeakedKey is a made-up credential that the scan finds.
const LeakedKey = "AKIA" + "Q7RZ4LMW2XKD6TPB"

// PublishRenamed publishes Notes with another name in its SKILL.md.
func (tm *Team) PublishRenamed(ctx context.Context, name, instructions string) Result[*pb.PublishSkillResponse] {
	request := Notes(instructions)
	request.GetInline().Name = name
	return Call(tm.Client.PublishSkill(ctx, request))
}

// SetStatusOf sets the status of a revision, given as name@number, as the admin.
func (tm *Team) SetStatusOf(ref, status string) Result[*pb.Revision] {
	name, revision, _ := strings.Cut(ref, "@")
	return Call(tm.Client.SetRevisionStatus(tm.AsAdmin, &pb.SetRevisionStatusRequest{
		Namespace: "team", Name: name, Revision: revision, Status: status, Reason: "a reason",
	}))
}

// Decide approves or rejects a revision, given as name@number, as the maintainer.
func (tm *Team) Decide(ref, decision string) Result[*pb.Revision] {
	name, revision, _ := strings.Cut(ref, "@")
	return Call(tm.Client.ReviewRevision(tm.AsMaintainer, &pb.ReviewRevisionRequest{
		Namespace: "team", Name: name, Revision: revision, Decision: decision, Comment: "a comment",
	}))
}

// RollBack rolls "notes" back to a revision or, given "", to the one before.
func (tm *Team) RollBack(revision string) Result[*pb.Skill] {
	return Call(tm.Client.RollbackSkill(tm.AsPublisher, &pb.RollbackSkillRequest{Namespace: "team", Name: "notes", Revision: revision}))
}

// SetPolicy changes the policy, which must work.
func (tm *Team) SetPolicy(request *pb.UpdatePolicyRequest) *pb.UpdatePolicyResponse {
	tm.t.Helper()
	return Call(tm.Client.UpdatePolicy(tm.AsAdmin, request)).OK(tm.t)
}

// RequireReview makes the namespace require review.
func (tm *Team) RequireReview() {
	Call(tm.Client.UpdateNamespace(tm.AsMaintainer, &pb.UpdateNamespaceRequest{Namespace: "team", RequireReview: new(true)})).OK(tm.t)
}

// agentsView returns all that the doors tell a reader of the skills.
