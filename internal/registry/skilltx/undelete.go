package skilltx

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// UndeleteInMemory undeletes a revision, without the aliases that others have
// taken since. The caller saves it.
func (ch *Change) UndeleteInMemory(ctx context.Context, rev *skill.Revision) error {
	for _, alias := range slices.Clone(rev.Aliases) {
		taken, err := ch.AliasTaken(ctx, alias)
		if err != nil {
			return err
		}
		rev.Aliases = slices.DeleteFunc(rev.Aliases, func(a string) bool { return taken && a == alias })
	}
	ch.Revision, rev.DeletedAt = rev, nil
	ch.Record("revision.undelete", rev.Number)
	return nil
}

// AliasTaken reports whether a revision of the skill that is not deleted has that alias.
func (ch *Change) AliasTaken(ctx context.Context, alias string) (bool, error) {
	matches, err := ch.Store.Resolve(ctx, []int64{ch.NS.ID}, skill.Ref{Name: ch.Name.Name, Alias: alias}, false)
	return len(matches) > 0 && matches[0].Revision != nil, err
}
