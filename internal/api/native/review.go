package native

import (
	"context"
	"slices"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/review"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

func (s *server) ListReviews(ctx context.Context, req *pb.ListReviewsRequest) (*pb.ListReviewsResponse, error) {
	filter := review.Filter{Source: req.GetSource(), Commit: req.GetCommit(), Finding: req.GetFinding(), Author: req.GetAuthor()}
	listing, err := s.Reviews.ListReviews(ctx, edge.Caller(ctx), req.GetNamespace(), filter, pageOf(req))
	revisions := each(listing.Items, func(item catalog.SkillRevision) *pb.Revision { return revisionMessage(item.Skill, item.Revision) })
	reply := &pb.ListReviewsResponse{Revisions: revisions, NextPageToken: listing.Next}
	if err != nil || req.GetPageToken() != "" {
		return reply, err
	}
	queue, err := s.Sets.Queue(ctx, edge.Caller(ctx).Counted(), req.GetNamespace(), filter)
	reply.SetProposals, reply.MoreSetProposals = each(queue.Proposals, proposalMessage), queue.More
	return reply, err
}

func (s *server) ReviewRevision(ctx context.Context, req *pb.ReviewRevisionRequest) (*pb.Revision, error) {
	decision := req.GetDecision()
	if !slices.Contains([]string{"approve", "reject", "overrule"}, decision) {
		return nil, fault.Errorf(fault.ErrInvalid, `decision %.40q is neither "approve" nor "reject" nor "overrule"`, decision)
	}
	verdict := review.Verdict{Approve: decision != "reject", Overrule: decision == "overrule", Comment: req.GetComment()}
	return write(req, asRevision, func(t skilltx.Target) (skilltx.Outcome, error) {
		return s.Reviews.Review(ctx, edge.Caller(ctx), t, verdict)
	})
}

func (s *server) WaiveFinding(ctx context.Context, req *pb.WaiveFindingRequest) (*pb.Revision, error) {
	return write(req, asRevision, func(t skilltx.Target) (skilltx.Outcome, error) {
		return s.Reviews.Waive(ctx, edge.Caller(ctx), t, map[int]string{int(req.GetFinding()): req.GetReason()})
	})
}

func approves(decision string) (bool, error) {
	if decision != "approve" && decision != "reject" {
		return false, fault.Errorf(fault.ErrInvalid, `decision %.40q is neither "approve" nor "reject"`, decision)
	}
	return decision == "approve", nil
}

func (s *server) ReviewRevisions(ctx context.Context, req *pb.ReviewRevisionsRequest) (*pb.ReviewRevisionsResponse, error) {
	approve, err := approves(req.GetDecision())
	if err != nil {
		return nil, err
	}
	batch := review.Batch{Kinds: map[skill.Ref]string{}}
	for _, text := range req.GetRefs() {
		ref, err := skill.ParseRef(text)
		if err != nil {
			return nil, err
		}
		batch.Refs, batch.Kinds[ref] = append(batch.Refs, ref), req.GetKinds()[text]
	}
	results, err := s.Reviews.ReviewBatch(ctx, edge.Caller(ctx), req.GetNamespace(), batch, approve, req.GetComment())
	reply := &pb.ReviewRevisionsResponse{Skipped: map[string]string{}}
	for _, result := range results {
		if result.Skipped == nil {
			reply.Decided = append(reply.Decided, result.Ref.String())
		} else {
			reply.Skipped[result.Ref.String()] = result.Skipped.Message
		}
	}
	return reply, err
}
