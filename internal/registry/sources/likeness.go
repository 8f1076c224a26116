package sources

import (
	"hash/fnv"
	"slices"
	"strings"
	"unicode"

	"github.com/skillreg/skillreg/internal/skill"
)

// maxWords is how much of a long text is compared.
const maxWords = 20_000

// likeness is what two skills are compared by. Each part is a sorted set of hashes.
type likeness struct{ description, instructions, files []uint32 }

func likenessOf(description, instructions string, manifest skill.Manifest) likeness {
	var files []string
	for _, f := range manifest.Files {
		if f.Path != skill.InstructionsFile {
			files = append(files, f.Path, f.SHA256) // A file that is moved or edited still counts for half.
		}
	}
	return likeness{hashes(wordPairs(description)), hashes(wordPairs(instructions)), hashes(files)}
}

// nearlySame asks much of the instructions, and something of the rest. Skills that are made from one
// template share most of their instructions, so those alone would not do. How often different
// skills pass is in docs/reference/benchmarks.md, under Renames; measure again after a change.
func (l likeness) nearlySame(other likeness) bool {
	return len(l.instructions) > 0 && shared(l.description, other.description) >= 0.6 &&
		shared(l.files, other.files) >= 0.5 && shared(l.instructions, other.instructions) >= 0.8
}

// wordPairs returns each word of a text with the one before it.
func wordPairs(text string) (pairs []string) {
	last, between := "", func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), between) {
		if pairs, last = append(pairs, last+" "+word), word; len(pairs) == maxWords {
			break
		}
	}
	return pairs
}

func hashes(items []string) []uint32 {
	set := make([]uint32, len(items))
	for i, item := range items {
		h := fnv.New32a()
		h.Write([]byte(item))
		set[i] = h.Sum32()
	}
	slices.Sort(set)
	return slices.Compact(set)
}

// shared returns how much two sets have in common, from 0 to 1. Two empty sets are the same.
func shared(a, b []uint32) float64 {
	if len(a)+len(b) == 0 {
		return 1
	}
	common := 0
	for _, h := range a {
		if _, found := slices.BinarySearch(b, h); found {
			common++
		}
	}
	return 2 * float64(common) / float64(len(a)+len(b))
}
