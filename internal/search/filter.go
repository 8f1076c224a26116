package search

import (
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// Filter says which skills a search covers.
type Filter struct {
	// Namespaces are IDs, in order of precedence.
	Namespaces []int64
	// Layered hides a skill whose name an earlier namespace has.
	Layered bool
	States  []skill.State
	Labels  map[string]string
	// ForModel leaves out the skills that only a user may ask for.
	ForModel bool
	// Match, if set, is a further test.
	Match func(*Document) bool
	// Draft, if set, is searched as though it had been published, in place of any
	// skill of its name.
	Draft *Draft
}

// view is a filter applied to the index. It is good while the lock is held.
type view struct {
	Filter
	segments []*segment
	order    map[*segment]int
	entries  map[int64]*entry
	totals
	examples int
}

func (ix *Index) view(f Filter) *view {
	v := &view{Filter: f, order: make(map[*segment]int, len(f.Namespaces)), entries: ix.entries}
	if f.Draft != nil {
		v.cover(f.Draft.entry.segment)
	}
	for _, id := range f.Namespaces {
		v.cover(ix.segments[id])
	}
	return v
}

func (v *view) cover(s *segment) {
	if _, repeated := v.order[s]; s == nil || repeated {
		return
	}
	v.order[s] = len(v.segments)
	v.segments = append(v.segments, s)
	v.live += s.live
	v.headTerms += s.headTerms
	v.allTerms += s.allTerms
	v.distinctTerms += s.distinctTerms
	v.examples += s.examples.live
}

// entry returns the skill with an ID, or nil.
func (v *view) entry(id int64) *entry {
	if id == DraftID && v.Draft != nil {
		return v.Draft.entry
	}
	return v.entries[id]
}

// admits also turns away a copy of a skill that an earlier namespace offers.
// Doing so here keeps many copies from crowding other skills out.
func (v *view) admits(e *entry) bool {
	position, covered := v.order[e.segment]
	if !covered || !v.matches(e) {
		return false
	}
	for _, earlier := range v.segments[:position] {
		twin := earlier.byName[e.Name]
		if twin != nil && (v.Layered || e.Digest != "" && twin.Digest == e.Digest && v.matches(twin)) {
			return false
		}
	}
	return true
}

func (v *view) matches(e *entry) bool {
	for key, want := range v.Labels {
		if got, ok := e.Labels[key]; !ok || got != want {
			return false
		}
	}
	return slices.Contains(v.States, e.State) && !(v.ForModel && e.Manual) && (v.Match == nil || v.Match(&e.Document))
}

// selective reports whether the filter is likely to turn most skills away.
func (v *view) selective() bool {
	return len(v.Labels) > 0 || v.Match != nil || !slices.Contains(v.States, skill.Active)
}

// ids lists up to limit of the skills that admit accepts.
func (v *view) ids(admit func(*entry) bool, limit int) []int64 {
	var ids []int64
	for _, s := range v.segments {
		for _, e := range s.entries {
			if len(ids) == limit {
				return ids
			}
			if e != nil && admit(e) {
				ids = append(ids, e.ID)
			}
		}
	}
	return ids
}

// before breaks ties in a way that does not depend on the order of publishing.
func (v *view) before(a, b *entry) bool {
	if a.Name != b.Name {
		return a.Name < b.Name
	}
	return v.order[a.segment] < v.order[b.segment]
}
