package curate

import (
	"context"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// CreateSkill makes a skill that has no revision yet.
func (sv *Service) CreateSkill(ctx context.Context, c access.Caller, t skilltx.Target, edit skilltx.Edit) (skilltx.Outcome, error) {
	return sv.writer.WriteName(ctx, c, t, skill.Publisher, func(ch *skilltx.Change) (err error) {
		if err := edit.Check(); err != nil {
			return err
		}
		if ch.Skill != nil && ch.SeesSkill(ch.Skill) {
			return skill.ErrSkillExists(ch.NS.Name, t.Ref.Name)
		}
		if ch.Skill == nil {
			if ch.Skill, err = ch.Store.InsertSkill(ctx, ch.NS.ID, t.Ref.Name); err != nil {
				return err
			}
		}
		ch.EndProposal(ch.Principal)
		ch.Record("skill.create", 0)
		return sv.editSettings(ctx, ch, edit)
	})
}

// UpdateSkill changes a skill's settings.
func (sv *Service) UpdateSkill(ctx context.Context, c access.Caller, t skilltx.Target, edit skilltx.Edit) (skilltx.Outcome, error) {
	return sv.updateSkill(ctx, c, t, edit, nil)
}

// PreviewUpdate is the dry run of [Service.UpdateSkill].
func (sv *Service) PreviewUpdate(ctx context.Context, c access.Caller, t skilltx.Target, edit skilltx.Edit) (skilltx.Outcome, error) {
	return sv.updateSkill(ctx, c, t, edit, skilltx.ErrDryRun)
}

// updateSkill ends its change with end, which is nil or [skilltx.ErrDryRun].
func (sv *Service) updateSkill(
	ctx context.Context, c access.Caller, t skilltx.Target, edit skilltx.Edit, end error,
) (skilltx.Outcome, error) {
	takes := nothing
	if edit.State != nil && !edit.State.Served() {
		takes = wholeSkill
	}
	outcome, _, err := sv.withdraw(ctx, c, t, skill.Publisher, takes, func(ch *skilltx.Change) error {
		if err := edit.Check(); err != nil {
			return err
		}
		wasServed := ch.Skill.State.Served()
		if err := sv.editSettings(ctx, ch, edit); err != nil {
			return err
		}
		if wasServed && (!ch.Skill.TargetState.Served() || ch.Skill.DefaultNumber == 0) {
			if err := sv.warnOfUse(ctx, ch); err != nil {
				return err
			}
		}
		return end
	})
	return outcome, err
}

// editSettings applies a checked edit that may name a replacement. One that the skill
// already has is not checked again, so that it never stands in the way of another edit.
func (sv *Service) editSettings(ctx context.Context, ch *skilltx.Change, edit skilltx.Edit) error {
	before := ch.Skill.Deprecation.Replacement
	if err := ch.ApplyEdit(ctx, edit); err != nil {
		return err
	}
	if after := ch.Skill.Deprecation.Replacement; after == "" || after == before {
		return nil
	}
	return sv.checkNewReplacement(ctx, ch)
}
