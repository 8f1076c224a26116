package search

import "github.com/skillreg/skillreg/internal/skill"

// A deprecated skill can name a replacement. Wherever the deprecated skill would stand in a
// ranking, its replacement stands just before it, unless the replacement has earned a better place.

// replacement returns the skill that e names as its replacement, admitted or not, or nil.
func (v *view) replacement(e *entry) *entry {
	if !e.State.HasDeprecation() {
		return nil
	}
	ref, err := skill.ParseRef(e.unpack().Deprecation.Replacement)
	if err != nil {
		return nil // It names none.
	}
	if ref.Qualified != "" {
		if d := v.meant(skill.Origin{}, ref.Qualified); d != nil {
			ref.Name = d.Name
		}
	}
	if v.Draft != nil && v.Draft.entry.Name == ref.Name {
		return v.Draft.entry
	}
	namespaces := v.Namespaces
	if v.Reach != nil {
		namespaces = v.Reach(e.NamespaceID)
	}
	if next, _ := v.index.named(namespaces, ref.Name); next != nil {
		return v.offeredCopy(next)
	}
	return nil
}

// replacements returns the admitted skills that replace e, nearest first: its replacement, that
// one's replacement, and so on. It adds each skill that it passes to met, and stops at one that
// is already there, which also ends a loop.
func (v *view) replacements(e *entry, met map[int64]bool) (chain []*entry) {
	for e = v.replacement(e); e != nil && !met[e.ID]; e = v.replacement(e) {
		met[e.ID] = true
		if v.admits(e) {
			chain = append(chain, e)
		}
	}
	return chain
}

// replacementsFirst returns one tier's ranked candidates with each replacement moved, or added,
// before the skill that it replaces, and with that skill's score. It adds none that an earlier
// tier has ranked, so the order is the same whatever the page's size.
func (v *view) replacementsFirst(ranked []*candidate, r *Request, earlier map[int64]bool) []*candidate {
	byID := make(map[int64]*candidate, len(ranked))
	for _, c := range ranked {
		byID[c.ID] = c
	}
	placed := make(map[int64]bool, len(ranked))
	ordered := make([]*candidate, 0, len(ranked))
	for _, c := range ranked {
		if placed[c.ID] {
			continue
		}
		placed[c.ID] = true
		var chain []*entry
		if c.ID != r.Without { // A trial of a skill's own example must not count its replacement as a rival.
			chain = v.replacements(c.entry, placed)
		}
		for i := len(chain) - 1; i >= 0; i-- {
			if earlier[chain[i].ID] {
				continue
			}
			lifted := byID[chain[i].ID]
			if lifted == nil {
				lifted = &candidate{entry: chain[i], hasVector: true} // It was not compared, so it lacks nothing.
			}
			lifted.score, lifted.replaces = c.score, c.Name
			ordered = append(ordered, lifted)
		}
		ordered = append(ordered, c)
	}
	return ordered
}

// Replacements is for a ranking that is made elsewhere. It takes its deprecated skills, best
// first, and returns for each the skills that replace it and no better one, nearest first.
func (ix *Index) Replacements(f Filter, deprecated []int64) map[int64][]int64 {
	found, met := map[int64][]int64{}, map[int64]bool{}
	ix.read(f, func(v *view) {
		for _, id := range deprecated {
			e := v.entry(id)
			if e == nil || met[id] {
				continue
			}
			met[id] = true
			for _, replacement := range v.replacements(e, met) {
				found[id] = append(found[id], replacement.ID)
			}
		}
	})
	return found
}
