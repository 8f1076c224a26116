package search

import (
	"cmp"
	"math"
	"slices"
)

// The signals that rank a candidate.
const (
	meaning = iota
	words
	prominence
	phrases
	name
	signalCount
)

var signalNames = [signalCount]string{"meaning", "words", "prominence", "phrases", "name"}

// weights turn signals into points, whose sum is the order. The first four were
// fitted to labelled queries; docs/benchmarks.md has the method and ablations.
// A name's weight is about the gap between a best hit and a poor one.
var weights = [signalCount]float64{meaning: 7.5, words: 1.5, prominence: 8.5, phrases: 1.6, name: 8}

const (
	// smoothing is the Dirichlet prior of the words signal, at its usual value.
	smoothing = 1000
	// leadTerms is the position at which a term's prominence has halved: about
	// the end of a long description.
	leadTerms = 60
)

// candidate is a skill that some ranker put forward.
type candidate struct {
	*entry
	similarity float64
	hasVector  bool
	terms      []termMatch
	phrases    []phraseMatch
	signals    [signalCount]float64
	points     float64
	score      float64
}

// rank sorts candidates, best first, and gives them their scores.
func (v *view) rank(q *query, candidates []*candidate, mode Mode) {
	if mode != VectorsOnly {
		v.readSignals(q, candidates)
	}
	for _, c := range candidates {
		c.signals[meaning] = c.similarity
		if !c.hasVector {
			c.signals[meaning] = guessSimilarity(c.signals[words])
		}
		for i, value := range c.signals {
			c.points += weights[i] * value
		}
	}
	slices.SortFunc(candidates, func(a, b *candidate) int {
		// The whole name outranks any sum of other signals.
		order := cmp.Or(cmp.Compare(math.Floor(b.signals[name]), math.Floor(a.signals[name])), cmp.Compare(b.points, a.points))
		switch {
		case order != 0:
			return order
		case v.before(a.entry, b.entry):
			return -1
		}
		return 1
	})
	v.score(q, candidates)
}

func (v *view) readSignals(q *query, candidates []*candidate) {
	r := newReader(q)
	defer r.close()
	havingTerm, havingPhrase := make([]int, len(q.terms)), make([]int, len(q.phrases))
	for _, c := range candidates {
		c.terms, c.phrases = r.read(c.entry)
		for _, m := range c.terms {
			havingTerm[m.term]++
		}
		for _, m := range c.phrases {
			havingPhrase[m.phrase]++
		}
	}

	// Candidates mostly share the query's subject, so prominence and phrases
	// weigh a term by how rare it is among them: that is what tells siblings apart.
	telling, expected := make([]float64, len(q.terms)), make([]float64, len(q.terms))
	totalWeight := 0.0
	for i, t := range q.terms {
		telling[i] = t.weight * rarity(havingTerm[i], len(candidates))
		expected[i] = smoothing * (float64(t.skills) + 0.5) / float64(max(v.distinctTerms, leastDistinctTerms))
		totalWeight += t.weight
	}
	norm, meanLength := q.norm(v), float64(max(v.allTerms, 1))/float64(max(v.live, 1))
	for _, c := range candidates {
		length := float64(c.segment.lengths[c.slot].all)
		// The words signal is query likelihood. Unlike BM25, it holds against a
		// long text each word that the text lacks.
		likelihood := totalWeight * math.Log(smoothing/(smoothing+length))
		for _, m := range c.terms {
			likelihood += q.terms[m.term].weight * math.Log1p(float64(m.count)/expected[m.term])
			c.signals[prominence] += telling[m.term] / (1 + float64(m.first)/leadTerms) / norm
		}
		c.signals[words] = likelihood / norm
		half := saturation * (1 - lengthShare + lengthShare*length/meanLength)
		for _, m := range c.phrases {
			p := q.phrases[m.phrase]
			weight := (q.terms[p[0]].weight + q.terms[p[1]].weight) / 2 * rarity(havingPhrase[m.phrase], len(candidates))
			c.signals[phrases] += weight * m.count * (saturation + 1) / (m.count + half) / norm
		}
		c.signals[name] = likeness(q.name, c.Name)
	}
}

// guessSimilarity stands in for a missing vector, so that a skill without one
// competes fairly and the cut still works. It is roughly the similarity that
// skills with such a words signal have.
func guessSimilarity(words float64) float64 { return min(0.2+0.15*max(words, 0), 0.6) }
