package search

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/skillreg/skillreg/internal/skill"
)

// maxWordBytes drops hashes and encoded blobs, which nobody types.
const maxWordBytes = 48

// stopWords carry no subject. French ones that are also technical English
// ("des", "est", "sur") are left out of the list, and so are searched.
var stopWords = setOf(`a about above after again against all am an and any are as at be because been before being
	below between both but by can did do does doing don down during each few for from further had has have having he
	her here hers herself him himself his how i if in into is it its itself just me more most my myself no nor not now
	of off on once only or other our ours ourselves out over own s same she should so some such t than that the their
	theirs them themselves then there these they this those through to too under until up very was we were what when
	where which while who whom why will with you your yours yourself yourselves
	au aux avec cette dans de du en et je la le les mes nous ou pour que qui un une vous`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// acronyms are stop words that mean something when written in capitals.
var acronyms = setOf("IT WHO CAN UN")

// eachRun calls yield with each run of letters and digits in text, as written,
// and where it starts and ends. A name that has symbols, such as C#, comes spelt out.
func eachRun(text string, yield func(run string, start, end int)) {
	for start := 0; start < len(text); {
		end := start + runLength(text[start:])
		if spelt, n := symbolName(text, start, end); n > 0 {
			end = start + n
			yield(spelt, start, end)
		} else if end > start {
			yield(text[start:end], start, end)
		} else {
			_, size := utf8.DecodeRuneInString(text[start:])
			end += size
		}
		start = end
	}
}

// runLength returns how many bytes of letters and digits text starts with.
func runLength(text string) int {
	for i, r := range text {
		switch {
		case 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9':
		case r >= utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)):
		default:
			return i
		}
		// Chinese and Japanese put no space between their own words and one such as C#.
		if next := i + utf8.RuneLen(r); r >= utf8.RuneSelf && next < len(text) && text[next] < utf8.RuneSelf && unspaced(r) {
			return next
		}
	}
	return len(text)
}

// eachWord calls yield with the words of a run, folded as names are. Scripts
// written without spaces give overlapping pairs of characters, which match
// words of any length with no dictionary. An identifier gives itself and its parts.
func eachWord(run string, yield func(word string)) {
	switch {
	case !isASCII(run):
		eachFolded(run, yield)
	case acronyms[run]:
		yield(run)
	case len(run) <= maxWordBytes:
		yield(strings.ToLower(run))
		for _, part := range identifierParts(run) {
			yield(strings.ToLower(part))
		}
	}
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// identifierParts splits addContact or ParseHTTPReply at its capitals. It leaves
// whole a capitalised word of two parts, such as JavaScript, and one with a part of
// one letter, such as iPhone: those are mostly products, whose parts would mislead.
func identifierParts(run string) (parts []string) {
	upper := func(i int) bool { return 'A' <= run[i] && run[i] <= 'Z' }
	lower := func(i int) bool { return i < len(run) && run[i] >= 'a' }
	start := 0
	for i := 1; i < len(run); i++ {
		if upper(i) && (lower(i-1) || lower(i+1)) {
			if i-start < 2 {
				return nil
			}
			parts, start = append(parts, run[start:i]), i
		}
	}
	if len(parts) == 0 || len(parts) == 1 && upper(0) {
		return nil
	}
	return append(parts, run[start:])
}

// symbolName spells out, in the way that skills' names must, a name that only
// its punctuation tells from another. text[start:end] is a run, or empty before a
// symbol. n is how many bytes the name takes from start, or 0 if there is none.
func symbolName(text string, start, end int) (spelt string, n int) {
	rest := text[start:]
	startsWith := func(name string) bool { return len(rest) >= len(name) && strings.EqualFold(rest[:len(name)], name) }
	switch {
	case end-start > 1:
	case startsWith("c++"):
		return "cpp", 3
	case startsWith("c#"):
		return "csharp", 2
	case startsWith("f#"):
		return "fsharp", 2
	case startsWith(".net") && (len(rest) == 4 || !unicode.IsLower(rune(rest[4])) || rest[4] >= utf8.RuneSelf):
		// After a word, as in example.net, it is a domain unless in capitals.
		before := strings.ToLower(text[max(0, start-3):start])
		if start == 0 || runLength(text[start-1:start]) == 0 || rest[1:4] == "NET" || before == "asp" {
			return "dotnet", 4
		}
	}
	return "", 0
}

// spellOut returns text with the names that have symbols spelt out.
func spellOut(text string) string {
	var runs []string
	joinAt := -1
	eachRun(text, func(run string, start, end int) {
		if start == joinAt && run == text[start:end] {
			runs[len(runs)-1] += run
		} else {
			runs = append(runs, run)
		}
		joinAt = end
	})
	return strings.Join(runs, " ")
}

func eachFolded(run string, yield func(string)) {
	for part := range strings.SplitSeq(skill.Tidy(run), "-") {
		runes := []rune(part)
		for len(runes) > 0 {
			dense, n := unspaced(runes[0]), 1
			for n < len(runes) && unspaced(runes[n]) == dense {
				n++
			}
			if dense {
				eachPair(runes[:n], yield)
			} else if n <= maxWordBytes {
				yield(string(runes[:n]))
			}
			runes = runes[n:]
		}
	}
}

// eachPair also yields each Han character, since many are words by themselves.
func eachPair(runes []rune, yield func(string)) {
	for i, r := range runes {
		if len(runes) == 1 || unicode.Is(unicode.Han, r) {
			yield(string(r))
		}
		if i > 0 {
			yield(string(runes[i-1 : i+1]))
		}
	}
}

func unspaced(r rune) bool {
	return r == 'ー' || r >= 0x0E00 && unicode.In(r,
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// stemmer turns words into terms. It remembers its answers, as a text repeats
// most of its words, so it serves one goroutine.
type stemmer struct {
	env *snowballstem.Env
	// seen holds the terms of each run.
	seen map[string][]string
}

func newStemmer() *stemmer {
	return &stemmer{env: snowballstem.NewEnv(""), seen: map[string][]string{}}
}

// keptStemmers let the skills of an import share the work on the words that they share.
var keptStemmers = sync.Pool{New: func() any { return newStemmer() }}

// keep offers the stemmer for another text, unless it has grown large.
func (s *stemmer) keep() {
	if len(s.seen) < 20_000 {
		keptStemmers.Put(s)
	}
}

// stem returns a word's term, or "" for a stop word.
func (s *stemmer) stem(word string) string {
	if stopWords[word] {
		return ""
	}
	s.env.SetCurrent(strings.ToLower(word))
	english.Stem(s.env)
	return s.env.Current()
}

// eachTerm calls yield with the terms of text.
func (s *stemmer) eachTerm(text string, yield func(term string)) {
	eachRun(text, func(run string, _, _ int) {
		terms, ok := s.seen[run]
		if !ok {
			run = strings.Clone(run) // Otherwise a kept stemmer would keep the whole text.
			terms = s.termsOf(run)
			s.seen[run] = terms
		}
		for _, term := range terms {
			yield(term)
		}
	})
}

func (s *stemmer) termsOf(run string) (terms []string) {
	eachWord(run, func(word string) {
		if term := s.stem(word); term != "" {
			terms = append(terms, term)
		}
	})
	return terms
}

// Terms returns the terms of text, in order.
func Terms(text string) (terms []string) {
	newStemmer().eachTerm(text, func(term string) { terms = append(terms, term) })
	return terms
}
