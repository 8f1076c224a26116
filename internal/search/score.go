package search

import (
	"math"
	"slices"
)

// DefaultMinScore cuts plainly unrelated hits.
const DefaultMinScore = 0.5

// Points order the candidates of one query, but two of their signals are
// relative to those candidates. A score rests on the other two, which mean the
// same for every query. These constants come from a logistic fit that tells a
// catalogue holding a query's skill from one that lacks it.
const (
	evidencePerMeaning = 10
	evidencePerWords   = 3.25
	// evenEvidence scores 0.5.
	evenEvidence = 4.5
	scoreSlope   = 0.5
)

// score gives each of the sorted candidates a number from 0 to 1.
func (v *view) score(q *query, candidates []*candidate) {
	// A few skills have few chances to resemble a query by accident, so the same
	// resemblance says more.
	fewChances := 0.6 * math.Log(leastSkills/float64(min(max(v.live, 5), leastSkills)))
	// The details of a long query dilute its resemblance to any description.
	dilution := 0.5 * math.Log(float64(min(max(len(q.terms), 12), 100))/12)
	below := 0.0
	for _, c := range slices.Backward(candidates) {
		evidence := evidencePerMeaning*c.signals[meaning] + evidencePerWords*max(c.signals[words], 0) + fewChances + dilution
		// A skill that is named, or has every word asked for, is not unrelated.
		if c.signals[name] > 0 || len(c.terms) > 0 && len(c.terms) == len(q.terms) {
			evidence = max(evidence, evenEvidence+0.1) + weights[name]*c.signals[name]
		}
		// No hit scores under one that it outranks.
		c.score = max(below, 1/(1+math.Exp(scoreSlope*(evenEvidence-evidence))))
		below = c.score
	}
}

// Signal is one signal's part in a hit's place.
type Signal struct {
	Name string
	// Points are what it adds to the sum that orders hits; they can be negative.
	Points float64
	// Share is its part of the points that count in the hit's favour.
	Share float64
	// Terms are the words or phrases of the query that it matched.
	Terms []string
}

// maxExplainedTerms keeps the explanation of a long query short.
const maxExplainedTerms = 12

func (c *candidate) explain(q *query) []Signal {
	var matched [signalCount][]string
	for _, m := range c.terms {
		matched[words] = append(matched[words], q.terms[m.term].word)
		if m.first < leadTerms {
			matched[prominence] = append(matched[prominence], q.terms[m.term].word)
		}
	}
	for _, m := range c.phrases {
		p := q.phrases[m.phrase]
		matched[phrases] = append(matched[phrases], q.terms[p[0]].word+" "+q.terms[p[1]].word)
	}
	matched[name] = []string{q.name}

	points := c.signals
	for i := range points {
		points[i] *= weights[i]
	}
	if !c.hasVector { // The guess at its similarity came from its words.
		points[words], points[meaning] = points[words]+points[meaning], 0
	}
	total := math.SmallestNonzeroFloat64
	for _, p := range points {
		total += max(p, 0)
	}
	var signals []Signal
	for i, p := range points {
		if p != 0 {
			terms := matched[i][:min(len(matched[i]), maxExplainedTerms)]
			signals = append(signals, Signal{Name: signalNames[i], Points: p, Share: max(p, 0) / total, Terms: terms})
		}
	}
	return signals
}
