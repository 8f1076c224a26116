package curate

import (
	"context"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Who is affected by a withdrawal is worked out before its transaction, so that no lock waits for
// that, and no failure in it stops the change.

// extent says how much of its target a change takes away.
type extent int

const (
	nothing extent = iota
	wholeSkill
	oneRevision
	// withCopies is a revision, and the others of its namespace that have its files.
	withCopies
)

// whoLoses reports who would lose the target. If there is no such target it reports nobody, and
// leaves the error to the write.
func (sv *Service) whoLoses(
	ctx context.Context, c access.Caller, t skilltx.Target, role skill.Role, takes extent,
) (none affected.Report, err error) {
	v, ns, err := sv.access.Authorize(ctx, c, t.Namespace, role)
	if err != nil {
		return none, err
	}
	if t.Ref.Number != 0 { // The write follows a pin that has an old name.
		if t.Namespace, t.Ref, err = sv.catalog.PresentName(ctx, v, ns, t.Ref); err != nil {
			return none, err
		}
		if v, ns, err = sv.access.Authorize(ctx, c.Counted(), t.Namespace, role); err != nil {
			return none, err
		}
	}
	matches, err := sv.store.Resolve(ctx, []int64{ns.ID}, t.Ref, false)
	if err != nil || len(matches) == 0 {
		return none, err
	}
	switch m := matches[0]; {
	case takes == wholeSkill:
		return sv.affected.Withdrawing(ctx, v, store.SkillRevision{SkillID: m.Skill.ID}), nil
	case m.Revision == nil:
		return none, nil
	case takes == oneRevision:
		return sv.affected.Withdrawing(ctx, v, store.SkillRevision{SkillID: m.Skill.ID, Number: m.Revision.Number}), nil
	}
	copies, err := sv.store.Copies(ctx, []int64{ns.ID}, matches[0].Revision.Digest)
	if err != nil {
		return none, err
	}
	return sv.affected.Withdrawing(ctx, v, maintainedAmong(v, copies)...), nil
}

// maintainedAmong returns the copies that the viewer can withdraw.
func maintainedAmong(v *access.Viewer, copies []store.Copy) (keys []store.SkillRevision) {
	for _, cp := range copies {
		if v.Has(cp.NamespaceID, skill.Maintainer) {
			keys = append(keys, store.SkillRevision{SkillID: cp.SkillID, Number: cp.Number})
		}
	}
	return keys
}

// withdraw is [skilltx.Writer.Write] for a change that may take its target away from agents. The
// change's audit event and its warnings say who is affected.
func (sv *Service) withdraw(
	ctx context.Context, c access.Caller, t skilltx.Target, role skill.Role, takes extent, fn func(*skilltx.Change) error,
) (outcome skilltx.Outcome, report affected.Report, err error) {
	if takes != nothing {
		if report, err = sv.whoLoses(ctx, c, t, role, takes); err != nil {
			return outcome, report, err
		}
		c = c.Counted()
	}
	outcome, err = sv.writer.Write(ctx, c, t, role, func(ch *skilltx.Change) error {
		defer report.Audit(ch)
		return fn(ch)
	})
	// These come after the write, so that its stored operation, which others can read, lacks them.
	outcome.Warnings = append(outcome.Warnings, report.Warnings()...)
	return outcome, report, err
}
