package search

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// AnalyzerVersion is the first byte of what [Analyze] returns. Raise it with
// any change to words, terms or their encoding: stored terms of another version
// are then analysed again from their text.
const AnalyzerVersion = 2

// hintKeys are the frontmatter keys, besides the description, that say what a skill is for.
var hintKeys = []string{"when_to_use", "when-to-use", "tags", "keywords"}

// AnalyzeRevision is [Analyze] for all that is searched of a revision.
// displayName is the name as its author wrote it, or empty.
func AnalyzeRevision(name, displayName string, frontmatter skill.Frontmatter, instructions string) []byte {
	head := []string{frontmatter.Text("description")}
	for _, key := range hintKeys {
		head = append(head, frontmatter.Lines(key)...)
	}
	return Analyze(spokenName(name, displayName), strings.Join(head, "\n"), instructions)
}

// spokenName returns a name with the symbols that tidying dropped spelt out, so
// that a skill named "C# Style", and stored as c-style, is found as csharp-style.
func spokenName(name, displayName string) string {
	if displayName == "" || skill.Tidy(displayName) != name {
		return name
	}
	return skill.Tidy(spellOut(displayName))
}

// Analyze returns a skill's terms in order, to be stored and later given to
// [Index.Put]. After the version come unsigned varints: how many terms name and
// description have; how many distinct terms there are; each of those, as its
// length and then its bytes; and each term of the text, as its place in that list.
func Analyze(name, description, body string) []byte {
	var vocabulary, sequence []byte
	places, length := map[string]uint64{}, uint64(0)
	add := func(term string) {
		place, ok := places[term]
		if !ok {
			place = uint64(len(places))
			places[term] = place
			vocabulary = append(binary.AppendUvarint(vocabulary, uint64(len(term))), term...)
		}
		sequence = binary.AppendUvarint(sequence, place)
		length++
	}
	stems := keptStemmers.Get().(*stemmer)
	defer stems.keep()
	// A name has no capitals to mark an acronym, so the "it" of it-desk is read as IT and not
	// as a stop word.
	for word := range strings.SplitSeq(name, "-") {
		if upper := strings.ToUpper(word); acronyms[upper] {
			word = upper
		}
		stems.eachTerm(word, add)
	}
	stems.eachTerm(description, add)
	out := binary.AppendUvarint([]byte{AnalyzerVersion}, length)
	stems.eachTerm(body, add)
	out = binary.AppendUvarint(out, uint64(len(places)))
	return append(append(out, vocabulary...), sequence...)
}

// Current reports whether stored terms come from this version of [Analyze].
func Current(terms []byte) bool { return len(terms) > 0 && terms[0] == AnalyzerVersion }

// ErrUnreadableTerms means that stored terms are damaged or of another version.
var ErrUnreadableTerms = errors.New("stored search terms are unreadable")

// analysis is what Analyze wrote, read back. Its slices are reused from one
// skill to the next.
type analysis struct {
	head       int
	vocabulary [][]byte
	places     []uint32
}

func (a *analysis) read(data []byte) error {
	if !Current(data) {
		return ErrUnreadableTerms
	}
	data, ok := data[1:], true
	next := func() uint64 {
		value, n := binary.Uvarint(data)
		if n <= 0 {
			ok = false
			return 0
		}
		data = data[n:]
		return value
	}
	head, distinct := next(), next()
	a.vocabulary, a.places = a.vocabulary[:0], a.places[:0]
	// These two loops are much of the time that a start takes, so they read short varints themselves.
	for range distinct {
		var size uint64
		if len(data) > 0 && data[0] < 0x80 {
			size, data = uint64(data[0]), data[1:]
		} else {
			size = next()
		}
		if !ok || size > uint64(len(data)) {
			return ErrUnreadableTerms
		}
		a.vocabulary, data = append(a.vocabulary, data[:size]), data[size:]
	}
	places, n := slices.Grow(a.places, len(data))[:len(data)], 0
	for i := 0; i < len(data); n++ {
		var place uint64
		var size int
		if i+1 < len(data) && data[i]&data[i+1] < 0x80 {
			// The CPU cannot predict whether a varint has a second byte, so this is done
			// without a branch.
			more := uint64(data[i] >> 7)
			place, size = uint64(data[i]&0x7f)|uint64(data[i+1])<<7&-more, 1+int(more)
		} else {
			place, size = binary.Uvarint(data[i:])
		}
		if size <= 0 || place >= distinct {
			return ErrUnreadableTerms
		}
		places[n], i = uint32(place), i+size
	}
	a.places = places[:n]
	if !ok || head > uint64(len(a.places)) {
		return ErrUnreadableTerms
	}
	a.head = int(head)
	return nil
}

// prepend puts more text at the front of the head, which is the name and the description.
func (a *analysis) prepend(text string) {
	var places []uint32
	newStemmer().eachTerm(text, func(term string) {
		place := slices.IndexFunc(a.vocabulary, func(known []byte) bool { return string(known) == term })
		if place < 0 {
			place, a.vocabulary = len(a.vocabulary), append(a.vocabulary, []byte(term))
		}
		places = append(places, uint32(place))
	})
	a.head += len(places)
	a.places = append(places, a.places...)
}
