package curate

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// SetTag points a tag at the target's revision. It also returns the revision that the tag had, or 0.
func (sv *Service) SetTag(ctx context.Context, c access.Caller, t skilltx.Target, tag string) (o skilltx.Outcome, was int, err error) {
	o, err = sv.writer.Write(ctx, c, t, skill.Publisher, func(ch *skilltx.Change) error {
		if err := skill.CheckTag(tag); err != nil {
			return fault.InField("tag", err)
		}
		rev, err := ch.AvailableRevision(ctx, t.Ref)
		if err != nil {
			return err
		}
		was = ch.Skill.Tags[tag]
		return ch.SetTag(tag, rev)
	})
	return o, was, err
}

// DeleteTag removes a tag.
func (sv *Service) DeleteTag(ctx context.Context, c access.Caller, t skilltx.Target, tag string) (skilltx.Outcome, error) {
	return sv.writer.Write(ctx, c, t, skill.Publisher, func(ch *skilltx.Change) error {
		number, found := ch.Skill.Tags[tag]
		if !found {
			return fault.Errorf(fault.ErrNotFound, "skill %q has no tag %.80q", ch.Skill.Name, tag)
		}
		delete(ch.Skill.Tags, tag)
		ch.Record("tag.delete", number, "tag", tag)
		return nil
	})
}
