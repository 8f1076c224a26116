package native

import (
	"context"
	"slices"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/checks"
	"github.com/skillreg/skillreg/internal/skill"
)

func verdictMessage(v skill.Verdict) *pb.Verdict {
	return &pb.Verdict{Check: v.Check, Passed: v.Passed, Reporter: v.Reporter, Summary: v.Summary, CreateTime: timeMessage(&v.Time)}
}

func awaitingMessage(r checks.Awaiting) *pb.AwaitingRevision {
	return &pb.AwaitingRevision{
		Namespace: r.Namespace, Skill: r.Name, Number: int32(r.Number), Digest: r.Digest, Status: string(r.Status), Author: r.Author,
		CreateTime: timeMessage(&r.CreatedAt), Failed: r.Failed,
	}
}

func (s *server) ListAwaitingCheck(ctx context.Context, req *pb.ListAwaitingCheckRequest) (*pb.ListAwaitingCheckResponse, error) {
	listing, err := s.Checks.ListAwaiting(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetCheck(), req.GetFailed(), pageOf(req))
	return &pb.ListAwaitingCheckResponse{Revisions: each(listing.Items, awaitingMessage), NextPageToken: listing.Next}, err
}

func (s *server) FetchForCheck(ctx context.Context, req *pb.FetchForCheckRequest) (*pb.FetchForCheckResponse, error) {
	t, err := targetOf(req)
	if err != nil {
		return nil, err
	}
	archive, err := s.Checks.Fetch(ctx, edge.Caller(ctx), t.Namespace, t.Ref, req.GetCheck())
	return &pb.FetchForCheckResponse{Archive: archive}, err
}

func (s *server) ReportCheck(ctx context.Context, req *pb.ReportCheckRequest) (*pb.ReportCheckResponse, error) {
	t, err := targetOf(req)
	if err != nil {
		return nil, err
	}
	reported, err := s.Checks.Report(ctx, edge.Caller(ctx), t, checks.Request{
		Check: req.GetCheck(), Verdict: req.GetVerdict(), SARIF: req.GetSarif(), FailOn: req.GetFailOn(), Summary: req.GetSummary(),
		Digest: req.GetDigest(),
	})
	if err != nil {
		return nil, err
	}
	rev := reported.Revision
	findings := slices.DeleteFunc(rev.Findings, func(f skill.Finding) bool { return !f.IsOfCheck(req.GetCheck()) })
	return &pb.ReportCheckResponse{
		Namespace: reported.Skill.Namespace, Skill: reported.Skill.Name, Number: int32(rev.Number),
		Status: string(rev.Status), StatusReason: rev.StatusReason, Verdict: verdictMessage(*rev.VerdictOf(req.GetCheck())),
		Findings: each(findings, findingMessage), Copies: reported.Copies, Warnings: each(reported.Warnings, warningMessage),
	}, nil
}
