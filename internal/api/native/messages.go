package native

import (
	"cmp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

func each[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

func pageOf(req interface {
	GetPageSize() int32
	GetPageToken() string
},
) page.Request {
	return page.Request{Size: int(req.GetPageSize()), Token: req.GetPageToken()}
}

// refOf joins a skill's name and an optional revision number or tag.
func refOf(name, revision string) (skill.Ref, error) {
	if strings.Contains(name, "@") {
		return skill.Ref{}, fault.Errorf(fault.ErrInvalid,
			"this takes a skill's name alone, not a name with a revision or tag such as %.160q", name)
	}
	if revision != "" {
		name += "@" + revision
	}
	return skill.ParseRef(name)
}

// named is a request about one skill.
type named interface {
	GetNamespace() string
	GetName() string
}

// targetOf reads what a write is for, with its revision and etag if it has them.
func targetOf(req named) (target skilltx.Target, err error) {
	revision := ""
	if r, ok := req.(interface{ GetRevision() string }); ok {
		revision = r.GetRevision()
	}
	if r, ok := req.(interface{ GetEtag() string }); ok {
		target.ETag = r.GetEtag()
	}
	target.Namespace = req.GetNamespace()
	target.Ref, err = refOf(req.GetName(), revision)
	return target, err
}

func statesOf(states []string) []skill.State {
	return each(states, func(s string) skill.State { return skill.State(s) })
}

func timeMessage(t *time.Time) *timestamppb.Timestamp {
	if t == nil || t.IsZero() {
		return nil
	}
	return timestamppb.New(*t)
}

func timeOf(field string, t *timestamppb.Timestamp) (time.Time, error) {
	if t == nil {
		return time.Time{}, nil
	}
	if !t.IsValid() {
		return time.Time{}, fault.Errorf(fault.ErrInvalid, "%s is not a time between the years 1 and 9999", field)
	}
	return t.AsTime(), nil
}

func skillMessage(s *skill.Skill) *pb.Skill {
	m := &pb.Skill{
		Name: s.Name, Namespace: s.Namespace, Description: s.Description(), DisplayName: s.DisplayName(), Uid: s.UID,
		State: string(s.State), Labels: s.Labels, DefaultRevision: int32(s.DefaultNumber), Tags: map[string]int32{},
		Deprecation: deprecationMessage(s), Etag: s.ETag(), Renamed: renamedMessage(s), OldNames: each(s.OldNames, skill.FullName.String),
		CreateTime: timeMessage(&s.CreatedAt), UpdateTime: timeMessage(&s.UpdatedAt), DeleteTime: timeMessage(s.DeletedAt),
	}
	if s.Default != nil {
		m.Digest, m.Tokens = s.Default.Digest, tokensMessage(s.Name, m.GetDescription(), s.Default)
	}
	for tag, number := range s.Tags {
		m.Tags[tag] = int32(number)
	}
	if s.DeletedAt != nil {
		m.ExpireTime = timestamppb.New(s.DeletedAt.Add(skill.RestoreWindow))
	}
	return m
}

func renamedMessage(s *skill.Skill) *pb.Renamed {
	if s.Renamed == nil {
		return nil
	}
	return &pb.Renamed{OldName: s.Renamed.From.String(), NewName: s.Renamed.To.String()}
}

// publishedMessage is skillMessage for a skill that may have no default
// revision yet, and so no description but that of the one just published.
func publishedMessage(o skilltx.Outcome) *pb.Skill {
	m := skillMessage(o.Skill)
	m.Description = cmp.Or(m.GetDescription(), o.Revision.Description())
	return m
}

func tokensMessage(name, description string, r *skill.Revision) *pb.TokenEstimate {
	return &pb.TokenEstimate{L1: int32(skill.SummaryTokens(name, description)), L2: int32(r.InstructionTokens)}
}

func deprecationMessage(s *skill.Skill) *pb.Deprecation {
	if s.TargetState != skill.Deprecated {
		return nil
	}
	return &pb.Deprecation{Reason: s.Deprecation.Reason, Replacement: s.Deprecation.Replacement}
}

// briefRevisionMessage leaves out what only a person needs.
func briefRevisionMessage(s *skill.Skill, r *skill.Revision) *pb.Revision {
	m := &pb.Revision{
		Number: int32(r.Number), Digest: r.Digest, Uid: r.UID, Namespace: s.Namespace, Skill: s.Name,
		Status: string(r.Status), StatusReason: r.StatusReason, Author: r.Author, Reviewer: r.Reviewer,
		Description: r.Description(), Tokens: tokensMessage(s.Name, r.Description(), r),
		CreateTime: timeMessage(&r.CreatedAt), PurgeTime: timeMessage(r.PurgedAt), Source: r.Source,
	}
	if r.Origin != (skill.Origin{}) {
		m.Origin = &pb.Origin{
			Repository: r.Origin.Repository, Commit: r.Origin.Commit, Path: r.Origin.Path,
			Plugin: r.Origin.Plugins.First(), OtherPlugins: r.Origin.Plugins.Others(),
		}
	}
	return m
}

func revisionMessage(s *skill.Skill, r *skill.Revision) *pb.Revision {
	m := briefRevisionMessage(s, r)
	m.Warnings, m.Signature = each(r.Warnings, warningMessage), signatureMessage(s, r)
	m.Capabilities, m.NewCapabilities, m.HeldBy = capabilitiesMessage(r.Capabilities), capabilitiesMessage(r.New), r.HeldBy
	if m.Siblings = each(r.Siblings, siblingMessage); r.Status == skill.Pending {
		m.Labels = r.Labels
	}
	if request := r.Request; request.Waits() {
		m.WaitingChange = &pb.WaitingChange{
			Kind: string(request.Kind), Author: request.Author, Source: request.Source, Commit: request.Commit,
			CreateTime: timeMessage(&request.CreatedAt),
		}
	}
	m.Findings, m.Checks = each(r.Findings, findingMessage), each(r.Verdicts(), verdictMessage)
	return m
}

func findingMessage(f skill.Finding) *pb.Finding {
	m := &pb.Finding{
		Number: count(f.Number), Rule: f.Rule, Severity: string(f.Severity), File: f.File, Line: count(f.Line),
		Message: f.Message, Fix: f.Fix,
	}
	if w := f.Waiver; w != nil {
		m.Waiver = &pb.Waiver{Principal: w.Principal, Reason: w.Reason, CreateTime: timeMessage(&w.Time)}
	}
	return m
}

func capabilitiesMessage(c *skill.Capabilities) *pb.Capabilities {
	if c == nil {
		return nil
	}
	return &pb.Capabilities{
		License: c.License, LicenseFrom: c.LicenseFrom, AllowedTools: c.AllowedTools,
		Scripts: c.Scripts, Hosts: c.Hosts, Truncated: c.Truncated,
	}
}

func siblingMessage(s skill.Sibling) *pb.Sibling {
	return &pb.Sibling{Mention: s.Mention, Name: s.Name}
}

func warningMessage(w skill.Warning) *pb.Warning {
	return &pb.Warning{Code: w.Code, File: w.File, Line: int32(w.Line), Message: w.Message}
}

func fileMessage(f skill.FileInfo) *pb.FileInfo {
	return &pb.FileInfo{Path: f.Path, Size: int32(f.Size), Executable: f.Executable, Sha256: f.SHA256, Tokens: int32(f.Tokens)}
}
