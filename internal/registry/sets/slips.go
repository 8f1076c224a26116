package sets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file warns of changes that are allowed, but that their author may well not mean.

// likelySlips warns of a new set whose name looks like a typo, and of a change that undoes a rollback.
func (sv *Service) likelySlips(ctx context.Context, d draft, name string, p plan, changes []Change) ([]skill.Warning, error) {
	if d.set == nil {
		near := nearestName(name, d.Sets(d.ns), p.Copied)
		if near == "" {
			return nil, nil
		}
		message := fmt.Sprintf("%[1]s.%[2]s is a new set, and its name is close to that of %[1]s.%[3]s, which you may have meant",
			d.ns.Name, name, near)
		return []skill.Warning{{Code: "similar-set", Message: message}}, nil
	}
	if p.Cause == causeRollback || p.Cause == causeFollow {
		return nil, nil
	}
	back, err := sv.rolledBack(ctx, d.opened, changes)
	if len(back) == 0 {
		return nil, err
	}
	message := fmt.Sprintf("this undoes the rollback in version %d, which took away %s",
		d.version.Number, text.FirstFew(back, namedInEvent))
	return []skill.Warning{{Code: "undoes-rollback", Message: message}}, nil
}

// nearestName returns the name of the set that a new name is most likely a slip for, or "". That is one
// which differs in at most a third of its letters, or which it abbreviates or spells out, as "production"
// does "prod". It is never the set that is being copied.
func nearestName(name string, sets []*skill.Set, copied string) (nearest string) {
	from, _ := skill.ParseScope(copied) // If nothing is copied, it names no set.
	least := 0
	for _, set := range sets {
		edits := edlib.OSADamerauLevenshteinDistance(name, set.Name)
		near := 3*edits <= max(len(name), len(set.Name)) || strings.HasPrefix(name, set.Name) || strings.HasPrefix(set.Name, name)
		if near && set.Name != from.Set && (nearest == "" || edits < least) {
			nearest, least = set.Name, edits
		}
	}
	return nearest
}

// rolledBack returns the refs of the revisions that some changes bring, and that the opened version
// took away if it is a rollback.
func (sv *Service) rolledBack(ctx context.Context, o opened, changes []Change) (refs []string, err error) {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.To != nil }) {
		return nil, nil
	}
	version, err := sv.version(ctx, o.version)
	if err != nil || version.Cause != causeRollback {
		return nil, err
	}
	members, err := sv.members(ctx, o.Viewer, o.set.ID, version.Number-1, version.Number-1)
	before := rosterOf(members)
	for _, c := range changes {
		if c.To == nil || c.From != nil && c.From.SkillID == c.To.SkillID && c.From.Number == c.To.Number {
			continue
		}
		if before.byID[c.To.SkillID].Number == c.To.Number {
			refs = append(refs, skill.Ref{Name: c.Name, Number: c.To.Number}.String())
		}
	}
	return refs, err
}
