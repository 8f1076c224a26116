package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// tier is how many candidates each ranker puts forward.
type tier struct{ keywords, vectors, examples int }

// Nearly every search ends in the first tier. The second is ranked on its own
// and follows it, so that the order is the same whatever the page's size. Paging ends
// with the second tier, so a search goes about 1,000 results deep.
var tiers = [...]tier{{keywords: 40, vectors: 16, examples: 12}, {keywords: 1000, vectors: 500, examples: 100}}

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

// admitEverything leaves the choice to the filter.
var admitEverything = admissions{skills: admitAll, examples: func(v *view) func(*entry) bool { return v.admitsExamples }}

// largeFrom is the number of skills from which keywords have a [postingBudget], and vectors
// are no longer [Index.WorthHolding].
const largeFrom = 40_000

// gathering collects one tier's candidates. The index's lock is not held while vectors are
// compared, so skills go by ID.
type gathering struct {
	*reading
	request *Request
	query   *query
	admit   admissions
	tier    tier
	// picks does its work once, however often the tier is ranked.
	picks func() picks
}

// picks are the skills that a query's words put forward.
type picks struct {
	ids          []int64
	resemblances map[int64]resemblance
}

func (in *reading) gather(r *Request, q *query, admit admissions, t tier) *gathering {
	g := &gathering{reading: in, request: r, query: q, admit: admit, tier: t}
	g.picks = sync.OnceValue(g.byWords)
	return g
}

func (g *gathering) byWords() picks {
	p, q := picks{resemblances: map[int64]resemblance{}}, g.query
	if g.request.Mode == VectorsOnly {
		return p
	}
	g.do(func(v *view) {
		q.respell(v)
		q.measure(v)
		accepts := g.admit.skills(v)
		for _, e := range slices.Concat(v.byKeywords(q, accepts, g.tier.keywords), v.named(q), q.splitIn) {
			if accepts(e) {
				p.ids = append(p.ids, e.ID)
			}
		}
		maps.Copy(p.resemblances, v.byExamples(q, g.request, g.admit.examples(v)))
	})
	return p
}

// ranked returns the tier's candidates in order, and reports whether the rankers ran out.
func (g *gathering) ranked(ctx context.Context) (candidates []*candidate, exhausted bool, err error) {
	var (
		r               = g.request
		nearest, others []Neighbor
		probing         errgroup.Group
		size            int
	)
	g.do(func(v *view) { size = v.live })
	g.query.background = usualBackground
	// The probe can run while the keywords are ranked, but the keywords' picks then need a
	// comparison of their own. That pays in a very large catalogue, and for a rough vector, whose
	// search is so short that the probe is much of it.
	overlap := r.rough() && size > scanUpTo || r.Vectors != nil && size >= largeFrom
	if overlap {
		probing.Go(func() (err error) {
			nearest, _, err = g.index.reading(g.filter).compare(ctx, r, g.query, g.admit.skills, g.tier.vectors, nil)
			return err
		})
	}
	picked := g.picks()
	resemblances, err := g.resemblances(ctx)
	if probeErr := probing.Wait(); probeErr != nil {
		return nil, false, probeErr
	}
	if err != nil {
		return nil, false, err
	}
	taught := bestResembling(resemblances, g.tier.examples)
	if ids := slices.Concat(picked.ids, taught); overlap {
		others, _, err = r.Vectors.Scan(ctx, ids, len(ids), nil)
	} else if r.Vectors != nil {
		nearest, others, err = g.compare(ctx, r, g.query, g.admit.skills, g.tier.vectors, ids)
	}
	if err != nil {
		return nil, false, err
	}
	exhausted = len(picked.ids) < g.tier.keywords && len(nearest) < g.tier.vectors

	similarities := make(map[int64]float64, len(nearest)+len(others))
	for _, n := range slices.Concat(others, nearest) {
		similarities[n.ID] = n.Similarity
	}
	own := slices.Clone(picked.ids)
	for _, n := range nearest {
		own = append(own, n.ID)
	}
	g.do(func(v *view) {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, taught)))) {
			if e := v.entry(id); e != nil && v.admitsExamples(e) {
				c := &candidate{entry: e, example: resemblances[id], onlyTaught: slices.Contains(taught, id) && !slices.Contains(own, id)}
				c.similarity, c.hasVector = similarities[id]
				candidates = append(candidates, c)
			}
		}
		v.rank(g.query, candidates, r)
	})
	return candidates, exhausted, nil
}

// resemblances returns how like the query each skill's examples are, in words and in meaning.
func (g *gathering) resemblances(ctx context.Context) (map[int64]resemblance, error) {
	found := maps.Clone(g.picks().resemblances)
	if g.request.Vectors == nil {
		return found, nil
	}
	near, err := g.nearExamples(ctx, g.request, g.admit.examples)
	for _, n := range near {
		like := found[n.ID]
		like.similarity = n.Similarity
		found[n.ID] = like
	}
	return found, err
}

// bestResembling returns the n skills whose examples would earn them most.
func bestResembling(resemblances map[int64]resemblance, n int) []int64 {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(resemblances)), func(id int64) bool { return resemblances[id].signal() == 0 })
	slices.SortFunc(ids, func(a, b int64) int {
		return cmp.Or(cmp.Compare(resemblances[b].signal(), resemblances[a].signal()), cmp.Compare(a, b))
	})
	return ids[:min(n, len(ids))]
}
