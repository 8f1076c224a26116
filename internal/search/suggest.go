package search

import (
	"cmp"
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

	// Between these distances from the gate, a ranking by a rough vector is a close call, and the model runs.
	clearlyUnder, clearlyOver = -1, 1.5
	// keywordCaution is how much more the gate wants when it has only words to go by.
	keywordCaution = 1.35
	// sureMeaning is a similarity that passes by itself, as a paraphrase or a translation must.
	sureMeaning = 0.55
	// closeBehind is the share of the best skill's lead that another needs, to be suggested with it.
	closeBehind = 0.4
)

// Prompt asks which skills to suggest for what a user wrote.
type Prompt struct {
	Text   string
	Filter Filter
	// Without is as in [Request].
	Without int64
	// LeaveOut holds tidied names.
	LeaveOut map[string]bool
}

// offers reports whether a skill may be suggested. The others are still ranked, so that leaving
// the right skill out does not put a wrong one in its place.
func (p Prompt) offers(c *candidate) bool {
	return c.State == skill.Active && !c.Manual && !p.LeaveOut[c.Name]
}

// Reader makes what a [Prompt] needs of an embedding model.
type Reader struct {
	// Correct mends a text's typing slips.
	Correct func(text string) string
	// Rough and Exact return a request's vectors, or nil if they have none. Rough is cheap.
	Rough, Exact func(*Request) Vectors
}

// Suggest returns the skills that are fairly sure to fit a prompt, best first. It asks for exact
// vectors at most once, for the likeliest of the prompt's requests, and only if that is a close call.
func (ix *Index) Suggest(ctx context.Context, p Prompt, reader Reader) ([]Hit, error) {
	in := ix.reading(p.Filter)
	attempts, err := in.attempts(ctx, p, reader)
	if err != nil || len(attempts) == 0 {
		return nil, err
	}
	if a := attempts[0]; !a.request.rough() || clearlyUnder <= a.over && a.over < clearlyOver {
		a.request.refine()
		if err := a.weigh(ctx); err != nil {
			return nil, err
		}
	}
	// Each request's best skill comes before any runner-up.
	var fitting, runnersUp []*candidate
	for _, a := range attempts {
		if refined := a.request.Refine == nil; a.over >= clearlyOver || refined && a.over >= 0 {
			fitting, runnersUp = append(fitting, a.candidates[0]), append(runnersUp, a.runnersUp()...)
		}
	}
	// This also drops a skill that two requests have found.
	in.do(func(v *view) { fitting = v.replacementsFirst(append(fitting, runnersUp...), attempts[0].request, nil) })
	var hits []Hit
	copies := pager{sources: map[string]int64{}}
	for _, c := range fitting {
		if !copies.repeatedCopy(c) && p.offers(c) && len(hits) < skill.MaxSuggestions {
			hits = append(hits, Hit{Document: c.document(), Score: c.score})
		}
	}
	return hits, nil
}

// attempt is the ranking of one of a prompt's requests.
type attempt struct {
	*gathering
	candidates []*candidate
	// over is how far over the gate the first candidate is.
	over float64
}

// attempts ranks a prompt's requests without the model, and puts the likeliest first.
func (in *reading) attempts(ctx context.Context, p Prompt, reader Reader) (attempts []*attempt, err error) {
	texts := requestsIn(p.Text)
	for _, text := range texts {
		// Correcting is costly, and a long prompt has other words to go by.
		if len(p.Text) <= longestRequest {
			text = reader.Correct(text)
		}
		r := &Request{Text: text, Filter: p.Filter, Without: p.Without}
		a := &attempt{gathering: in.gather(r, parseQuery(r.Text), admitEverything, tiers[0])}
		if a.query.asked == 0 {
			continue
		}
		r.Vectors, r.Refine = reader.Rough(r), func(r *Request) { r.Vectors = reader.Exact(r) }
		// Keywords alone turn nothing away, since a translation has none. They only choose among requests.
		if r.rough() || len(texts) > 1 {
			if err := a.weigh(ctx); err != nil {
				return nil, err
			}
		}
		attempts = append(attempts, a)
	}
	slices.SortStableFunc(attempts, func(a, b *attempt) int { return cmp.Compare(b.over, a.over) })
	return attempts, nil
}

func (a *attempt) weigh(ctx context.Context) (err error) {
	a.over = math.Inf(-1)
	if a.candidates, _, err = a.ranked(ctx); len(a.candidates) > 0 {
		a.over = a.overGate()
	}
	return err
}

func (a *attempt) overGate() float64 {
	first, q, r := a.candidates[0], a.query, a.request
	// The signals of words are shares of the query. The gate wants amounts, or else "why?"
	// would be wholly matched by any skill that has that word.
	over := gatePerMeaning*first.alike() + gatePerWords*math.Log1p(max(first.signals[words], 0)*q.length) +
		gatePerProminence*math.Log1p(first.signals[prominence]*q.length) + gatePerLead*math.Log1p(a.lead()) +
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

// lead is the first candidate's lead over the fifth. If there is none, an unrelated skill stands in for it.
func (a *attempt) lead() float64 {
	if len(a.candidates) < leastOffered {
		return max(a.candidates[0].total-meaningAmongFew*a.query.background, 0)
	}
	return leadOf(a.candidates[0], a.candidates)
}

// runnersUp returns the candidates that are close behind the first.
func (a *attempt) runnersUp() []*candidate {
	least := a.candidates[0].total - (1-closeBehind)*a.lead()
	return slices.DeleteFunc(slices.Clone(a.candidates[1:]), func(c *candidate) bool { return c.total < least })
}
