package google

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skillreg/skillreg/internal/api/edge"
	pb "github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

var severities = map[skill.Severity]pb.Severity{
	skill.High: pb.Severity_SEVERITY_HIGH, skill.Medium: pb.Severity_SEVERITY_MEDIUM, skill.Low: pb.Severity_SEVERITY_LOW,
}

// findingName joins the parts of a finding's ID with dots, which no skill's name holds.
func (p parent) findingName(s *skill.Skill, rev *skill.Revision, number int) string {
	return fmt.Sprintf("%s/findings/%s.%d.%d", p, s.Name, rev.Number, number)
}

func (p parent) findingMessage(found catalog.RevisionFinding) *pb.Finding {
	s, rev := found.Skill, found.Revision
	f := rev.Finding(found.Number)
	m := &pb.Finding{
		Name:         p.findingName(s, rev, found.Number),
		Uid:          uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s %d", rev.UID, found.Number)).String(),
		CreateTime:   timestamppb.New(rev.CreatedAt),
		UpdateTime:   timestamppb.New(rev.CreatedAt),
		Severity:     severities[f.Severity],
		FindingClass: pb.Finding_VULNERABILITY,
		Detail:       fmt.Sprintf("%s: %s\nFix: %s", f.Rule, f.Message, f.Fix),
		Resource:     p.revisionName(s, rev, ""),
	}
	if f.File != "" {
		m.Files = []*pb.Finding_File{{Path: f.File, LineNumber: int64(f.Line)}}
	}
	if f.Rule == skill.CredentialRule {
		m.FindingClass = pb.Finding_SECRET
	}
	if w := f.Waiver; w != nil {
		m.UpdateTime = timestamppb.New(w.Time)
		m.Detail += fmt.Sprintf("\nWaived by %s: %s", w.Principal, w.Reason)
	}
	return m
}

func (a *agentRegistry) GetFinding(ctx context.Context, req *pb.GetFindingRequest) (*pb.Finding, error) {
	p, ids, err := parseName(req.GetName(), "findings")
	if err != nil {
		return nil, err
	}
	absent := fault.Errorf(fault.ErrNotFound, "there is no finding %.120q; a revision's scanResult names its findings", ids[0])
	parts := strings.Split(ids[0], ".")
	if len(parts) != 3 || parts[1] == "" {
		return nil, absent
	}
	found, err := a.Catalog.GetRevision(ctx, edge.Caller(ctx), p.namespace, revisionRef(parts[0], parts[1]))
	if err != nil {
		return nil, err
	}
	number, err := strconv.Atoi(parts[2])
	if err != nil || found.Revision.Finding(number) == nil {
		return nil, absent
	}
	return p.findingMessage(catalog.RevisionFinding{SkillRevision: found, Number: number}), nil
}

func (a *agentRegistry) ListFindings(ctx context.Context, req *pb.ListFindingsRequest) (*pb.ListFindingsResponse, error) {
	p, _, err := parseName(req.GetParent())
	if err != nil {
		return nil, err
	}
	if req.GetFilter() != "" {
		return nil, errLeftOut("findings cannot be filtered: a revision's scanResult names its own")
	}
	listing, err := a.Catalog.ListFindings(ctx, edge.Caller(ctx), p.namespace, pageOf(req.GetPageSize(), req.GetPageToken()))
	if err != nil {
		return nil, err
	}
	return &pb.ListFindingsResponse{Findings: each(listing.Items, p.findingMessage), NextPageToken: listing.Next}, nil
}
