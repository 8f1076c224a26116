package search

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// People write "PR" for a pull request and "k8s" for Kubernetes, and so do skills. No list of such
// forms is kept. A candidate's description is read for the short form of the query's words, and
// for words that would shorten to one of the query's. This finds no new candidate, but ranks and
// scores one as though its description had the form that was asked for.

// abbreviation is one short form, which a query either uses or spells out.
type abbreviation struct {
	// short is initials in capitals, or a word's first and last letter around the number of those between.
	short string
	// terms are the query's terms for it: the short form itself, or else the words that it shortens.
	terms []int32
	// spelt is true if the query has the words and not the short form.
	spelt bool
}

const (
	// maxInitials is the most words that initials stand for.
	maxInitials = 4
	// leastContracted is the length of the shortest word that is written with a number.
	leastContracted = 9
)

// shortForm matches the short forms whose words are looked for. That leaves out two initials,
// which many a description has by chance.
var shortForm = regexp.MustCompile(`^([A-Z]{3,4})s?$|^([A-Za-z][0-9]{1,2}[a-z])$`)

// abbreviationsIn returns the abbreviations among some words of a query.
func abbreviationsIn(words []word) (found []abbreviation) {
	for i, w := range words {
		if w.term < 0 || !isASCII(w.text) {
			continue
		}
		if short := shortForm.FindStringSubmatch(w.written); short != nil {
			found = append(found, abbreviation{short: short[1] + strings.ToLower(short[2]), terms: []int32{w.term}})
			continue
		}
		if short := contracted(w.text); short != "" {
			found = append(found, abbreviation{short: short, terms: []int32{w.term}, spelt: true})
		}
		initials, terms := w.text[:1], []int32{w.term}
		for _, next := range words[i+1 : min(i+maxInitials, len(words))] {
			if next.term < 0 || !isASCII(next.text) {
				break
			}
			initials, terms = initials+next.text[:1], append(slices.Clip(terms), next.term)
			found = append(found, abbreviation{short: strings.ToUpper(initials), terms: terms, spelt: true})
		}
	}
	return found
}

// contracted writes a long word as "k8s" does "kubernetes". It returns "" for a short word, and for
// an adverb or a participle, which nobody contracts: "a11y" is never "automatically".
func contracted(word string) string {
	if len(word) < leastContracted || strings.HasSuffix(word, "ly") || strings.HasSuffix(word, "ing") || strings.HasSuffix(word, "ed") {
		return ""
	}
	return strings.ToLower(word[:1] + strconv.Itoa(len(word)-2) + word[len(word)-1:])
}

// usedIn reports whether an abbreviation can add a match in the searched skills. That rules out
// most initials at once.
func (a abbreviation) usedIn(v *view, stems *stemmer) bool {
	_, heads := v.having(stems.stem(strings.ToLower(a.short)))
	return !a.spelt || heads > 0
}

// matchAbbreviations adds to a candidate the terms that its description has in their other form.
func (q *query) matchAbbreviations(c *candidate) {
	description := ""
	for _, a := range q.abbreviations {
		if !a.mayHelp(c) {
			continue
		}
		if description == "" {
			d := c.unpack()
			description = d.CustomDescription + " " + d.RevisionDescription
		}
		if at := a.placeIn(description); at >= 0 {
			c.terms, c.phrases = q.credit(c.terms, c.phrases, a.terms, termMatch{count: 1, first: int32(at)})
		}
	}
}

// mayHelp is false if a candidate's head has the query's own form already. It is false for
// initials too, unless the skill has that form further down: otherwise they mostly match by chance.
func (a abbreviation) mayHelp(c *candidate) bool {
	inHead := true
	for _, term := range a.terms {
		at := indexOfTerm(c.terms, term)
		if at < 0 && a.initials() {
			return false
		}
		inHead = inHead && at >= 0 && float32(c.terms[at].first) < c.length().head
	}
	return !inHead
}

func (a abbreviation) initials() bool { return a.short[0] < 'a' }

// placeIn returns how many words of a description come before the form that the query lacks, or
// -1 if it has no such form.
func (a abbreviation) placeIn(description string) int {
	if a.spelt && !strings.Contains(description, a.short) {
		return -1
	}
	var words []string
	eachRun(description, func(run string, _, _ int) { words = append(words, run) })
	for i, word := range words {
		switch {
		case a.spelt:
			if word == a.short || word == a.short+"s" {
				return i
			}
		case !a.initials():
			if contracted(word) == a.short {
				return i
			}
		case startWith(words[i:], a.short):
			return i
		}
	}
	return -1
}

// startWith reports whether the first few words have some initials.
func startWith(words []string, initials string) bool {
	if len(words) < len(initials) {
		return false
	}
	for i, word := range words[:len(initials)] {
		if !strings.EqualFold(word[:1], initials[i:i+1]) || stopWords[strings.ToLower(word)] {
			return false
		}
	}
	return true
}
