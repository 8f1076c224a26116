package search

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// maxCorrected is how many unknown words of one query are looked into.
	maxCorrected = 8
	// A short word is one letter away from many others. So two swapped letters are corrected
	// in words of at least leastSwapped letters, and other typos in words of at least
	// leastMistyped.
	leastSwapped, leastMistyped = 4, 6
	// shortQuery is about a dozen words, in bytes.
	shortQuery = 80
)

// Correct returns text with typing slips mended. A slip is a word that the
// filter's skills lack, one edit from a word that they have. isWord reports
// whether a word is common in its language; such a one is left alone, so that a
// search for "dinner" does not become one for "diner".
func (ix *Index) Correct(f Filter, text string, isWord func(string) bool) string {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	s := speller{view: ix.view(f), stems: newStemmer(), isWord: isWord}
	var out strings.Builder
	copied, tried := 0, map[string]string{}
	eachRun(text, func(run string, start, end int) {
		word := strings.ToLower(run)
		if run != text[start:end] || !plainWord(run) {
			return
		}
		if _, met := tried[word]; !met && len(tried) < maxCorrected && s.unknown(word) {
			// Instructions hold so many odd words that they can justify a correction only in a
			// plain case. A capital suggests a proper name, and a long query has other words
			// to go by.
			least := inDescription
			if run == word && len(word) >= leastMistyped && len(text) <= shortQuery {
				least = inInstructions
			}
			tried[word] = s.mend(word, least)
		}
		if mended := tried[word]; mended != "" {
			out.WriteString(text[copied:start] + mended)
			copied = end
		}
	})
	return out.String() + text[copied:]
}

// plainWord is false for codes, acronyms and identifiers, which are mostly pasted
// and so rarely mistyped.
func plainWord(run string) bool {
	return len(run) >= leastSwapped && len(run) <= maxWordBytes && run != strings.ToUpper(run) && identifierParts(run) == nil &&
		!strings.ContainsFunc(run, func(r rune) bool { return r < 'A' || r > 'z' })
}

type speller struct {
	*view
	stems  *stemmer
	isWord func(string) bool
}

func (s speller) unknown(word string) bool {
	stem := s.stems.stem(word)
	if skills, _ := s.having(stem); stem == "" || skills > 0 || s.taught(stem) ||
		s.isWord(word) || s.isWord(strings.TrimSuffix(word, "s")) {
		return false
	}
	_, split := s.split(word, s.stems)
	return len(split) == 0
}

// Where the searched skills have a word, from the weakest evidence of its spelling to the
// strongest.
const (
	notWritten = iota
	inInstructions
	inDescription
	inName
)

// mend returns the word that was most likely meant, or "". It considers only words whose
// evidence, such as inDescription, is least or stronger.
func (s speller) mend(typed string, least int) string {
	type guess struct {
		word          string
		where, skills int
	}
	var guesses []guess
	for _, word := range edits(typed) {
		stem := s.stems.stem(word)
		if skills, _ := s.having(stem); skills > 0 {
			if where := s.written(word, stem); where >= least {
				guesses = append(guesses, guess{word, where, skills})
			}
		}
	}
	if len(guesses) == 0 {
		return ""
	}
	return slices.MaxFunc(guesses, func(a, b guess) int {
		return cmp.Or(cmp.Compare(a.where, b.where), cmp.Compare(a.skills, b.skills), cmp.Compare(len(a.word), len(b.word)))
	}).word
}

// written says where the skills have a word whose stem they have. Many strings
// that are no words share a stem, so names and descriptions are read to see.
func (s speller) written(word, stem string) (where int) {
	has := func(text string) (found bool) {
		if strings.Contains(strings.ToLower(text), word) {
			eachRun(text, func(run string, _, _ int) { found = found || strings.EqualFold(run, word) })
		}
		return found
	}
	for e := range s.withTerm(stem, true) {
		if has(e.Name) {
			return inName
		}
		if d := e.unpack(); where == notWritten && (has(d.RevisionDescription) || has(d.CustomDescription)) {
			where = inDescription
		}
	}
	// Of the instructions the index keeps only stems. A long stem with a plural's ending is
	// unlikely to be a chance match.
	const longStem = 7
	ending, _ := strings.CutPrefix(word, stem)
	if ending == "" || s.isWord(word) || len(stem) >= longStem && slices.Contains([]string{"e", "s", "es"}, ending) {
		for range s.withTerm(stem, false) {
			return max(where, inInstructions)
		}
	}
	return where
}

// edits returns the strings that one slip turns into word. Apart from a swap, the
// first letter is taken to be right, as it nearly always is.
func edits(word string) (all []string) {
	for i := 1; i <= len(word); i++ {
		before, rest := word[:i], word[i:]
		if rest != "" {
			all = append(all, before[:i-1]+rest[:1]+before[i-1:]+rest[1:])
		}
		if rest != "" && len(word) >= leastMistyped {
			all = append(all, before+rest[1:])
		}
		for letter := 'a'; letter <= 'z' && len(word)+1 >= leastMistyped; letter++ {
			all = append(all, before+string(letter)+rest)
			if rest != "" && len(word) >= leastMistyped {
				all = append(all, before+string(letter)+rest[1:])
			}
		}
	}
	return all
}
