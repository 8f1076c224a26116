package native

import (
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/sets"
)

func proposalMessage(p *sets.Proposal) *pb.SetProposal {
	if p == nil {
		return nil
	}
	m := &pb.SetProposal{
		Id: p.ID, Namespace: p.Namespace, Set: p.Name(), Cause: p.Cause, Summary: p.Summary(), BaseVersion: count(p.Base),
		CopiedFrom: p.Copied, Follow: p.Follow, Author: p.Author, Message: p.Message,
		Changes: each(p.Changes, changeMessage), MoreChanges: p.More, Rule: ruleMessage(p.Rule), Obstacle: p.Obstacle,
		Warnings: each(p.Warnings, warningMessage),
	}
	if p.ID != "" {
		m.CreateTime = timeMessage(&p.CreatedAt)
	}
	return m
}

func (s *server) ProtectSet(ctx context.Context, req *pb.ProtectSetRequest) (*pb.SetOutcome, error) {
	target := sets.Target{Namespace: req.GetNamespace(), Name: req.GetName(), ETag: req.GetEtag(), Message: req.GetMessage()}
	return setOutcome(s.Sets.Protect(ctx, edge.Caller(ctx), target, !req.GetUnprotect()))
}

func (s *server) ProposeSetDeletion(ctx context.Context, req *pb.ProposeSetDeletionRequest) (*pb.SetOutcome, error) {
	target := sets.Target{Namespace: req.GetNamespace(), Name: req.GetName(), ETag: req.GetEtag(), Message: req.GetMessage()}
	return setOutcome(s.Sets.ProposeDeletion(ctx, edge.Caller(ctx), target))
}

func (s *server) ReviewSet(ctx context.Context, req *pb.ReviewSetRequest) (*pb.SetOutcome, error) {
	approve, err := approves(req.GetDecision())
	if err != nil {
		return nil, err
	}
	decision := sets.Decision{Proposal: req.GetProposal(), Approve: approve, Comment: req.GetComment()}
	return setOutcome(s.Sets.Decide(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName(), decision))
}
