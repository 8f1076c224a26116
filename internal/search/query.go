package search

import (
	"math"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/skill"
)

// A catalogue of a few skills says nothing of which words are rare, so rarity
// is reckoned as though it had been filled up to this size with skills that
// share no word with the query.
const (
	leastSkills        = 100
	leastDistinctTerms = 300 * leastSkills
)

// openingTerms is how fast the extra weight of a query's first words fades.
// People say what they want, and then give the details.
const openingTerms = 8

// term is one distinct term of a query.
type term struct {
	stem, word string
	weight     float64
	// skills and heads count, over the namespaces searched, as in postings.
	skills, heads int
}

// phrase is two terms that follow each other in a query, in either order.
type phrase [2]int32

func phraseOf(a, b int32) phrase { return phrase{min(a, b), max(a, b)} }

// query is a search's text, analysed.
type query struct {
	// name is the text as a skill's name, if it is short enough to be one.
	name    string
	terms   []term
	phrases []phrase
	// phraseAt maps each phrase to its place in phrases.
	phraseAt map[phrase]int32
}

func parseQuery(text string) *query {
	q := &query{phraseAt: map[phrase]int32{}}
	if utf8.RuneCountInString(text) <= 2*skill.MaxNameLength {
		q.name = skill.Tidy(text)
	}
	places, stems := map[string]int32{}, newStemmer()
	position, previous := 0, int32(-1)
	eachWord(text, func(word string) {
		stem := stems.stem(word)
		if stem == "" {
			return
		}
		place, ok := places[stem]
		if !ok {
			place = int32(len(q.terms))
			places[stem] = place
			q.terms = append(q.terms, term{stem: stem, word: word, weight: 0.5 + 1/(1+float64(position)/openingTerms)})
		}
		if previous >= 0 {
			p := phraseOf(previous, place)
			if _, ok := q.phraseAt[p]; !ok {
				q.phraseAt[p] = int32(len(q.phrases))
				q.phrases = append(q.phrases, p)
			}
		}
		position, previous = position+1, place
	})
	return q
}

// measure counts the skills that have each term.
func (q *query) measure(v *view) {
	for i := range q.terms {
		t := &q.terms[i]
		t.skills, t.heads = 0, 0
		for _, s := range v.segments {
			if id, ok := s.termIDs.find(t.stem); ok {
				t.skills += int(s.terms[id].skills)
				t.heads += int(s.terms[id].heads)
			}
		}
	}
}

// norm is the query's length as a vector of rarities. Dividing by it puts the
// keyword signals of short and long queries on one scale.
func (q *query) norm(v *view) float64 {
	sum := 0.0
	for _, t := range q.terms {
		weight := t.weight * rarity(t.skills, max(v.live, leastSkills))
		sum += weight * weight
	}
	// The floor keeps a query of nothing but common words from being magnified.
	return max(math.Sqrt(sum), 2)
}

// rarity is BM25's inverse document frequency.
func rarity(having, of int) float64 { return math.Log(float64(of+1) / (float64(having) + 0.5)) }
