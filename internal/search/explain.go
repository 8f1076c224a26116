package search

import "math"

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

	points := c.points
	if !c.hasVector { // The guess at its similarity came from its words.
		points[words], points[meaning] = points[words]+points[meaning], 0
	}
	total := math.SmallestNonzeroFloat64
	for _, p := range points {
		total += max(p, 0)
	}
	var signals []Signal
	if c.replaces != "" {
		signals = append(signals, Signal{Name: "replaces", Terms: []string{c.replaces}})
	}
	for i, p := range points {
		if p != 0 {
			terms := matched[i][:min(len(matched[i]), maxExplainedTerms)]
			signals = append(signals, Signal{Name: signalNames[i], Points: p, Share: max(p, 0) / total, Terms: terms})
		}
	}
	return signals
}
