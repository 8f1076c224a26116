package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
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
	// Without is the ID of a skill that has Text as an example request. The search is made as
	// though the skill lacked that example.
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

// admission makes a test of entries from a view. The test is good only while the index's lock
// stays held.
type admission func(*view) func(*entry) bool

func admitAll(v *view) func(*entry) bool { return v.admits }

func (a admission) and(also func(*entry) bool) admission {
	return func(v *view) func(*entry) bool {
		accepts := a(v)
		return func(e *entry) bool { return also(e) && accepts(e) }
	}
}

// admissions say which skills a tier may find by their own text, and which by their example requests.
type admissions struct{ skills, examples admission }

// Search returns a page of the best skills. It fails only if r.Vectors does.
func (ix *Index) Search(ctx context.Context, r Request) (Page, error) {
	q := parseQuery(r.Text)
	p := pager{request: &r, query: q, ceiling: 1, ranked: map[int64]bool{}, sources: map[string]int64{}}
	in := ix.reading(r.Filter)
	respelt := sync.OnceValue(func() (found []*entry) {
		in.do(func(v *view) { found = q.respell(v) })
		return found
	})
	admit := admissions{skills: admitAll, examples: func(v *view) func(*entry) bool { return v.admitsExamples }}
	for _, t := range tiers {
		candidates, exhausted, err := in.candidates(ctx, &r, q, admit, t, respelt)
		if err != nil {
			return Page{}, err
		}
		if slices.ContainsFunc(candidates, func(c *candidate) bool { return c.State.HasDeprecation() }) {
			in.do(func(v *view) { candidates = v.replacementsFirst(candidates, &r, p.ranked) })
		}
		if done := p.take(candidates); done || exhausted {
			break
		}
		// Local names stay in the first tier, to be reported, but must not use
		// up the second.
		fresh := func(e *entry) bool { return !p.ranked[e.ID] && !r.Local[e.Name] }
		admit = admissions{skills: admit.skills.and(fresh), examples: admit.examples.and(fresh)}
	}
	return p.Page, nil
}

// largeFrom is the number of skills from which keywords have a [postingBudget], and are
// ranked while the vectors are probed. That takes one more query, for the similarities
// of the keywords' picks.
const largeFrom = 40_000

// picks are the skills that a query's words put forward.
type picks struct {
	ids          []int64
	resemblances map[int64]resemblance
}

func (in *reading) byWords(r *Request, q *query, admit admissions, t tier, respelt func() []*entry) picks {
	p := picks{resemblances: map[int64]resemblance{}}
	if r.Mode == VectorsOnly {
		return p
	}
	split := respelt()
	in.do(func(v *view) {
		q.measure(v)
		accepts := admit.skills(v)
		for _, e := range slices.Concat(v.byKeywords(q, accepts, t.keywords), v.named(q), split) {
			if accepts(e) {
				p.ids = append(p.ids, e.ID)
			}
		}
		maps.Copy(p.resemblances, v.byExamples(q, r, admit.examples(v)))
	})
	return p
}

// candidates gathers and ranks one tier, and reports whether the rankers ran
// out. The lock is not held while vectors are compared, so skills go by ID.
func (in *reading) candidates(ctx context.Context, r *Request, q *query, admit admissions, t tier, respelt func() []*entry,
) (candidates []*candidate, exhausted bool, err error) {
	var (
		picked          picks
		near            []Neighbor
		nearest, others []Neighbor
		probing         errgroup.Group
		overlap         bool
	)
	in.do(func(v *view) { overlap = r.Vectors != nil && v.live >= largeFrom })
	if overlap {
		probing.Go(func() (err error) {
			nearest, _, err = in.index.reading(in.filter).compare(ctx, r, q, admit.skills, t.vectors, nil)
			return err
		})
	}
	picked = in.byWords(r, q, admit, t, respelt)
	if r.Vectors != nil {
		near, err = in.nearExamples(ctx, r, admit.examples)
	}
	if probeErr := probing.Wait(); probeErr != nil {
		return nil, false, probeErr
	}
	if err != nil {
		return nil, false, err
	}
	for _, n := range near {
		like := picked.resemblances[n.ID]
		like.similarity = n.Similarity
		picked.resemblances[n.ID] = like
	}
	ids := slices.Concat(picked.ids, bestResembling(picked.resemblances, t.examples))
	if overlap {
		others, _, err = r.Vectors.Scan(ctx, ids, len(ids), nil)
	} else if r.Vectors != nil {
		nearest, others, err = in.compare(ctx, r, q, admit.skills, t.vectors, ids)
	}
	if err != nil {
		return nil, false, err
	}
	exhausted = len(picked.ids) < t.keywords && len(nearest) < t.vectors

	similarities := make(map[int64]float64, len(nearest)+len(others))
	for _, n := range slices.Concat(others, nearest) {
		similarities[n.ID] = n.Similarity
	}
	for _, n := range nearest {
		ids = append(ids, n.ID)
	}
	slices.Sort(ids)
	in.do(func(v *view) {
		for _, id := range slices.Compact(ids) {
			if e := v.entry(id); e != nil && v.admitsExamples(e) {
				c := &candidate{entry: e, example: picked.resemblances[id]}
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
