package search

import (
	"iter"
	"slices"
)

// posting packs how many slots a skill is past the one before it, with a term's
// count in its head (name and description) and in its whole text. BM25 has
// flattened out where the counts are capped.
//
// One with a count of 0 is no skill's. It only skips slots, a multiple of longGap.
type posting uint16

const (
	countBits, maxCount = 5, 1<<5 - 1
	headBits, maxHead   = 3, 1<<3 - 1
	longGap             = 1 << (16 - countBits - headBits)
	longestSkip         = 1<<(16-countBits) - 1
)

func (p posting) head() uint32  { return uint32(p) >> countBits & maxHead }
func (p posting) count() uint32 { return uint32(p) & maxCount }

// postings lists the skills that have one term. The list keeps removed skills until it is
// compacted; the counts never include them.
type postings struct {
	list []posting
	// last is the slot that the list ends at.
	last uint32
	// skills have the term anywhere; heads have it in name or description.
	skills, heads int32
}

// add takes slots in rising order.
func (t *postings) add(slot uint32, c counts) {
	// Lists are much of the index, so they grow by less than append would make them.
	if n := len(t.list); n == cap(t.list) && n >= 16 {
		t.list = append(slices.Grow([]posting(nil), n+n/8), t.list...)
	}
	gap := slot - t.last
	for gap >= longGap {
		skip := min(gap/longGap, longestSkip)
		t.list, gap = append(t.list, posting(skip<<countBits)), gap-skip*longGap
	}
	t.list, t.last = append(t.list, posting(gap<<(countBits+headBits)|min(c.head, maxHead)<<countBits|min(c.all, maxCount))), slot
}

// all yields each skill's slot and posting.
func (t *postings) all() iter.Seq2[uint32, posting] {
	return func(yield func(uint32, posting) bool) {
		slot := uint32(0)
		for _, p := range t.list {
			if p.count() == 0 {
				slot += uint32(p>>countBits) * longGap
			} else if slot += uint32(p >> (countBits + headBits)); !yield(slot, p) {
				return
			}
		}
	}
}
