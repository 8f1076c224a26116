package google

import (
	"context"
	"strings"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skillreg/skillreg/internal/api/edge"
	pb "github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// agentRegistry is the second generation's service.
type agentRegistry struct {
	pb.UnsafeAgentRegistryServer
	door
}

// scanningAttribute holds the name of the scanning policy that was asked for.
const scanningAttribute = "google.scanningPolicy"

// plainState spells a state as the second generation does, without the enum's prefix.
func plainState(state skill.State) string { return strings.ToUpper(string(state)) }

func (p parent) skillMessage(s *skill.Skill) *pb.Skill {
	m := &pb.Skill{
		Name:        p.skillName(s),
		Uid:         s.UID,
		DisplayName: s.DisplayName(),
		Description: s.Description(),
		Type:        pb.Skill_SIMPLE,
		State:       pb.Skill_State(pb.Skill_State_value["STATE_"+plainState(s.State)]),
		TargetState: pb.Skill_TargetState(pb.Skill_TargetState_value["TARGET_STATE_"+plainState(s.TargetState)]),
		CreateTime:  timestamppb.New(s.CreatedAt),
		UpdateTime:  timestamppb.New(s.UpdatedAt),
		Publisher:   p.of(s).publisherName(s.Namespace),
		SkillId:     p.urn(s),
	}
	if s.Default != nil {
		m.DefaultRevision, m.Frontmatter = p.revisionName(s, s.Default, ""), frontmatterMessage(s.Default.Frontmatter)
	}
	if policy := s.Attributes[scanningAttribute]; policy != "" {
		m.ScanningConfig = &pb.ScanningConfig{Policy: pb.ScanningConfig_Policy(pb.ScanningConfig_Policy_value[policy])}
	}
	return m
}

func frontmatterMessage(f skill.Frontmatter) *pb.Frontmatter {
	return &pb.Frontmatter{
		Name: f.Text("name"), Description: f.Text("description"), License: f.Text("license"),
		Compatibility: f.Text("compatibility"), Metadata: f.Metadata(),
	}
}

// settings returns the edit that sets the chosen fields, but for the default revision.
func settings(sent *pb.Skill, fields fieldSet) (skilltx.Edit, error) {
	edit := skilltx.Edit{
		DisplayName: fields.text("display_name", sent.GetDisplayName()),
		Description: fields.text("description", sent.GetDescription()),
	}
	if kind := sent.GetType(); fields["type"] && pb.Skill_Type_name[int32(kind)] == "" {
		return edit, fault.Errorf(fault.ErrInvalid, "type %d is not SIMPLE", kind)
	}
	if fields["target_state"] {
		state := skill.State(strings.ToLower(strings.TrimPrefix(sent.GetTargetState().String(), "TARGET_STATE_")))
		if state.Check() != nil {
			return edit, fault.Errorf(fault.ErrInvalid,
				"targetState %s is not a state; use one such as TARGET_STATE_ACTIVE", sent.GetTargetState())
		}
		edit.State = &state
	}
	if fields["scanning_config"] {
		policy := sent.GetScanningConfig().GetPolicy()
		name, known := pb.ScanningConfig_Policy_name[int32(policy)]
		if !known {
			return edit, fault.Errorf(fault.ErrInvalid, "scanningConfig.policy %d is not a policy", policy)
		}
		if policy == pb.ScanningConfig_POLICY_UNSPECIFIED {
			name = ""
		}
		edit.Choices = map[string]string{scanningAttribute: name}
	}
	return edit, nil
}

func (a *agentRegistry) CreateSkill(ctx context.Context, req *pb.CreateSkillRequest) (*longrunningpb.Operation, error) {
	r, err := newSkill(req.GetParent(), req.GetSkillId())
	if err != nil {
		return nil, err
	}
	edit, err := settings(req.GetSkill(), fieldsSet(req.GetSkill()))
	if err != nil {
		return nil, err
	}
	intent := createSkill.intent(r, req.GetRequestId())
	first := req.GetSkill().GetInitialRevision()
	if first == nil {
		return r.done(a.Curator.CreateSkill(ctx, edge.Caller(ctx), r.target(intent), edit))
	}
	archive, err := archiveOf(first)
	if err != nil {
		return nil, err
	}
	return a.publish(ctx, r, archive, publish.Request{Existence: publish.MustBeNew, Edit: edit, Intent: intent})
}

// publish stores an archive as a revision of the resource's skill.
func (d door) publish(ctx context.Context, r resource, archive []byte, req publish.Request) (*longrunningpb.Operation, error) {
	req.Namespace, req.Source = r.namespace, publish.Source{Archive: archive, Name: r.ref.Name}
	published, err := d.Publisher.Publish(ctx, edge.Caller(ctx), req)
	return r.done(published.Outcome, err)
}

func (a *agentRegistry) GetSkill(ctx context.Context, req *pb.GetSkillRequest) (*pb.Skill, error) {
	r, s, err := a.getSkill(ctx, req.GetName())
	if err != nil {
		return nil, err
	}
	return r.skillMessage(s), nil
}

func (a *agentRegistry) UpdateSkill(ctx context.Context, req *pb.UpdateSkillRequest) (*longrunningpb.Operation, error) {
	sent := req.GetSkill()
	r, err := a.skillNamed(ctx, sent.GetName(), toWrite)
	if err != nil {
		return nil, err
	}
	fields, err := fieldsToUpdate(req.GetUpdateMask(), sent, func() (proto.Message, error) {
		return a.GetSkill(ctx, &pb.GetSkillRequest{Name: sent.GetName()})
	})
	if err != nil {
		return nil, err
	}
	if fields["initial_revision"] {
		return nil, fault.Errorf(fault.ErrInvalid,
			"initialRevision is read only on create; create a revision and set defaultRevision instead")
	}
	edit, err := settings(sent, fields)
	if err == nil && fields["default_revision"] {
		edit.Default, err = a.ownRevision(ctx, r, sent.GetDefaultRevision())
	}
	if err != nil {
		return nil, err
	}
	return r.done(a.Curator.UpdateSkill(ctx, edge.Caller(ctx), r.target(updateSkill.intent(r, req.GetRequestId())), edit))
}

// ownRevision parses the full name or the ID of one of a skill's revisions. The
// empty name is no revision.
func (d door) ownRevision(ctx context.Context, owner resource, name string) (*skill.Ref, error) {
	if !strings.Contains(name, "/") {
		return new(revisionRef(owner.ref.Name, name)), nil
	}
	r, err := d.revisionNamed(ctx, name, toWrite)
	if err == nil && (r.namespace != owner.namespace || r.ref.Name != owner.ref.Name) {
		err = fault.Errorf(fault.ErrInvalid, "defaultRevision %.200q is not a revision of skill %q", name, owner.ref.Name)
	}
	return &r.ref, err
}

func (a *agentRegistry) DeleteSkill(ctx context.Context, req *pb.DeleteSkillRequest) (*longrunningpb.Operation, error) {
	r, err := a.skillNamed(ctx, req.GetName(), toWrite)
	if err != nil {
		return nil, err
	}
	target := r.target(deleteSkill.intent(r, req.GetRequestId()))
	return r.done(a.Curator.DeleteSkill(ctx, edge.Caller(ctx), target, curate.DeleteOptions{OnlyIfEmpty: !req.GetForce()}))
}

func (a *agentRegistry) ListSkills(ctx context.Context, req *pb.ListSkillsRequest) (*pb.ListSkillsResponse, error) {
	p, _, err := parseName(req.GetParent())
	if err != nil {
		return nil, err
	}
	list, err := filtered(p, req.GetFilter(), plainState)
	if err != nil {
		return nil, err
	}
	list.Page = pageOf(req.GetPageSize(), req.GetPageToken())
	if len(list.States) == 0 { // Publishers look for their drafts here, and no agent does.
		list.States = skill.States()
	}
	listing, err := a.Catalog.ListSkills(ctx, edge.Caller(ctx), list)
	if err != nil {
		return nil, err
	}
	return &pb.ListSkillsResponse{Skills: each(listing.Items, p.skillMessage), NextPageToken: listing.Next}, nil
}

func each[T, M any](items []T, message func(T) M) []M {
	messages := make([]M, len(items))
	for i, item := range items {
		messages[i] = message(item)
	}
	return messages
}
