package search

import (
	"strings"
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

// eachWord calls yield with the words of text, folded as names are. Scripts
// written without spaces give overlapping pairs of characters, which match
// words of any length with no dictionary.
func eachWord(text string, yield func(word string)) {
	text = strings.ToLower(text)
	start, ascii := -1, true
	end := func(at int) {
		switch {
		case start < 0:
		case !ascii:
			eachFolded(text[start:at], yield)
		case at-start > maxWordBytes:
		default:
			yield(text[start:at])
		}
		start, ascii = -1, true
	}
	for i, r := range text {
		switch {
		case 'a' <= r && r <= 'z' || '0' <= r && r <= '9':
		case r >= utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)):
			ascii = false
		default:
			if start >= 0 && start == i-1 {
				if language := symbolLanguage(text[start:]); language != "" {
					yield(language)
					start = -1
				}
			}
			end(i)
			continue
		}
		if start < 0 {
			start = i
		}
	}
	end(len(text))
}

// symbolLanguage spells out the language names that punctuation alone tells
// apart, in the way that skill names must.
func symbolLanguage(text string) string {
	switch {
	case strings.HasPrefix(text, "c++"):
		return "cpp"
	case strings.HasPrefix(text, "c#"):
		return "csharp"
	case strings.HasPrefix(text, "f#"):
		return "fsharp"
	}
	return ""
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
// most of its words, so it serves one text and one goroutine.
type stemmer struct {
	env  *snowballstem.Env
	seen map[string]string
}

func newStemmer() *stemmer {
	return &stemmer{env: snowballstem.NewEnv(""), seen: map[string]string{}}
}

// stem returns a word's term, or "" for a stop word.
func (s *stemmer) stem(word string) string {
	term, ok := s.seen[word]
	if !ok {
		if !stopWords[word] {
			s.env.SetCurrent(word)
			english.Stem(s.env)
			term = s.env.Current()
		}
		s.seen[word] = term
	}
	return term
}

// eachTerm calls yield with the terms of text.
func (s *stemmer) eachTerm(text string, yield func(term string)) {
	eachWord(text, func(word string) {
		if term := s.stem(word); term != "" {
			yield(term)
		}
	})
}

// Terms returns the terms of text, in order.
func Terms(text string) (terms []string) {
	newStemmer().eachTerm(text, func(term string) { terms = append(terms, term) })
	return terms
}
