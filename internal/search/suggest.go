package search

import (
	"context"
	"math"
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// A search must answer whenever it can, but a suggestion must keep quiet unless it is fairly
// sure. So a prompt's best skill has to pass a gate: a weighted sum of evidence, which must
// reach 0. The first six constants are a logistic regression that tells prompts whose skill is
// in the catalogue from those that need none. docs/reference/benchmarks.md has the method.
const (
	gatePerMeaning = 3.65
	// The next three weigh logarithms, so that a long prompt gains little from its many words.
	gatePerWords      = 0.57
	gatePerProminence = 0.64
	gatePerLead       = 2.03
	// A prompt that resembles the whole catalogue is about its subjects, and small talk is not.
	gatePerBackground = 12.6
	gateHeight        = 7.6

	// roughSlack is how far under the gate a rough vector may leave a skill for the model to run.
	roughSlack = 1.25
	// keywordCaution is how much more the gate wants when it has only words to go by.
	keywordCaution = 1.35
	// sureMeaning is a similarity that passes by itself, as a paraphrase or a translation must.
	sureMeaning = 0.55
	// closeBehind is the share of the best skill's lead that another needs, to be suggested with it.
	closeBehind = 0.4
)

// Prompt asks which skills to suggest for what a user wrote.
type Prompt struct {
	Text string
	// Filter is narrowed to active skills that a model may use.
	Filter Filter
	// Without is as in [Request].
	Without int64
	// LeaveOut holds tidied names. Those skills are still ranked, so that leaving the right one out
	// does not put a wrong one in its place.
	LeaveOut map[string]bool
}

// Reader makes what a [Prompt] needs of an embedding model.
type Reader struct {
	// Correct mends a text's typing slips.
	Correct func(text string) string
	// Rough and Exact return a request's vectors, or nil if they have none. Rough is cheap.
	Rough, Exact func(*Request) Vectors
}

// Suggest returns the skills that are fairly sure to fit a prompt, best first. It asks for exact
// vectors only for a part of the prompt whose rough ones show that something may pass.
func (ix *Index) Suggest(ctx context.Context, p Prompt, reader Reader) ([]Hit, error) {
	p.Filter.States, p.Filter.ForModel = []skill.State{skill.Active}, true
	in := ix.reading(p.Filter)
	var fitting []*candidate
	for _, text := range requestsIn(p.Text) {
		r := &Request{Text: reader.Correct(text), Filter: p.Filter, Without: p.Without}
		found, err := in.fitting(ctx, r, reader)
		if err != nil {
			return nil, err
		}
		fitting = interleave(fitting, found)
	}
	var hits []Hit
	copies, met := pager{sources: map[string]int64{}}, map[int64]bool{}
	for _, c := range fitting {
		if !met[c.ID] && !copies.repeatedCopy(c) && !p.LeaveOut[c.Name] && len(hits) < skill.MaxSuggestions {
			hits = append(hits, Hit{Document: c.document(), Score: c.score})
		}
		met[c.ID] = true
	}
	return hits, nil
}

// interleave takes from two lists in turn, so that both have their first among the first few.
func interleave(a, b []*candidate) (both []*candidate) {
	for i := range max(len(a), len(b)) {
		both = append(append(both, a[min(i, len(a)):min(i+1, len(a))]...), b[min(i, len(b)):min(i+1, len(b))]...)
	}
	return both
}

// fitting returns a request's best skill and those close behind it, if that skill passes the gate.
func (in *reading) fitting(ctx context.Context, r *Request, reader Reader) ([]*candidate, error) {
	q := parseQuery(r.Text)
	if q.asked == 0 {
		return nil, nil
	}
	g := in.gather(r, q, admitEverything, tiers[0])
	r.Vectors, r.Refine = reader.Rough(r), func(r *Request) { r.Vectors = reader.Exact(r) }
	if r.rough() {
		if ranked, _, err := g.ranked(ctx); err != nil || overGate(ranked, q, r) < -roughSlack {
			return nil, err
		}
	}
	r.refine()
	ranked, _, err := g.ranked(ctx)
	if err != nil || overGate(ranked, q, r) < 0 {
		return nil, err
	}
	least := ranked[0].total - (1-closeBehind)*firstLead(ranked, q)
	return slices.DeleteFunc(ranked, func(c *candidate) bool { return c.total < least }), nil
}

// overGate returns how far over the gate the first of some ranked candidates is.
func overGate(ranked []*candidate, q *query, r *Request) float64 {
	if len(ranked) == 0 {
		return math.Inf(-1)
	}
	first := ranked[0]
	// The signals of words are shares of the query. The gate wants amounts, or else "why?"
	// would be wholly matched by any skill that has that word.
	over := gatePerMeaning*first.alike() + gatePerWords*math.Log1p(max(first.signals[words], 0)*q.length) +
		gatePerProminence*math.Log1p(first.signals[prominence]*q.length) + gatePerLead*math.Log1p(firstLead(ranked, q)) +
		gatePerBackground*q.background - gateHeight - r.Caution
	byMeaning := first.hasVector && !r.PartlyRead
	if !byMeaning {
		over -= keywordCaution
	}
	if byMeaning && first.alike() >= sureMeaning || first.taught || first.signals[name] == 1 || q.mentions[first.Name] {
		return max(over, 0)
	}
	return over
}

// firstLead is the first candidate's lead over the fifth. If there is none, an unrelated skill stands in for it.
func firstLead(ranked []*candidate, q *query) float64 {
	if len(ranked) < leastOffered {
		return max(ranked[0].total-meaningAmongFew*q.background, 0)
	}
	return leadOf(ranked[0], ranked)
}
