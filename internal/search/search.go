package search

import (
	"context"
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
	Mode    Mode
	// Local holds the tidied names to leave out.
	Local         map[string]bool
	MinScore      float64
	Offset, Limit int
	Explain       bool
}

// Page is a run of hits, best first.
type Page struct {
	Hits []Hit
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
type tier struct{ keywords, vectors int }

// Nearly every search ends in the first tier. The second is ranked on its own
// and follows it, so that the order is the same whatever the page's size.
var tiers = [...]tier{{keywords: 40, vectors: 24}, {keywords: 1000, vectors: 500}}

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
	admit := admitAll
	for _, t := range tiers {
		candidates, exhausted, err := ix.candidates(ctx, &r, q, admit, t)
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
func (ix *Index) candidates(ctx context.Context, r *Request, q *query, admit admission, t tier) (candidates []*candidate, exhausted bool, err error) {
	var ids []int64
	if r.Mode != VectorsOnly {
		ix.read(r.Filter, func(v *view) {
			q.measure(v)
			accepts := admit(v)
			for _, e := range slices.Concat(v.byKeywords(q, accepts, t.keywords), v.named(q.name)) {
				if accepts(e) {
					ids = append(ids, e.ID)
				}
			}
		})
	}
	var nearest, others []Neighbor
	if r.Vectors != nil {
		if nearest, others, err = ix.neighbors(ctx, r, admit, t.vectors, Beam(ix.Len()), ids); err != nil {
			return nil, false, err
		}
	}
	exhausted = len(ids) < t.keywords && len(nearest) < t.vectors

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
			if e := ix.entries[id]; e != nil && v.admits(e) {
				c := &candidate{entry: e}
				c.similarity, c.hasVector = similarities[id]
				candidates = append(candidates, c)
			}
		}
		v.rank(q, candidates, r.Mode)
	})
	return candidates, exhausted, nil
}

// pager fills a page from the tiers in turn.
type pager struct {
	Page
	request *Request
	query   *query
	ranked  map[int64]bool
	// sources are the namespaces in which each digest was first met.
	sources map[string]int64
	// passed counts the hits so far, those of earlier pages included.
	passed  int
	ceiling float64
}

// take reports whether the page is complete.
func (p *pager) take(candidates []*candidate) bool {
	r := p.request
	p.Unembedded = p.Unembedded || r.Vectors != nil && slices.ContainsFunc(candidates, func(c *candidate) bool { return !c.hasVector })
	for _, c := range candidates {
		p.ranked[c.ID] = true
		p.ceiling = min(p.ceiling, c.score)
		if p.ceiling < r.MinScore {
			return true
		}
		if p.renamedCopy(c) {
			continue
		}
		onPage := p.passed >= r.Offset && len(p.Hits) < r.Limit
		if r.Local[c.Name] {
			if onPage && !slices.Contains(p.Shadowed, c.Name) {
				p.Shadowed = append(p.Shadowed, c.Name)
			}
			continue
		}
		if len(p.Hits) == r.Limit {
			p.More = true
			return true
		}
		p.passed++
		if onPage {
			hit := Hit{Document: &c.Document, Score: p.ceiling}
			if r.Explain {
				hit.Signals = c.explain(p.query)
			}
			p.Hits = append(p.Hits, hit)
		}
	}
	return false
}

// renamedCopy reports whether a better hit from another namespace has the same
// files. Copies under one name never get this far.
func (p *pager) renamedCopy(c *candidate) bool {
	source, met := p.sources[c.Digest]
	if !met && c.Digest != "" {
		p.sources[c.Digest] = c.NamespaceID
	}
	return met && source != c.NamespaceID
}
