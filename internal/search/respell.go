package search

import (
	"iter"
	"slices"
)

// People write "cicd" for CI/CD, and "power point" for PowerPoint. So a query's
// words are also looked for joined and split, and a skill that has the other
// spelling counts as having the query's own.

const (
	// respeltWords is how many of a query's first words are respelt.
	respeltWords = 12
	// maxJoined is the most words that are tried as one.
	maxJoined = 3
	// maxRespelt bounds the skills that one split word brings in as candidates, and
	// maxHeadsRead the skills that are read to find them.
	maxRespelt, maxHeadsRead = 8, 500
)

// respelling is another way to write some of a query's terms.
type respelling struct {
	// of holds the query's own terms that are respelt.
	of []int32
	// as holds the term that joins them, or the two terms into which one is split.
	as []int32
}

// respell adds to the query the other spellings that the searched skills have. It also notes
// skills that have a split one, since no single term would find those. Only the first call does
// anything.
func (q *query) respell(v *view) {
	if q.respelt {
		return
	}
	q.respelt = true
	stems, words := newStemmer(), q.words[:min(len(q.words), respeltWords)]
	q.abbreviations = slices.DeleteFunc(abbreviationsIn(words), func(a abbreviation) bool { return !a.usedIn(v, stems) })
	for i, w := range words {
		if w.term < 0 || !isASCII(w.text) {
			continue
		}
		joined, of := w.text, []int32{w.term}
		for _, next := range words[i+1 : min(i+maxJoined, len(words))] {
			if joined += next.text; next.term >= 0 {
				of = append(of, next.term)
			}
			stem := stems.stem(joined)
			_, asked := q.termAt[stem]
			if skills, _ := v.having(stem); skills > 0 && !asked {
				q.respellings = append(q.respellings, respelling{of: slices.Clone(of), as: []int32{q.addTerm(term{stem: stem})}})
			}
		}
		if halves, skills := v.split(w.text, stems); len(skills) > 0 {
			as := []int32{q.addTerm(term{stem: halves[0], split: true}), q.addTerm(term{stem: halves[1], split: true})}
			q.addPhrase(as[0], as[1])
			q.respellings = append(q.respellings, respelling{of: []int32{w.term}, as: as})
			q.splitIn = append(q.splitIn, skills...)
		}
	}
}

// split cuts a word into two terms that stand side by side in some skills' names
// or descriptions, and returns a few of those skills.
func (v *view) split(word string, stems *stemmer) (halves [2]string, skills []*entry) {
	for at := 1; at <= len(word)-2; at++ {
		first := stems.stem(word[:at])
		_, firsts := v.having(first)
		if firsts == 0 {
			continue
		}
		second := stems.stem(word[at:])
		_, seconds := v.having(second)
		if seconds == 0 {
			continue
		}
		rarer := first
		if seconds < firsts {
			rarer = second
		}
		best := leaders{view: v, limit: maxRespelt}
		for e := range v.withTerm(rarer, true) {
			if at := e.headPhrase(first, second); at >= 0 {
				best.offer(e, 1/float32(1+at))
			}
		}
		if len(best.list) > 0 {
			return [2]string{first, second}, best.entries()
		}
	}
	return halves, nil
}

// withTerm yields up to maxHeadsRead admitted skills that have a term: in their
// heads, or anywhere.
func (v *view) withTerm(stem string, inHead bool) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		n := 0
		for _, s := range v.segments {
			id, ok := s.termIDs.find(stem)
			if !ok {
				continue
			}
			for slot, p := range s.terms[id].all() {
				if inHead && p.head() == 0 {
					continue
				}
				if e := s.entries[slot]; e != nil && v.admits(e) {
					if n++; n > maxHeadsRead || !yield(e) {
						return
					}
				}
			}
		}
	}
}

// headPhrase returns where one term follows another in the skill's head, or -1.
func (e *entry) headPhrase(first, second string) int {
	firstID, hasFirst := e.segment.termIDs.find(first)
	secondID, hasSecond := e.segment.termIDs.find(second)
	if !hasFirst || !hasSecond {
		return -1
	}
	afterFirst := false
	for position, id := range e.termIDs(make([]uint32, 0, 128), e.length().head) {
		if afterFirst && id == secondID {
			return position - 1
		}
		afterFirst = id == firstID
	}
	return -1
}

// asAsked turns a skill's matches of other spellings into matches of the query's
// own terms and phrases.
func (q *query) asAsked(terms []termMatch, phrases []phraseMatch) ([]termMatch, []phraseMatch) {
	for _, r := range q.respellings {
		at := indexOfTerm(terms, r.as[0])
		if at < 0 {
			continue
		}
		met := terms[at]
		if len(r.as) == 2 {
			together := q.indexOfPhrase(phrases, r.as[0], r.as[1])
			if together < 0 || phrases[together].count < 1 {
				continue
			}
			met.count, met.first = int32(phrases[together].count), max(met.first, terms[indexOfTerm(terms, r.as[1])].first)
		}
		terms, phrases = q.credit(terms, phrases, r.of, met)
	}
	return slices.DeleteFunc(terms, func(m termMatch) bool { return int(m.term) >= q.asked }),
		slices.DeleteFunc(phrases, func(m phraseMatch) bool { return int(m.phrase) >= q.askedPhrases })
}

// credit adds to a skill's matches some neighbouring terms of the query, as often and as early as
// it has met them in another form.
func (q *query) credit(terms []termMatch, phrases []phraseMatch, asked []int32, met termMatch) ([]termMatch, []phraseMatch) {
	for i, term := range asked {
		if at := indexOfTerm(terms, term); at >= 0 {
			terms[at].count, terms[at].first = max(terms[at].count, met.count), min(terms[at].first, met.first)
		} else {
			terms = append(terms, termMatch{term: term, count: met.count, first: met.first})
		}
		if i > 0 && q.indexOfPhrase(phrases, asked[i-1], term) < 0 {
			phrases = append(phrases, phraseMatch{phrase: q.phraseAt[phraseOf(asked[i-1], term)], count: float64(met.count)})
		}
	}
	return terms, phrases
}

func indexOfTerm(terms []termMatch, term int32) int {
	return slices.IndexFunc(terms, func(m termMatch) bool { return m.term == term })
}

func (q *query) indexOfPhrase(phrases []phraseMatch, a, b int32) int {
	place, known := q.phraseAt[phraseOf(a, b)]
	return slices.IndexFunc(phrases, func(m phraseMatch) bool { return known && m.phrase == place })
}
