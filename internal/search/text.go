package search

import (
	"encoding/binary"
	"slices"
)

// text is a skill's terms in order, by their IDs in its segment. It has a byte for
// each term, with the ID's low seven bits. The other bits are those of the last term
// that had the same low ones, as they are for half of all terms; or else the byte's top
// bit is set, and they are next among the highs, which follow all of those bytes.
//
// Terms get IDs as they are first met, so a common one has a high of one byte.
type text []byte

const (
	lowBits = 7
	lowMask = 1<<lowBits - 1
	// A high from wideHigh up holds wideBits of its value, and a varint holds the rest.
	wideBits = 5
	wideHigh = 256 - 1<<wideBits
)

// encodeText reuses scratch, and returns a text that is in it.
func encodeText(scratch text, ids []uint32) text {
	t := slices.Grow(scratch[:0], 2*len(ids))[:len(ids)]
	var recent [1 << lowBits]uint32
	for i, id := range ids {
		low, high := byte(id&lowMask), id>>lowBits
		if t[i] = low; recent[low] == high {
			continue
		}
		t[i], recent[low] = low|1<<lowBits, high
		if high < wideHigh {
			t = append(t, byte(high))
		} else {
			t = binary.AppendUvarint(append(t, wideHigh|byte(high)), uint64(high>>wideBits))
		}
	}
	return append(t, 0) // decode looks one high ahead.
}

// decode fills ids with the first IDs of a text of that many terms.
func (t text) decode(ids []uint32, terms int) {
	var recent [1 << lowBits]uint32
	next := terms
	for i, b := range t[:len(ids)] {
		// Whether a term has a high of its own is a toss-up, so no branch asks.
		own := uint32(b >> lowBits)
		high := uint32(t[next]) & -own
		next += int(own)
		if high >= wideHigh {
			rest, size := binary.Uvarint(t[next:])
			high, next = uint32(rest)<<wideBits|(high-wideHigh), next+size
		}
		low := b & lowMask
		high |= recent[low] & (own - 1)
		recent[low] = high
		ids[i] = high<<lowBits | uint32(low)
	}
}

// termIDs returns the IDs of the skill's first n terms, reusing scratch.
func (e *entry) termIDs(scratch []uint32, n float32) []uint32 {
	ids := slices.Grow(scratch[:0], int(n))[:int(n)]
	e.text.decode(ids, int(e.length().all))
	return ids
}
