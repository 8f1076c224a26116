package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// Mode chooses the rankers of a search.
type Mode int

// The modes. Hybrid without [Request.Vectors] is keywords alone.
const (
	Hybrid Mode = iota
	VectorsOnly
)

// Request is one search.
type Request struct {
	Text   string
	Filter Filter
	// Vectors is nil to search by keywords alone.
	Vectors Vectors
	// PartlyRead says that Vectors stand for only some of the text.
	PartlyRead bool
	Mode       Mode
	// Caution is how much more evidence the cut wants of this model than of the default.
	Caution float64
	// Without is the ID of a skill whose example request Text is, to search as though
	// it lacked that example.
	Without int64
	// Local holds the tidied names to leave out.
	Local         map[string]bool
	MinScore      float64
	Offset, Limit int
	Explain       bool
}

// Page is a run of hits, best first.
type Page struct {
	Hits []Hit
	// Nearest are the best skills under the cut, on a first page that has few hits.
	Nearest []Hit
	// Shadowed are the local names that would have been among the hits.
	Shadowed []string
	More     bool
	// Unembedded reports that some candidate had no vector to compare.
	Unembedded bool
}

// Hit is a skill that a search found.
type Hit struct {
	*Document
	// Score is from 0 to 1, and means the same from one query to the next.
	Score   float64
	Signals []Signal
}

// tier is how many candidates each ranker puts forward.
type tier struct{ keywords, vectors, examples int }

// Nearly every search ends in the first tier. The second is ranked on its own
// and follows it, so that the order is the same whatever the page's size.
var tiers = [...]tier{{keywords: 40, vectors: 24, examples: 12}, {keywords: 1000, vectors: 500, examples: 100}}

// admission makes a test of entries from a view, which lasts only as long as
// one hold of the lock.
type admission func(*view) func(*entry) bool

func admitAll(v *view) func(*entry) bool { return v.admits }

func (ix *Index) read(f Filter, use func(*view)) {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	use(ix.view(f))
}

// Search returns a page of the best skills. It fails only if r.Vectors does.
func (ix *Index) Search(ctx context.Context, r Request) (Page, error) {
	q := parseQuery(r.Text)
	p := pager{request: &r, query: q, ceiling: 1, ranked: map[int64]bool{}, sources: map[string]int64{}}
	var respelt []*entry
	if r.Mode != VectorsOnly {
		ix.read(r.Filter, func(v *view) { respelt = q.respell(v) })
	}
	admit := admitAll
	for _, t := range tiers {
		candidates, exhausted, err := ix.candidates(ctx, &r, q, admit, t, respelt)
		if err != nil {
			return Page{}, err
		}
		if done := p.take(candidates); done || exhausted {
			break
		}
		// Local names stay in the first tier, to be reported, but must not use
		// up the second.
		admit = func(v *view) func(*entry) bool {
			return func(e *entry) bool { return !p.ranked[e.ID] && !r.Local[e.Name] && v.admits(e) }
		}
	}
	return p.Page, nil
}

// candidates gathers and ranks one tier, and reports whether the rankers ran
// out. The lock is not held while vectors are compared, so skills go by ID.
func (ix *Index) candidates(ctx context.Context, r *Request, q *query, admit admission, t tier, respelt []*entry) (candidates []*candidate, exhausted bool, err error) {
	var ids []int64
	resemblances := map[int64]resemblance{}
	if r.Mode != VectorsOnly {
		ix.read(r.Filter, func(v *view) {
			q.measure(v)
			accepts := admit(v)
			for _, e := range slices.Concat(v.byKeywords(q, accepts, t.keywords), v.named(q), respelt) {
				if accepts(e) {
					ids = append(ids, e.ID)
				}
			}
			maps.Copy(resemblances, v.byExamples(q, r, accepts))
		})
	}
	exhausted = len(ids) < t.keywords
	if r.Vectors != nil {
		near, err := ix.nearExamples(ctx, r, admit)
		if err != nil {
			return nil, false, err
		}
		for _, n := range near {
			like := resemblances[n.ID]
			like.similarity = n.Similarity
			resemblances[n.ID] = like
		}
	}
	ids = append(ids, bestResembling(resemblances, t.examples)...)
	var nearest, others []Neighbor
	if r.Vectors != nil {
		if nearest, others, err = ix.compare(ctx, r, q, admit, t.vectors, ids); err != nil {
			return nil, false, err
		}
	}
	exhausted = exhausted && len(nearest) < t.vectors

	similarities := make(map[int64]float64, len(nearest)+len(others))
	for _, n := range slices.Concat(others, nearest) {
		similarities[n.ID] = n.Similarity
	}
	for _, n := range nearest {
		ids = append(ids, n.ID)
	}
	slices.Sort(ids)
	ix.read(r.Filter, func(v *view) {
		for _, id := range slices.Compact(ids) {
			if e := v.entry(id); e != nil && v.admits(e) {
				c := &candidate{entry: e, example: resemblances[id]}
				c.similarity, c.hasVector = similarities[id]
				candidates = append(candidates, c)
			}
		}
		v.rank(q, candidates, r)
	})
	return candidates, exhausted, nil
}

// bestResembling returns the n skills whose examples would earn them most.
func bestResembling(resemblances map[int64]resemblance, n int) []int64 {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(resemblances)), func(id int64) bool { return resemblances[id].signal() == 0 })
	slices.SortFunc(ids, func(a, b int64) int {
		return cmp.Or(cmp.Compare(resemblances[b].signal(), resemblances[a].signal()), cmp.Compare(a, b))
	})
	return ids[:min(n, len(ids))]
}
