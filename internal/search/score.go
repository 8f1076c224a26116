package search

import (
	"math"
	"slices"
)

// DefaultMinScore cuts plainly unrelated hits.
const DefaultMinScore = 0.5

// Points order the candidates of one query, but do not compare between queries. A score
// rests on evidence that does: how far a skill's meaning stands above the background, its
// words, and its lead over the fifth candidate. The first five constants are fitted to tell
// a catalogue that holds a query's skill from one that lacks it; docs/reference/benchmarks.md
// has the method.
const (
	evidencePerMeaning    = 10
	evidencePerBackground = -15
	evidencePerWords      = 1.5
	evidencePerLead       = 0.5
	// evenEvidence is the evidence that gives a score of 0.5.
	evenEvidence = 3.3
	// usualLead is what chance gives a first candidate. It stands in where no lead can be measured.
	usualLead  = 1.75
	scoreSlope = 0.5
	// fittedSize is the size of the catalogues that these constants were fitted to.
	fittedSize = 300
	// exampleDiscount allows for any two requests being more alike than a request
	// and a description are.
	exampleDiscount = 0.1
)

// The background is a query's mean similarity to the skills searched. Technical
// talk resembles every skill a little and everyday talk none, so the same
// similarity says more for the latter.
const (
	usualBackground = 0.1
	// In a catalogue on one subject the mean is high because many skills do fit.
	mostBackground = 0.12
	// backgroundPrior is how many skills' worth of weight the usual value has.
	backgroundPrior = 20
)

// backgroundOf returns the background, given every skill's similarity.
func backgroundOf(all []Neighbor) float64 {
	const precision = 1 << 30 // Whole numbers add up alike in any order.
	var sum int64
	for _, n := range all {
		sum += int64(n.Similarity * precision)
	}
	return min((float64(sum)/precision+backgroundPrior*usualBackground)/float64(len(all)+backgroundPrior), mostBackground)
}

// score gives each of the sorted candidates a number from 0 to 1, and moves
// those under the default cut behind the rest.
func (v *view) score(q *query, candidates []*candidate, r *Request) {
	// A lead means little unless both words and meaning have put candidates forward.
	leads := len(candidates) >= leastOffered && r.Vectors != nil && !r.PartlyRead && r.Mode == Hybrid
	allowance := allowanceFor(v.live) - r.Caution
	if leads && v.live > scanUpTo { // In a large catalogue, the fifth candidate often fits too.
		allowance += evidencePerLead * usualLead
	}
	if r.Vectors == nil { // A long query's details dilute the words signal, which is then all there is.
		allowance += 0.5 * math.Log(float64(min(max(q.asked, 12), 100))/12)
	}
	// Other scripts have no stop words here, so even a few skills share words by chance.
	if (r.Vectors == nil || r.PartlyRead) && slices.ContainsFunc(q.words, func(w word) bool { return !isASCII(w.text) }) {
		allowance = 0
	}
	outranked := math.Inf(-1)
	for _, c := range slices.Backward(candidates) {
		lead := usualLead
		if leads {
			lead = leadOf(c, candidates)
		}
		evidence := evidencePerMeaning*c.alike() + evidencePerBackground*q.background + evidencePerWords*max(c.signals[words], 0) +
			evidencePerLead*lead + allowance
		// A skill that has some of the query's words gets at least the evidence of any skill
		// that it outranks.
		if outranked = max(outranked, evidence); len(c.terms) > 0 {
			evidence = outranked
		}
		// A skill that is named, or has every word asked for, is not unrelated. That
		// says nothing for the others.
		if c.signals[name] > 0 || len(c.terms) > 0 && len(c.terms) == q.asked {
			evidence = max(evidence, evenEvidence+0.1) + weights[name]*c.signals[name]
		}
		c.score = 1 / (1 + math.Exp(scoreSlope*(evenEvidence-evidence)))
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int {
		return trueFirst(a.score >= DefaultMinScore, b.score >= DefaultMinScore)
	})
	// Scores must fall with the order. After that sort, this lifts none over the cut.
	below := 0.0
	for _, c := range slices.Backward(candidates) {
		c.score = max(below, c.score)
		below = c.score
	}
}

// alike is the similarity of a candidate's description to the query, or that of its closest example.
func (c *candidate) alike() float64 {
	if c.signals[examples] > 0 || c.example.exact {
		return max(c.signals[meaning], c.example.closeness()-exampleDiscount)
	}
	return c.signals[meaning]
}

// leadOf returns how many points a candidate has over the fifth of some ranked ones.
func leadOf(c *candidate, ranked []*candidate) float64 {
	return max(c.total-ranked[leastOffered-1].total, 0)
}

// allowanceFor returns the evidence that is added in a catalogue of that size.
func allowanceFor(skills int) float64 {
	// The background is not measured in a catalogue this large, so the cut errs towards
	// answering.
	if skills > scanUpTo {
		return 1
	}
	// A few skills have few chances to resemble a query by accident, so the same
	// resemblance says more.
	return 0.2 * math.Log(fittedSize/float64(min(max(skills, 10), fittedSize)))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
