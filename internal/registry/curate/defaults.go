package curate

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// Rollback makes the target's revision the default or, given none, the newest
// available one before the present default that has not been rolled back.
// It does not ask whether the revision has passed today's checks, so that nothing stands in
// the way in an emergency. Nor do tags, restores and sets.
func (sv *Service) Rollback(ctx context.Context, c access.Caller, t skilltx.Target) (skilltx.Outcome, error) {
	return sv.writer.Write(ctx, c, t, skill.Publisher, func(ch *skilltx.Change) (err error) {
		ref := t.Ref
		if !ref.Pinned() {
			if ref.Number, err = ch.NewestNotRolledBack(ctx, ch.Skill.DefaultNumber); err != nil {
				return err
			}
			if ref.Number == 0 {
				return fault.Errorf(fault.ErrPrecondition, "skill %q has no earlier available revision to roll back to; "+
					"to return to a revision that was itself rolled back, name it as NAME@NUMBER", ref.Name)
			}
		}
		return ch.SetDefault(ctx, ref)
	})
}
