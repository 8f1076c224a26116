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
	examples
	signalCount
)

var signalNames = [signalCount]string{"meaning", "words", "prominence", "phrases", "name", "examples"}

// weights turn signals into points, whose sum is the order. A name's is about the
// gap between a best hit and a poor one. The others were fitted to labelled queries;
// docs/reference/benchmarks.md has the method and ablations.
var weights = [signalCount]float64{meaning: 7.5, words: 1.5, prominence: 8.5, phrases: 1.6, name: 8, examples: 8.5}

const (
	// meaningAmongFew replaces the weight of meaning in a small catalogue, which has
	// fewer siblings for words to tell apart.
	meaningAmongFew = 10
	// roughShare is how much of that weight a rough vector has.
	roughShare = 0.75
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
	example    resemblance
	terms      []termMatch
	phrases    []phraseMatch
	// onlyTaught is true if nothing but its examples put it forward.
	onlyTaught bool
	// taught is true if the query is one of its examples, and that is to count.
	taught bool
	// replaces names the deprecated skill whose place it has taken, if any.
	replaces string
	// points are the signals times their weights, and total is their sum.
	signals, points [signalCount]float64
	total           float64
	score           float64
}

// rank sorts candidates, best first, and gives them their scores.
func (v *view) rank(q *query, candidates []*candidate, r *Request) {
	if r.Mode != VectorsOnly {
		v.readSignals(q, candidates)
	}
	weights := weights
	if v.live <= scanUpTo {
		weights[meaning] = meaningAmongFew
	}
	if r.rough() {
		weights[meaning] *= roughShare
	}
	byName := slices.ContainsFunc(candidates, func(c *candidate) bool { return c.askedByName(q) })
	for _, c := range candidates {
		c.signals[meaning] = c.similarity
		if guess := guessSimilarity(c.signals[words]); !c.hasVector || r.PartlyRead && len(c.terms) > 0 && guess > c.similarity {
			c.signals[meaning] = guess
		}
		// No skill's examples may take a request for another by name.
		if !byName || c.askedByName(q) {
			c.signals[examples], c.taught = c.example.signal(), c.example.exact
		}
		for i, value := range c.signals {
			c.points[i] = weights[i] * value
			c.total += c.points[i]
		}
	}
	slices.SortFunc(candidates, func(a, b *candidate) int {
		// The whole name, and then a whole example, outranks any sum of other signals.
		return cmp.Or(trueFirst(a.signals[name] == 1, b.signals[name] == 1), trueFirst(a.taught, b.taught),
			cmp.Compare(b.total, a.total), trueFirst(v.before(a.entry, b.entry), v.before(b.entry, a.entry)))
	})
	v.score(q, candidates, r)
}

func (c *candidate) askedByName(q *query) bool {
	return c.signals[name] >= nearlyNamed || q.mentions[c.Name]
}

func (v *view) readSignals(q *query, candidates []*candidate) {
	r := newReader(q)
	defer r.close()
	havingTerm, havingPhrase := make([]int, len(q.terms)), make([]int, len(q.phrases))
	counted := 0
	for _, c := range candidates {
		if earlier := q.read[c.entry]; earlier != nil {
			c.terms, c.phrases = earlier.terms, earlier.phrases
		} else {
			c.terms, c.phrases = r.read(c.entry)
			q.matchAbbreviations(c)
			q.read[c.entry] = c
		}
		if c.onlyTaught {
			continue // One skill's examples must not change the points of others.
		}
		counted++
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
	for i, t := range q.terms[:q.asked] {
		telling[i] = t.weight * rarity(havingTerm[i], counted)
		expected[i] = smoothing * (float64(t.skills) + 0.5) / float64(max(v.distinctTerms, leastDistinctTerms))
		totalWeight += t.weight
	}
	norm, meanLength := q.length, float64(max(v.allTerms, 1))/float64(max(v.live, 1))
	for _, c := range candidates {
		length := float64(c.length().all)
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
			weight := (q.terms[p[0]].weight + q.terms[p[1]].weight) / 2 * rarity(havingPhrase[m.phrase], counted)
			c.signals[phrases] += weight * m.count * (saturation + 1) / (m.count + half) / norm
		}
		if c.signals[name] = c.likeness(q.name); q.mentions[c.Name] {
			c.signals[name] = max(c.signals[name], mentioned)
		}
	}
}

// guessSimilarity stands in for a missing vector, so that a skill without one
// competes fairly and the cut still works. It is roughly the similarity that
// skills with such a words signal have.
func guessSimilarity(words float64) float64 { return min(0.23+0.15*max(words, 0), 0.6) }
