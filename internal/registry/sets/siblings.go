package sets

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// gaps finds the siblings that a plan's members would lack. A set's own update has nobody to
// warn, so it looks only if a member leaves, for the sake of its audit event.
func (sv *Service) gaps(ctx context.Context, d draft, p plan, changes []Change) affected.Gaps {
	if p.Cause == causeFollow && !slices.ContainsFunc(changes, func(c Change) bool { return c.To == nil }) {
		return affected.Gaps{}
	}
	return sv.gapsBetween(ctx, d.Viewer, d.ns, d.members, p.members)
}

func (sv *Service) gapsBetween(ctx context.Context, v *access.Viewer, ns *skill.Namespace, before, after []Member) affected.Gaps {
	stored := func(members []Member) (rows []store.Member) {
		for _, m := range readable(v, members) {
			rows = append(rows, m.Member)
		}
		return rows
	}
	return sv.config.Affected.GapsIn(ctx, v, ns, stored(before), stored(after))
}

// addWarnings gives some proposals their warnings, and returns the size of those. They share one
// time limit, since each needs all of its set's members, and a long queue must still be listed.
func (sv *Service) addWarnings(ctx context.Context, v *access.Viewer, proposals ...*Proposal) (size int) {
	ctx, cancel := context.WithTimeout(ctx, affected.Patience)
	defer cancel()
	for _, p := range proposals {
		if !makesVersion(&p.Proposal) {
			continue
		}
		var err error
		if p.Warnings, err = sv.warningsOf(ctx, v, p); err != nil {
			p.Warnings = affected.UnknownGaps().Warnings()
		}
		for _, w := range p.Warnings {
			size += len(w.Message)
		}
	}
	return size
}

func (sv *Service) warningsOf(ctx context.Context, v *access.Viewer, p *Proposal) ([]skill.Warning, error) {
	diff, err := sv.diffOf(ctx, v, &p.Proposal, allChanges)
	if err != nil {
		return nil, err
	}
	base, err := sv.members(budget.Unheld(ctx), v, p.SetID, p.Base, p.Base) // They are no part of the reply.
	if err != nil {
		return nil, err
	}
	gaps := sv.gapsBetween(ctx, v, v.Namespace(p.set.NamespaceID), base, diff.appliedTo(base))
	return append(firstWarnings(withdrawnAmong(readable(v, diff.after))), gaps.Warnings()...), nil
}
