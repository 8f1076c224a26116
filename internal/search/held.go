package search

import (
	"math"
	"slices"
)

// An index can hold copies of its skills' vectors, which spares a search its queries to the
// database. Its caller puts them there, and a skill loses them when its texts change.

// Held is the vector of one of a skill's texts, with the hash by which its caller knows that text.
type Held struct {
	hash   int64
	vector fixed
}

// NewHeld copies a unit vector.
func NewHeld(hash int64, vector []float32) Held { return Held{hash, fix(vector)} }

// fixed is a unit vector in fixed point. It is as small and as exact as the store's half floats,
// and its arithmetic gives the same result on any processor.
type fixed []int16

const fixedOne = math.MaxInt16

func fix(vector []float32) fixed {
	f := make(fixed, len(vector))
	for i, x := range vector {
		f[i] = int16(math.Round(float64(x) * fixedOne))
	}
	return f
}

// cosine keeps four sums, which the processor can add to at once.
func (a fixed) cosine(b fixed) float64 {
	var s0, s1, s2, s3 int64
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1 = s0+int64(a[0])*int64(b[0]), s1+int64(a[1])*int64(b[1])
		s2, s3 = s2+int64(a[2])*int64(b[2]), s3+int64(a[3])*int64(b[3])
	}
	for k := range min(len(a), len(b)) {
		s0 += int64(a[k]) * int64(b[k])
	}
	return float64(s0+s1+s2+s3) / (fixedOne * fixedOne)
}

// signBits has a bit for each of a vector's first 384 dimensions, which are all of the default model's.
type signBits [6]uint64

// where sets the bit of each dimension whose value passes a test.
func (a fixed) where(test func(int16) bool) (b signBits) {
	for i, x := range a[:min(len(a), 64*len(b))] {
		if test(x) {
			b[i/64] |= 1 << (i % 64)
		}
	}
	return b
}

func (a fixed) signs() signBits { return a.where(func(x int16) bool { return x > 0 }) }

// heldVectors are those of one segment. The lists go by slot, and may stop short of the last skills.
type heldVectors struct {
	// passages has nil for a skill that is gone or has no vectors here.
	passages []fixed
	signs    []signBits
	examples [][]Held
	// count is how many skills have vectors.
	count int
}

// passage returns the vector of a slot's [Passage], or nil.
func (h *heldVectors) passage(slot uint32) fixed {
	if int(slot) >= len(h.passages) {
		return nil
	}
	return h.passages[slot]
}

func (h *heldVectors) add(slot uint32, passage fixed, examples []Held) {
	if short := int(slot) + 1 - len(h.passages); short > 0 {
		h.passages, h.signs = append(h.passages, make([]fixed, short)...), append(h.signs, make([]signBits, short)...)
		h.examples = append(h.examples, make([][]Held, short)...)
	}
	h.passages[slot], h.signs[slot], h.examples[slot] = passage, passage.signs(), examples
	h.count++
}

func (h *heldVectors) remove(slot uint32) {
	if h.passage(slot) != nil {
		h.passages[slot], h.examples[slot] = nil, nil
		h.count--
	}
}

// compact frees the slots that have no entry, as [segment.compact] is about to.
func (h *heldVectors) compact(entries []*entry) {
	var kept heldVectors
	for slot, e := range entries[:len(h.passages)] {
		if e != nil {
			kept.passages, kept.signs = append(kept.passages, h.passages[slot]), append(kept.signs, h.signs[slot])
			kept.examples = append(kept.examples, h.examples[slot])
		}
	}
	kept.count = h.count
	*h = kept
}

// Hold gives a skill its vectors: that of its [Passage], and those of its examples. It does
// nothing if those texts have changed since doc was read.
func (ix *Index) Hold(doc *Document, passage Held, examples []Held) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if e := ix.entries[doc.ID]; e != nil && e.passage() == nil && e.embedsAs(doc) {
		e.segment.held.add(e.slot, passage.vector, examples)
	}
}

// heldFor returns the vectors that the index has for a skill, if they also serve a new version of it.
func (ix *Index) heldFor(doc *Document) (passage fixed, examples []Held) {
	if e := ix.entries[doc.ID]; e != nil && e.passage() != nil && e.embedsAs(doc) {
		return e.passage(), e.segment.held.examples[e.slot]
	}
	return nil, nil
}

// embedsAs reports whether a document has the same texts to embed.
func (e *entry) embedsAs(doc *Document) bool {
	own := e.unpack()
	return own.Name == doc.Name && own.CustomDescription == doc.CustomDescription && own.RevisionDescription == doc.RevisionDescription &&
		slices.Equal(own.Examples, doc.Examples)
}

func (e *entry) passage() fixed { return e.segment.held.passage(e.slot) }

// Unheld returns the skills of some namespaces that have no vectors in the index.
func (ix *Index) Unheld(namespaces []int64) (docs []*Document) {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	for _, id := range namespaces {
		if s := ix.segments[id]; s != nil && s.held.count < s.live {
			for slot, e := range s.entries {
				if e != nil && s.held.passage(uint32(slot)) == nil {
					docs = append(docs, e.document())
				}
			}
		}
	}
	return docs
}

// Holds reports whether the index has the vectors of a skill.
func (ix *Index) Holds(doc *Document) bool {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	passage, _ := ix.heldFor(doc)
	return passage != nil
}

// WorthHolding reports whether some namespaces have few enough skills and examples that held
// vectors are searched faster than the database's.
func (ix *Index) WorthHolding(namespaces []int64) (worth bool) {
	ix.read(Filter{Namespaces: namespaces}, func(v *view) { worth = v.live < largeFrom && v.examples <= scanExamplesUpTo })
	return worth
}
