package search

import (
	"math"
	"strings"
	"unicode"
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
	// split marks half of a respelling, which means nothing without the other half.
	split bool
	// skills and heads count, over the namespaces searched, as in postings.
	skills, heads int
}

// word is one word of a query. term is its place among the query's terms, or -1
// for a stop word.
type word struct {
	text string
	term int32
	// written is the run of letters that it came from, with its capitals.
	written string
}

// phrase is two terms that follow each other in a query.
type phrase [2]int32

// phraseOf returns the key of a phrase, which is the same in either order.
func phraseOf(a, b int32) phrase { return phrase{min(a, b), max(a, b)} }

// query is a search's text, analysed.
type query struct {
	// name is the text as a skill's name, if it is short enough to be one.
	name string
	// mentions are the words that may be the name of a skill that the text asks for.
	mentions map[string]bool
	words    []word
	// terms starts with the query's own terms, and asked is their number. The rest come from
	// respellings. phrases and askedPhrases work the same way.
	terms               []term
	phrases             []phrase
	asked, askedPhrases int
	respellings         []respelling
	abbreviations       []abbreviation
	termAt              map[string]int32
	// respelt is set once respellings are known, and splitIn are the skills that have a split one.
	respelt bool
	splitIn []*entry
	// background is its mean similarity to the skills searched.
	background float64
	// length is its [query.norm], once it has been measured.
	length float64
	// phraseAt maps each phrase to its place in phrases.
	phraseAt map[phrase]int32
	// read holds the candidates whose texts have been read, for a tier that is ranked twice.
	read map[*entry]*candidate
}

func parseQuery(text string) *query {
	q := &query{termAt: map[string]int32{}, phraseAt: map[phrase]int32{}, read: map[*entry]*candidate{}, mentions: mentionsIn(text)}
	if utf8.RuneCountInString(text) <= 2*skill.MaxNameLength {
		q.name = skill.Tidy(spellOut(text))
	}
	if q.addWords(text); len(q.terms) == 0 {
		q.words = nil
		q.addWords(strings.ToUpper(text)) // By itself, "it" can only mean IT.
	}
	q.asked, q.askedPhrases = len(q.terms), len(q.phrases)
	return q
}

func (q *query) addWords(text string) {
	stems, position, previous := newStemmer(), 0, int32(-1)
	eachRun(text, func(run string, _, _ int) {
		eachWord(run, func(text string) {
			w := word{text: text, term: -1, written: run}
			if stem := stems.stem(text); stem != "" {
				w.term = q.addTerm(term{stem: stem, word: text, weight: meaningIn(text) * (0.5 + 1/(1+float64(position)/openingTerms))})
				if previous >= 0 {
					q.addPhrase(previous, w.term)
				}
				position, previous = position+1, w.term
			}
			q.words = append(q.words, w)
		})
	})
}

// meaningIn discounts the pieces of Chinese that are seldom words: a character
// alone, and a pair that has a particle.
func meaningIn(word string) float64 {
	first, size := utf8.DecodeRuneInString(word)
	switch {
	case strings.ContainsAny(word, "的了吗呢吧"):
		return 0.1
	case size == len(word) && unicode.Is(unicode.Han, first):
		return 0.4
	}
	return 1
}

// addTerm returns a term's place, adding it if the query lacks it.
func (q *query) addTerm(t term) int32 {
	place, ok := q.termAt[t.stem]
	if !ok {
		place = int32(len(q.terms))
		q.termAt[t.stem], q.terms = place, append(q.terms, t)
	}
	return place
}

// addPhrase is addTerm for a phrase.
func (q *query) addPhrase(first, second int32) int32 {
	p := phraseOf(first, second)
	place, ok := q.phraseAt[p]
	if !ok {
		place = int32(len(q.phrases))
		q.phraseAt[p], q.phrases = place, append(q.phrases, phrase{first, second})
	}
	return place
}

// measure counts the skills that have each term.
func (q *query) measure(v *view) {
	for i := range q.terms {
		t := &q.terms[i]
		t.skills, t.heads = v.having(t.stem)
	}
	q.length = q.norm(v)
}

// having counts the skills that have a term anywhere, and in their heads.
func (v *view) having(stem string) (skills, heads int) {
	for _, s := range v.segments {
		if id, ok := s.termIDs.find(stem); ok {
			skills += int(s.terms[id].skills)
			heads += int(s.terms[id].heads)
		}
	}
	return skills, heads
}

// worth is how much a term says of what its query asks for.
func (v *view) worth(t term) float64 { return t.weight * rarity(t.skills, max(v.live, leastSkills)) }

// norm is the query's length as a vector of rarities. Dividing by it puts the
// keyword signals of short and long queries on one scale.
func (q *query) norm(v *view) float64 {
	sum := 0.0
	for _, t := range q.terms[:q.asked] {
		sum += v.worth(t) * v.worth(t)
	}
	// The floor keeps a query of nothing but common words from being magnified.
	return max(math.Sqrt(sum), 2)
}

// rarity is BM25's inverse document frequency.
func rarity(having, of int) float64 { return math.Log(float64(of+1) / (float64(having) + 0.5)) }
