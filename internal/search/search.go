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
	// Refine, if set, says that Vectors are rough. If they leave the answer in doubt, Search
	// calls it to replace them, with better ones or with nil, and ranks again.
	Refine func(*Request)
	// ProbesFilter says that the probes of Vectors look only in the filter's namespaces.
	ProbesFilter bool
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

func (r *Request) rough() bool { return r.Refine != nil && r.Vectors != nil }

func (r *Request) refine() {
	r.Refine(r)
	r.Refine = nil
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

// Search returns a page of the best skills. It fails only if the request's vectors do.
func (ix *Index) Search(ctx context.Context, r Request) (Page, error) {
	q := parseQuery(r.Text)
	p := pager{request: &r, query: q, ceiling: 1, ranked: map[int64]bool{}, sources: map[string]int64{}}
	in := ix.reading(r.Filter)
	admit := admitEverything
	for i, t := range tiers {
		g := in.gather(&r, q, admit, t)
		candidates, exhausted, err := g.ranked(ctx)
		// The first tier alone decides this, so every page of a search is ranked alike.
		if err == nil && i == 0 && r.rough() && !settled(candidates, &r) {
			r.refine()
			candidates, exhausted, err = g.ranked(ctx)
		}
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

const (
	// clearLead is the lead over the fifth candidate, in points, that a better vector seldom overturns.
	clearLead = 1.5
	// clearScore is far enough over the cut that a better vector seldom takes a skill under it.
	clearScore = 0.7
)

// settled reports whether a ranking by a rough vector is good enough to stand: it has a clear
// leader, which clearly fits and is not left out. So only the model says that nothing fits.
func settled(ranked []*candidate, r *Request) bool {
	if len(ranked) < leastOffered {
		return false
	}
	first := ranked[0]
	return leadOf(first, ranked) >= clearLead && first.score >= max(clearScore, r.MinScore) && !r.Local[first.Name]
}
