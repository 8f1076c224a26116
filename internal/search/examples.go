package search

import (
	"math"
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// example is one of a skill's example requests.
type example struct {
	owner *entry
	// key is its [skill.RequestKey], and terms counts its distinct terms.
	key   string
	terms int
}

// exampleIndex finds one namespace's example requests by their words. It is apart
// from the skills' own terms, so that examples change no other signal.
type exampleIndex struct {
	// list has a nil owner where a skill has been removed.
	list []example
	// byTerm and byKey hold indexes into list.
	byTerm, byKey map[string][]int32
	live          int
}

func (x *exampleIndex) add(e *entry) {
	if len(e.Examples) == 0 {
		return
	}
	if x.byTerm == nil {
		x.byTerm, x.byKey = map[string][]int32{}, map[string][]int32{}
	}
	e.firstExample = int32(len(x.list))
	for _, request := range e.Examples {
		place, key := int32(len(x.list)), skill.RequestKey(request)
		terms := slices.Compact(slices.Sorted(slices.Values(Terms(request))))
		for _, term := range terms {
			x.byTerm[term] = append(x.byTerm[term], place)
		}
		x.byKey[key] = append(x.byKey[key], place)
		x.list = append(x.list, example{owner: e, key: key, terms: len(terms)})
	}
	x.live += len(e.Examples)
}

func (x *exampleIndex) remove(e *entry) {
	for i := range e.Examples {
		x.list[int(e.firstExample)+i].owner = nil
	}
	if x.live -= len(e.Examples); len(x.list) <= 2*x.live {
		return
	}
	old := x.list
	*x = exampleIndex{}
	for place, ex := range old {
		if ex.owner != nil && (place == 0 || old[place-1].owner != ex.owner) {
			x.add(ex.owner)
		}
	}
}

// taught reports whether some example request has a term.
func (v *view) taught(stem string) bool {
	return slices.ContainsFunc(v.segments, func(s *segment) bool {
		return slices.ContainsFunc(s.examples.byTerm[stem], func(place int32) bool { return s.examples.list[place].owner != nil })
	})
}

// IsExample reports whether text is an example request of a skill that the filter admits.
func (ix *Index) IsExample(f Filter, text string) (found bool) {
	key := skill.RequestKey(text)
	ix.read(f, func(v *view) {
		for _, s := range v.segments {
			for _, place := range s.examples.byKey[key] {
				owner := s.examples.list[place].owner
				found = found || owner != nil && v.admitsExamples(owner)
			}
		}
	})
	return found
}

// resemblance says how like a query the closest of a skill's examples is.
type resemblance struct {
	// overlap is from 0, for no word in common, to 1, for the same words.
	overlap    float64
	similarity float64
	// exact is true if the query is the example.
	exact bool
}

const (
	// unrelatedExample is the closeness that requests on different subjects can have.
	unrelatedExample = 0.26
	// Requests share words of phrasing, so overlap says less than the same similarity.
	overlapDiscount = 0.15
)

// closeness is on the scale of a similarity.
func (r resemblance) closeness() float64 { return max(r.similarity, r.overlap-overlapDiscount) }

func (r resemblance) signal() float64 { return max(r.closeness()-unrelatedExample, 0) }

// byExamples compares the query's words with every example request. Only a
// skill's closest one counts, so that having many is no advantage in itself.
func (v *view) byExamples(q *query, r *Request, admit func(*entry) bool) map[int64]resemblance {
	if v.examples == 0 {
		return nil
	}
	found, key, whole := map[int64]resemblance{}, skill.RequestKey(r.Text), 0.0
	for _, t := range q.terms[:q.asked] {
		whole += v.worth(t)
	}
	type shared struct{ worth, terms float32 }
	for _, s := range v.segments {
		x := &s.examples
		counts := func(ex example) bool {
			return ex.owner != nil && (ex.owner.ID != r.Without || ex.key != key) && admit(ex.owner)
		}
		sums := make([]shared, len(x.list))
		for _, t := range q.terms[:q.asked] {
			worth := float32(v.worth(t))
			for _, place := range x.byTerm[t.stem] {
				sums[place].worth += worth
				sums[place].terms++
			}
		}
		for place, sum := range sums {
			if sum.terms == 0 {
				continue
			}
			// The overlap is the geometric mean of two shares: how much of the query the
			// example has, and how much of the example the query has.
			ex := x.list[place]
			overlap := math.Sqrt(float64(sum.worth) / whole * float64(sum.terms) / float64(ex.terms))
			if overlap-overlapDiscount > unrelatedExample && counts(ex) && overlap > found[ex.owner.ID].overlap {
				found[ex.owner.ID] = resemblance{overlap: overlap}
			}
		}
		for _, place := range x.byKey[key] {
			if ex := x.list[place]; counts(ex) {
				found[ex.owner.ID] = resemblance{overlap: 1, exact: true}
			}
		}
	}
	return found
}

// withExamples lists the skills that have example requests and that admit accepts.
func (v *view) withExamples(admit func(*entry) bool) (ids []int64) {
	for _, s := range v.segments {
		for place, ex := range s.examples.list {
			if ex.owner != nil && int(ex.owner.firstExample) == place && admit(ex.owner) {
				ids = append(ids, ex.owner.ID)
			}
		}
	}
	return ids
}

// Taught returns the stored skills that the filter admits and that have example requests.
func (ix *Index) Taught(f Filter) (taught []*Document) {
	ix.read(f, func(v *view) {
		for _, id := range v.withExamples(v.admits) {
			if id != DraftID {
				taught = append(taught, v.entry(id).document())
			}
		}
	})
	return taught
}
