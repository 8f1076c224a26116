package google

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skillreg/skillreg/internal/api/edge"
	pb "github.com/skillreg/skillreg/internal/api/google/aiplatformpb"
	"github.com/skillreg/skillreg/internal/api/google/query"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// vertex is the first generation's service.
type vertex struct {
	pb.UnsafeSkillRegistryRestServer
	door
}

// In the first generation, a publisher can give these fields values that differ from the
// frontmatter's.
const (
	licenseAttribute       = "google.license"
	compatibilityAttribute = "google.compatibility"
)

const defaultTopK = 10

func vertexState(state skill.State) pb.State {
	switch {
	case state.Served():
		return pb.State_ACTIVE
	case state == skill.Draft:
		return pb.State_CREATING
	}
	return pb.State_FAILED
}

func vertexStateName(state skill.State) string { return vertexState(state).String() }

// vertexSkill describes a skill as of a revision, which may be nil.
func (p parent) vertexSkill(s *skill.Skill, rev *skill.Revision) *pb.Skill {
	then := *s
	then.Default = rev
	m := &pb.Skill{
		Name:          p.skillName(s),
		DisplayName:   then.DisplayName(),
		Description:   then.Description(),
		License:       s.Attributes[licenseAttribute],
		Compatibility: s.Attributes[compatibilityAttribute],
		Labels:        s.Labels,
		State:         vertexState(s.State),
		SkillSource:   pb.Skill_USER,
		CreateTime:    timestamppb.New(s.CreatedAt),
		UpdateTime:    timestamppb.New(s.UpdatedAt),
	}
	if rev != nil {
		m.License = cmp.Or(m.GetLicense(), rev.Frontmatter.Text("license"))
		m.Compatibility = cmp.Or(m.GetCompatibility(), rev.Frontmatter.Text("compatibility"))
		m.Sha256 = rev.Archives[skill.Portable].SHA256
	}
	return m
}

func (p parent) vertexRevision(s *skill.Skill, rev *skill.Revision, asked string) *pb.SkillRevision {
	return &pb.SkillRevision{
		Name: p.revisionName(s, rev, asked), CreateTime: timestamppb.New(rev.CreatedAt), Skill: p.vertexSkill(s, rev),
		State: pb.State(pb.State_value[revisionState(rev).String()]),
	}
}

// zip returns a revision's files, or none if they are not served. That is not an error,
// because this generation has no other call that describes a skill.
func (v *vertex) zip(ctx context.Context, r resource, s *skill.Skill, rev *skill.Revision) ([]byte, error) {
	// An old name with a number would give the zip from before the rename.
	if r.ref = (skill.Ref{Name: s.Name, Number: rev.Number}); s.Renamed != nil && !skill.IsSet(r.namespace) {
		r.namespace = s.Namespace
	}
	selector := r.selector()
	selector.Encoded = true
	archive, err := v.Catalog.LoadArchive(ctx, edge.Caller(ctx), selector)
	switch {
	case errors.Is(err, fault.ErrPrecondition):
		return nil, nil
	case err != nil:
		return nil, err
	case archive.Revision.UID != rev.UID: // The name has come to mean another namespace's skill.
		return nil, nil
	}
	return archive.Content, nil
}

func vertexSettings(sent *pb.Skill, fields fieldSet) skilltx.Edit {
	edit := skilltx.Edit{
		DisplayName: fields.text("display_name", sent.GetDisplayName()),
		Description: fields.text("description", sent.GetDescription()),
	}
	if fields["labels"] {
		edit.Labels, edit.ClearLabels = sent.GetLabels(), true
	}
	attributes := map[string]string{}
	if fields["license"] {
		attributes[licenseAttribute] = sent.GetLicense()
	}
	if fields["compatibility"] {
		attributes[compatibilityAttribute] = sent.GetCompatibility()
	}
	if len(attributes) > 0 {
		edit.Attributes = attributes
	}
	return edit
}

func errNoZip() error {
	return fault.Errorf(fault.ErrInvalid, "zippedFilesystem must hold the skill's zip")
}

func (v *vertex) CreateSkill(ctx context.Context, req *pb.CreateSkillRequest) (*longrunningpb.Operation, error) {
	var r resource
	var err error
	if req.GetSkillId() != "" {
		r, err = newSkill(req.GetParent(), req.GetSkillId())
	} else { // Early releases of the SDK send no ID, which leaves the frontmatter's name.
		r.parent, _, err = parseName(req.GetParent())
	}
	if err != nil {
		return nil, err
	}
	sent := req.GetSkill()
	if len(sent.GetZippedFilesystem()) == 0 {
		return nil, errNoZip()
	}
	return v.publish(ctx, r, sent.GetZippedFilesystem(), publish.Request{
		Existence: publish.MustBeNew, Edit: vertexSettings(sent, fieldsSet(sent)), Intent: createVertexSkill.intent(r, ""),
	})
}

func (v *vertex) GetSkill(ctx context.Context, req *pb.GetSkillRequest) (*pb.Skill, error) {
	r, s, err := v.getSkill(ctx, req.GetName())
	if err != nil {
		return nil, err
	}
	m := r.vertexSkill(s, s.Default)
	if s.State.Served() {
		m.ZippedFilesystem, err = v.zip(ctx, r, s, s.Default)
	}
	return m, err
}

