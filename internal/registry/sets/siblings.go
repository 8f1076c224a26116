package sets

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/store"
)

// gaps finds the siblings that a plan's members would lack. A set's own update has nobody to
// warn, so it looks only if a member leaves, for the sake of its audit event.
func (sv *Service) gaps(ctx context.Context, d draft, p plan, changes []Change) affected.Gaps {
	if p.Cause == causeFollow && !slices.ContainsFunc(changes, func(c Change) bool { return c.To == nil }) {
		return affected.Gaps{}
	}
	stored := func(members []Member) (rows []store.Member) {
		for _, m := range readable(d.Viewer, members) {
			rows = append(rows, m.Member)
		}
		return rows
	}
	return sv.config.Affected.GapsIn(ctx, d.Viewer, d.ns, stored(d.members), stored(p.members))
}
