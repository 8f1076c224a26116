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
	// Reach, if set, returns the namespaces in which a skill of that namespace looks for its
	// replacement, in order of precedence. Otherwise it looks in Namespaces.
	Reach func(namespaceID int64) []int64
}

// view is a filter applied to the index. It is good until the index changes, for one
// goroutine that holds the lock.
type view struct {
	Filter
	segments []*segment
	order    map[*segment]int
	index    *Index
	// offered says, for each skill of a shared name that has been asked about, whether it is admitted.
	offered map[*entry]bool
	// copies holds the skills in offered that are turned away only because an identical skill
	// is offered.
	copies map[*entry]identicalCopy
	totals
	examples int
}

// identicalCopy describes a skill that has the name and the files of one in an earlier namespace.
type identicalCopy struct {
	of *entry
	// taught is true if it has an example request that no earlier copy has.
	taught bool
}

func (ix *Index) view(f Filter) *view {
	v := &view{Filter: f, order: make(map[*segment]int, len(f.Namespaces)), index: ix}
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
	return v.index.entries[id]
}

// admits reports whether a skill passes the filter. It also turns away a copy of a skill that
// an earlier namespace offers. Doing so here keeps many copies from crowding other skills out.
func (v *view) admits(e *entry) bool {
	if _, covered := v.order[e.segment]; !covered {
		return false
	}
	if v.Draft != nil && e.Name == v.Draft.entry.Name {
		return e == v.Draft.entry && v.matches(e)
	}
	if v.Layered && len(v.index.former[e.Name]) > 0 { // A former name hides later namespaces' skills, as a present one does.
		if meant, led := v.index.named(v.Namespaces, e.Name); led {
			return e == meant && v.matches(e)
		}
	}
	if len(v.segments) == 1 || e.namesake == nil && v.index.namesakes[e.Name] == e {
		return v.matches(e)
	}
	if _, settled := v.offered[e]; !settled {
		v.settle(e.Name)
	}
	return v.offered[e]
}

// admitsExamples is admits for the example requests of a skill. A namespace teaches its own copy
// of a skill, so a copy that is turned away can still be found by requests that only it has.
// The pager then keeps the best of the copies.
func (v *view) admitsExamples(e *entry) bool { return v.admits(e) || v.copies[e].taught }

// offeredCopy returns the identical skill that is offered in e's place, or else e.
func (v *view) offeredCopy(e *entry) *entry {
	if !v.admits(e) && v.copies[e].of != nil {
		return v.copies[e].of
	}
	return e
}

// settle decides which skills of one name are admitted. It takes them all at once, so that the
// work grows with their number and not with the number of namespaces.
func (v *view) settle(name string) {
	var namesakes []*entry
	for e := v.index.namesakes[name]; e != nil; e = e.namesake {
		if _, covered := v.order[e.segment]; covered {
			namesakes = append(namesakes, e)
		}
	}
	slices.SortStableFunc(namesakes, func(a, b *entry) int { return v.order[a.segment] - v.order[b.segment] })
	if v.offered == nil {
		v.offered, v.copies = map[*entry]bool{}, map[*entry]identicalCopy{}
	}
	type lesson struct{ digest, request string }
	first, known := map[string]*entry{}, map[lesson]bool{}
	for _, e := range namesakes {
		fits := (!v.Layered || e.segment == namesakes[0].segment) && v.matches(e)
		v.offered[e] = fits && first[e.Digest] == nil
		if !fits || e.Digest == "" {
			continue
		}
		if v.offered[e] {
			first[e.Digest] = e
			continue
		}
		c := identicalCopy{of: first[e.Digest]}
		if !slices.Equal(e.Examples, c.of.Examples) { // Most copies have only the package's examples.
			for _, request := range e.Examples {
				if l := (lesson{e.Digest, request}); !known[l] && !slices.Contains(c.of.Examples, request) {
					known[l], c.taught = true, true
				}
			}
		}
		v.copies[e] = c
	}
}

// reading keeps one goroutine's view while it releases and retakes the index's lock. With
// thousands of namespaces a view is costly, so it is made again only after the index has
// changed.
type reading struct {
	index   *Index
	filter  Filter
	view    *view
	changes int64
}

func (ix *Index) reading(f Filter) *reading { return &reading{index: ix, filter: f} }

func (r *reading) do(use func(*view)) {
	r.index.mu.RLock()
	defer r.index.mu.RUnlock()
	if r.view == nil || r.changes != r.index.changes {
		r.view, r.changes = r.index.view(r.filter), r.index.changes
	}
	use(r.view)
}

func (ix *Index) read(f Filter, use func(*view)) { ix.reading(f).do(use) }

func (v *view) matches(e *entry) bool {
	for key, want := range v.Labels {
		if got, ok := e.Labels[key]; !ok || got != want {
			return false
		}
	}
	return slices.Contains(v.States, e.State) && (!v.ForModel || !e.Manual) && (v.Match == nil || v.Match(e.document()))
}

// selective reports whether the filter is likely to turn most skills away.
func (v *view) selective() bool {
	return len(v.Labels) > 0 || v.Match != nil || !slices.Contains(v.States, skill.Active)
}

// where lists up to limit of the skills that admit accepts.
func (v *view) where(admit func(*entry) bool, limit int) (found []*entry) {
	for _, s := range v.segments {
		for _, e := range s.entries {
			if len(found) == limit {
				return found
			}
			if e != nil && admit(e) {
				found = append(found, e)
			}
		}
	}
	return found
}

// ids is like [view.where], but returns the skills' IDs.
func (v *view) ids(admit func(*entry) bool, limit int) (ids []int64) {
	for _, e := range v.where(admit, limit) {
		ids = append(ids, e.ID)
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