func (v *vertex) UpdateSkill(ctx context.Context, req *pb.UpdateSkillRequest) (*longrunningpb.Operation, error) {
	sent := req.GetSkill()
	r, err := v.skillNamed(ctx, sent.GetName(), toWrite)
	if err != nil {
		return nil, err
	}
	archive := sent.GetZippedFilesystem()
	fields, err := fieldsToUpdate(req.GetUpdateMask(), sent, func() (proto.Message, error) {
		s, err := v.Catalog.GetSkill(ctx, edge.Caller(ctx), r.namespace, r.ref.Name)
		if err != nil {
			return nil, err
		}
		current := r.vertexSkill(s, s.Default)
		if skill.HashBytes(archive) == current.GetSha256() { // That spares reading the zip to compare it.
			current.ZippedFilesystem = archive
		}
		return current, nil
	})
	if err != nil {
		return nil, err
	}
	edit, intent := vertexSettings(sent, fields), updateVertexSkill.intent(r, "")
	switch {
	case !fields["zipped_filesystem"]:
		return r.done(v.Curator.UpdateSkill(ctx, edge.Caller(ctx), r.target(intent), edit))
	case len(archive) == 0:
		return nil, errNoZip()
	}
	return v.publish(ctx, r, archive, publish.Request{Existence: publish.MustExist, Edit: edit, Intent: intent})
}

func (v *vertex) DeleteSkill(ctx context.Context, req *pb.DeleteSkillRequest) (*longrunningpb.Operation, error) {
	r, err := v.skillNamed(ctx, req.GetName(), toWrite)
	if err != nil {
		return nil, err
	}
	return r.done(v.Curator.DeleteSkill(ctx, edge.Caller(ctx), r.target(deleteVertexSkill.intent(r, "")), curate.DeleteOptions{}))
}

// ListSkills offers only what loads, and only summaries, because ADK for
// JavaScript answers a blank search with it.
func (v *vertex) ListSkills(ctx context.Context, req *pb.ListSkillsRequest) (*pb.ListSkillsResponse, error) {
	p, _, err := parseName(req.GetParent())
	if err != nil {
		return nil, err
	}
	list, err := filtered(p, req.GetFilter(), vertexStateName)
	if err != nil {
		return nil, err
	}
	list.Page = pageOf(req.GetPageSize(), req.GetPageToken())
	listing, err := v.Catalog.ListSkills(ctx, edge.Caller(ctx), list)
	if err != nil {
		return nil, err
	}
	return &pb.ListSkillsResponse{NextPageToken: listing.Next, Skills: each(listing.Items, func(s *skill.Skill) *pb.Skill {
		m := p.vertexSkill(s, s.Default)
		m.Description = summary(s)
		return m
	})}, nil
}

func (v *vertex) RetrieveSkills(ctx context.Context, req *pb.RetrieveSkillsRequest) (*pb.RetrieveSkillsResponse, error) {
	p, _, err := parseName(req.GetParent())
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(req.GetQuery()) == "":
		return nil, fault.Errorf(fault.ErrInvalid, "query is required; to see every skill, list them")
	case req.GetTopK() < 0:
		return nil, fault.Errorf(fault.ErrInvalid, "topK %d is negative", req.GetTopK())
	}
	among, err := searchable(p, "", pageOf(cmp.Or(req.GetTopK(), defaultTopK), ""))
	if err != nil {
		return nil, err
	}
	result, err := v.rank(ctx, among, req.GetQuery())
	if err != nil {
		return nil, err
	}
	return &pb.RetrieveSkillsResponse{RetrievedSkills: each(result.Hits, func(hit catalog.Hit) *pb.RetrievedSkill {
		return &pb.RetrievedSkill{SkillName: p.skillName(hit.Skill), Description: summary(hit.Skill)}
	})}, nil
}

func (v *vertex) GetSkillRevision(ctx context.Context, req *pb.GetSkillRevisionRequest) (*pb.SkillRevision, error) {
	r, err := v.revisionNamed(ctx, req.GetName(), toRead)
	if err != nil {
		return nil, err
	}
	found, err := v.Catalog.GetRevision(ctx, edge.Caller(ctx), r.namespace, r.ref)
	if err != nil {
		return nil, err
	}
	m := r.vertexRevision(found.Skill, found.Revision, r.ref.Alias)
	m.Skill.ZippedFilesystem, err = v.zip(ctx, r, found.Skill, found.Revision)
	return m, err
}

func (v *vertex) ListSkillRevisions(ctx context.Context, req *pb.ListSkillRevisionsRequest) (*pb.ListSkillRevisionsResponse, error) {
	r, err := v.skillNamed(ctx, req.GetParent(), toRead)
	if err != nil {
		return nil, err
	}
	filter, err := query.ParseFilter(req.GetFilter())
	if err != nil {
		return nil, err
	}
	pageReq := pageOf(req.GetPageSize(), req.GetPageToken())
	s, listing, err := v.Catalog.ListRevisions(ctx, edge.Caller(ctx), r.namespace, r.ref.Name, pageReq)
	if err != nil {
		return nil, err
	}
	reply := &pb.ListSkillRevisionsResponse{NextPageToken: listing.Next}
	for _, rev := range listing.Items {
		m, record := r.vertexRevision(s, rev, ""), recordOf(s, vertexStateName)
		record.State, record.CreateTime, record.UpdateTime = m.GetState().String(), rev.CreatedAt, rev.CreatedAt
		if filter.Match(record) {
			reply.SkillRevisions = append(reply.SkillRevisions, m)
		}
	}
	return reply, nil
}
