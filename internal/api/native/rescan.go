package native

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/rescan"
)

func (s *server) StartRescan(ctx context.Context, req *pb.StartRescanRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Rescans.Start(ctx, edge.Caller(ctx), req.GetNamespace())
}

func (s *server) GetRescan(ctx context.Context, req *pb.GetRescanRequest) (*pb.Rescan, error) {
	r, err := s.Rescans.Last(ctx, edge.Caller(ctx), req.GetNamespace(), pageOf(req))
	return &pb.Rescan{
		Revisions: each(r.Items, rescannedMessage), NextPageToken: r.Next, Running: r.Running, Notes: each(r.Notes, warningMessage),
		StartTime: timeMessage(&r.StartedAt), StartedBy: r.StartedBy, EndTime: timeMessage(&r.FinishedAt),
		TotalCount: count(r.Total), ScannedCount: count(r.Scanned), ChangedCount: count(r.Changed),
		FailingCount: count(r.Failing), AcceptedCount: count(r.Accepted),
	}, err
}

func rescannedMessage(l rescan.Listed) *pb.RescannedRevision {
	return &pb.RescannedRevision{
		Namespace: l.Namespace, Name: l.Name, Revision: count(l.Number), Accepted: l.Accepted,
		IsDefault: l.Default, Sets: l.Sets, MoreSets: count(l.MoreSets),
		Findings: each(l.Findings, func(f rescan.Finding) *pb.RescannedFinding {
			return &pb.RescannedFinding{Finding: findingMessage(f.Finding), AcceptedBy: f.AcceptedBy}
		}),
	}
}
