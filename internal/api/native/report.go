package native

import (
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/sets"
)

func (s *server) GetSetReport(ctx context.Context, req *pb.GetSetReportRequest) (*pb.SetReport, error) {
	r, err := s.Sets.Report(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName(), req.GetAt(), pageOf(req))
	if err != nil {
		return nil, err
	}
	return &pb.SetReport{
		Members: each(r.Items, reportedMessage), NextPageToken: r.Next, Scope: r.Namespace + "." + r.Name,
		StartTime: timeMessage(&r.Start), EndTime: timeMessage(&r.End), Notes: each(r.Notes, warningMessage),
		Versions: each(r.Versions, func(v sets.PastVersion) *pb.ReportedVersion {
			return &pb.ReportedVersion{Version: versionMessage(v.Version), EndTime: timeMessage(v.EndedAt)}
		}),
	}, nil
}

func reportedMessage(m sets.ReportedMember) *pb.ReportedMember {
	return &pb.ReportedMember{
		Name: m.Name, Namespace: m.Namespace, Revision: count(m.Number), Digest: m.Digest,
		FirstVersion: count(m.FirstVersion), LastVersion: count(m.LastVersion),
		StartTime: timeMessage(&m.Start), EndTime: timeMessage(&m.End), Served: m.Served, Yanked: m.Yanked,
		Absences: each(m.Absences, func(a sets.Absence) *pb.Absence {
			return &pb.Absence{Reason: a.Reason, StartTime: timeMessage(&a.Start), EndTime: timeMessage(&a.End)}
		}),
		Origin:  &pb.Origin{Repository: m.Origin.Repository, Commit: m.Origin.Commit, Path: m.Origin.Path},
		License: m.License, Author: m.Author, Release: m.Release, ReleaseTime: timeMessage(&m.ReleasedAt), Approver: m.Approver,
		Checks: each(m.Checks, verdictMessage),
		Waived: each(m.Waived, findingMessage), Signature: m.Signature, Signer: m.Signer, Notes: m.Notes,
	}
}
