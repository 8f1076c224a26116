package native

import (
	"context"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// write parses a request's target, makes the change, and renders its outcome.
func write[Reply any](
	req named, render func(skilltx.Outcome) *Reply, change func(skilltx.Target) (skilltx.Outcome, error),
) (*Reply, error) {
	target, err := targetOf(req)
	if err != nil {
		return nil, err
	}
	outcome, err := change(target)
	if err != nil {
		return nil, err
	}
	return render(outcome), nil
}

func asSkill(o skilltx.Outcome) *pb.Skill { return skillMessage(o.Skill) }

// asRevision adds the write's warnings to the revision's own.
func asRevision(o skilltx.Outcome) *pb.Revision {
	message := revisionMessage(o.Skill, o.Revision)
	for _, w := range o.Warnings {
		message.Warnings = append(message.Warnings, warningMessage(w))
	}
	return message
}

func (s *server) UpdateSkill(ctx context.Context, req *pb.UpdateSkillRequest) (*pb.UpdateSkillResponse, error) {
	edit := skilltx.Edit{
		State: (*skill.State)(req.State), DisplayName: req.DisplayName, Description: req.Description,
		Labels: req.GetLabels(), RemoveLabels: req.GetRemoveLabels(),
	}
	if d := req.GetDeprecation(); d != nil {
		edit.Deprecation = &skill.Deprecation{Reason: d.GetReason(), Replacement: d.GetReplacement()}
	}
	render := func(o skilltx.Outcome) *pb.UpdateSkillResponse {
		return &pb.UpdateSkillResponse{Skill: skillMessage(o.Skill), Warnings: each(o.Warnings, warningMessage)}
	}
	return write(req, render, func(t skilltx.Target) (skilltx.Outcome, error) {
		if req.GetValidateOnly() {
			return s.Curator.PreviewUpdate(ctx, edge.Caller(ctx), t, edit)
		}
		return s.Curator.UpdateSkill(ctx, edge.Caller(ctx), t, edit)
	})
}

func (s *server) DeleteSkill(ctx context.Context, req *pb.DeleteSkillRequest) (*pb.DeleteSkillResponse, error) {
	render := func(o skilltx.Outcome) *pb.DeleteSkillResponse {
		return &pb.DeleteSkillResponse{Skill: skillMessage(o.Skill), Warnings: each(o.Warnings, warningMessage)}
	}
	return write(req, render, func(t skilltx.Target) (skilltx.Outcome, error) {
		return s.Curator.DeleteSkill(ctx, edge.Caller(ctx), t, curate.DeleteOptions{ValidateOnly: req.GetValidateOnly()})
	})
}

func (s *server) UndeleteSkill(ctx context.Context, req *pb.UndeleteSkillRequest) (*pb.Skill, error) {
	ref, err := skill.ParseRef(req.GetName())
	if err != nil {
		return nil, err
	}
	outcome, err := s.Curator.Undelete(ctx, edge.Caller(ctx), skilltx.Target{Namespace: req.GetNamespace(), Ref: ref, UID: req.GetUid()})
	if err != nil {
		return nil, err
	}
	return asSkill(outcome), nil
}

func (s *server) RenameSkill(ctx context.Context, req *pb.RenameSkillRequest) (*pb.RenameSkillResponse, error) {
	render := func(o skilltx.Outcome) *pb.RenameSkillResponse {
		return &pb.RenameSkillResponse{Skill: skillMessage(o.Skill), Warnings: each(o.Warnings, warningMessage)}
	}
	return write(req, render, func(t skilltx.Target) (skilltx.Outcome, error) {
		options := curate.RenameOptions{NewName: req.GetNewName(), ValidateOnly: req.GetValidateOnly()}
		return s.Curator.Rename(ctx, edge.Caller(ctx), t, options)
	})
}

func (s *server) FreeSkillName(ctx context.Context, req *pb.FreeSkillNameRequest) (*pb.FreeSkillNameResponse, error) {
	return &pb.FreeSkillNameResponse{}, s.Curator.FreeName(ctx, edge.Caller(ctx), req.GetNamespace(), req.GetName())
}

func (s *server) RollbackSkill(ctx context.Context, req *pb.RollbackSkillRequest) (*pb.Skill, error) {
	return write(req, asSkill, func(t skilltx.Target) (skilltx.Outcome, error) {
		return s.Curator.Rollback(ctx, edge.Caller(ctx), t)
	})
}

func (s *server) SetTag(ctx context.Context, req *pb.SetTagRequest) (*pb.Skill, error) {
	target, err := targetOf(req)
	if err != nil {
		return nil, err
	}
	outcome, was, err := s.Curator.SetTag(ctx, edge.Caller(ctx), target, req.GetTag())
	if err != nil {
		return nil, err
	}
	reply := asSkill(outcome)
	reply.TagMovedFrom = count(was)
	return reply, nil
}

func (s *server) DeleteTag(ctx context.Context, req *pb.DeleteTagRequest) (*pb.Skill, error) {
	return write(req, asSkill, func(t skilltx.Target) (skilltx.Outcome, error) {
		return s.Curator.DeleteTag(ctx, edge.Caller(ctx), t, req.GetTag())
	})
}

func (s *server) SetRevisionStatus(ctx context.Context, req *pb.SetRevisionStatusRequest) (*pb.Revision, error) {
	return write(req, asRevision, func(t skilltx.Target) (skilltx.Outcome, error) {
		return s.Curator.SetStatus(ctx, edge.Caller(ctx), t, skill.Status(req.GetStatus()), req.GetReason(), req.GetValidateOnly())
	})
}

func (s *server) PurgeRevision(ctx context.Context, req *pb.PurgeRevisionRequest) (*pb.Revision, error) {
	return write(req, asRevision, func(t skilltx.Target) (skilltx.Outcome, error) {
		options := curate.PurgeOptions{Reason: req.GetReason(), File: req.GetFile(), ValidateOnly: req.GetValidateOnly()}
		return s.Curator.PurgeRevision(ctx, edge.Caller(ctx), t, options)
	})
}
