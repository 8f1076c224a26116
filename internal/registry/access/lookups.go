package access

import (
	"maps"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// Sets and barred files belong to packages sets and curate, which alone change them. Every
// request may need to know of them, though, so the snapshot carries them beside the roles,
// and these lookups cost no query.

// Sets returns a namespace's sets, in order of name. It checks no role.
func (v *Viewer) Sets(ns *skill.Namespace) []*skill.Set { return v.sets[ns.ID] }

// Set returns the set of that name, or nil. It checks no role.
func (v *Viewer) Set(ns *skill.Namespace, name string) *skill.Set {
	sets := v.sets[ns.ID]
	byName := func(s *skill.Set, name string) int { return strings.Compare(s.Name, name) }
	if i, found := slices.BinarySearchFunc(sets, name, byName); found {
		return sets[i]
	}
	return nil
}

// AllSets returns every set. It checks no role.
func (v *Viewer) AllSets() []*skill.Set { return slices.Concat(slices.Collect(maps.Values(v.sets))...) }

// Barred reports whether an admin has barred the files with that digest, and why.
func (v *Viewer) Barred(digest string) (reason string, barred bool) {
	reason, barred = v.barred[digest]
	return reason, barred
}

// CountBarred returns how many digests are barred.
func (v *Viewer) CountBarred() int { return len(v.barred) }
