package search

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
)

// AnalyzerVersion identifies what [Analyze] returns. Raise it with any change
// to words, terms or their encoding: stored terms of another version are then
// analysed again from their text.
const AnalyzerVersion = 1

// counts holds how often a term occurs in each part of a skill.
type counts struct{ head, body uint32 }

// Analyze returns a skill's term counts, to be stored and later given to
// [Index.Put]. For each term, in byte order, it holds three unsigned varints
// (the term's length, its count in name and description, its count in the
// body) and then the term.
func Analyze(name, description, body string) []byte {
	terms, stems := map[string]counts{}, newStemmer()
	stems.eachTerm(name+"\n"+description, func(term string) {
		c := terms[term]
		c.head++
		terms[term] = c
	})
	stems.eachTerm(body, func(term string) {
		c := terms[term]
		c.body++
		terms[term] = c
	})
	out := make([]byte, 0, 10*len(terms))
	for _, term := range slices.Sorted(maps.Keys(terms)) {
		out = binary.AppendUvarint(out, uint64(len(term)))
		out = binary.AppendUvarint(out, uint64(terms[term].head))
		out = binary.AppendUvarint(out, uint64(terms[term].body))
		out = append(out, term...)
	}
	return out
}

var errCorruptTerms = errors.New("stored term counts are corrupt")

// eachCount reads what Analyze wrote.
func eachCount(data []byte, yield func(term []byte, c counts)) error {
	for len(data) > 0 {
		var numbers [3]uint64
		for i := range numbers {
			value, n := binary.Uvarint(data)
			if n <= 0 {
				return errCorruptTerms
			}
			numbers[i], data = value, data[n:]
		}
		if numbers[0] > uint64(len(data)) {
			return errCorruptTerms
		}
		yield(data[:numbers[0]], counts{head: uint32(numbers[1]), body: uint32(numbers[2])})
		data = data[numbers[0]:]
	}
	return nil
}
