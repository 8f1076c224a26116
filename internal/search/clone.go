package search

import (
	"maps"
	"slices"
)

// Clone returns an index with the same skills and vectors, many times faster than they could be put into
// a new one. The two share what never changes, and a change to either leaves the other as it is. The
// index must be complete.
func (ix *Index) Clone() *Index {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	clone := NewIndex()
	for namespace, from := range ix.segments {
		s := newSegment()
		clone.segments[namespace] = s
		for slot, e := range from.entries {
			if e == nil {
				s.skipSlot()
			} else {
				clone.link(s.enter(e.record, e.document(), e.text, from.lengths[slot]))
			}
		}
		s.termIDs = dictionary{short: maps.Clone(from.termIDs.short), long: maps.Clone(from.termIDs.long), unused: from.termIDs.unused}
		s.terms, s.distinctTerms = slices.Clone(from.terms), from.distinctTerms
		for i := range s.terms {
			s.terms[i].list = slices.Clip(s.terms[i].list) // So that adding to it makes a copy.
		}
		held := from.held
		s.held = heldVectors{slices.Clone(held.passages), slices.Clone(held.signs), slices.Clone(held.examples), held.count}
	}
	return clone
}
