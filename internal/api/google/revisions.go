package google

import (
	"context"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skillreg/skillreg/internal/api/edge"
	pb "github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
)

func revisionState(rev *skill.Revision) pb.SkillRevision_State {
	switch {
	case rev.PurgedAt != nil, rev.Status == skill.Rejected, rev.Status == skill.Superseded, rev.Status == skill.Quarantined:
		return pb.SkillRevision_FAILED
	case rev.Status == skill.Pending:
		return pb.SkillRevision_CREATING
	}
	return pb.SkillRevision_ACTIVE
}

// revisionMessage names the revision by the ID asked for, if it has that one.
func (p parent) revisionMessage(s *skill.Skill, rev *skill.Revision, asked string) *pb.SkillRevision {
	m := &pb.SkillRevision{Name: p.revisionName(s, rev, asked), State: revisionState(rev), Uid: rev.UID}
	if rev.UID == "" { // Someone else's proposal, of which the registry tells no more.
		return m
	}
	m.CreateTime, m.Frontmatter = timestamppb.New(rev.CreatedAt), frontmatterMessage(rev.Frontmatter)
	m.Sha256Hash, m.SizeBytes = rev.Archives[skill.Portable].SHA256, int64(rev.Archives[skill.Portable].Size)
	m.ScanResult = &pb.SkillRevision_ScanResult{ScanState: pb.SkillRevision_ScanResult_SUCCEEDED, ScanTime: m.GetCreateTime()}
	for _, f := range rev.Findings {
		m.ScanResult.Findings = append(m.ScanResult.Findings, p.findingName(s, rev, f.Number))
	}
	return m
}

func archiveOf(rev *pb.SkillRevision) ([]byte, error) {
	if rev.GetGcsSource() != nil {
		return nil, errLeftOut(noGCS)
	}
	archive := rev.GetArchiveUploadSource().GetArchiveContent()
	if len(archive) == 0 {
		return nil, fault.Errorf(fault.ErrInvalid, "a revision needs a zip in archiveUploadSource.archiveContent")
	}
	return archive, nil
}

func (a *agentRegistry) CreateSkillRevision(ctx context.Context, req *pb.CreateSkillRevisionRequest) (*longrunningpb.Operation, error) {
	r, err := a.skillNamed(ctx, req.GetParent(), toWrite)
	if err != nil {
		return nil, err
	}
	id := req.GetSkillRevisionId()
	if id != "" && !revisionIDPattern.MatchString(id) {
		return nil, fault.Errorf(fault.ErrInvalid,
			"skillRevisionId %.80q must be at most 63 lower-case letters, digits and hyphens, with a letter first and no hyphen last", id)
	}
	archive, err := archiveOf(req.GetSkillRevision())
	if err != nil {
		return nil, err
	}
	r.path += "/revisions/" + id
	return a.publish(ctx, r, archive, publish.Request{
		Existence: publish.MustExist, Staged: true, Alias: id, Intent: createRevision.intent(r, req.GetRequestId()),
	})
}

func (a *agentRegistry) GetSkillRevision(ctx context.Context, req *pb.GetSkillRevisionRequest) (*pb.SkillRevision, error) {
	r, err := a.revisionNamed(ctx, req.GetName(), toRead)
	if err != nil {
		return nil, err
	}
	found, err := a.Catalog.GetRevision(ctx, edge.Caller(ctx), r.namespace, r.ref)
	if err != nil {
		return nil, err
	}
	return r.revisionMessage(found.Skill, found.Revision, r.ref.Alias), nil
}

func (a *agentRegistry) DeleteSkillRevision(ctx context.Context, req *pb.DeleteSkillRevisionRequest) (*longrunningpb.Operation, error) {
	r, err := a.revisionNamed(ctx, req.GetName(), toWrite)
	if err != nil {
		return nil, err
	}
	return r.done(a.Curator.DeleteRevision(ctx, edge.Caller(ctx), r.target(deleteRevision.intent(r, req.GetRequestId()))))
}

func (a *agentRegistry) ListSkillRevisions(ctx context.Context, req *pb.ListSkillRevisionsRequest) (*pb.ListSkillRevisionsResponse, error) {
	r, err := a.skillNamed(ctx, req.GetParent(), toRead)
	if err != nil {
		return nil, err
	}
	pageReq := pageOf(req.GetPageSize(), req.GetPageToken())
	s, listing, err := a.Catalog.ListRevisions(ctx, edge.Caller(ctx), r.namespace, r.ref.Name, pageReq)
	if err != nil {
		return nil, err
	}
	return &pb.ListSkillRevisionsResponse{
		SkillRevisions: each(listing.Items, func(rev *skill.Revision) *pb.SkillRevision { return r.revisionMessage(s, rev, "") }),
		NextPageToken:  listing.Next,
	}, nil
}
