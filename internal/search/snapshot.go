package search

import (
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"slices"
)

// This file writes an index out and reads it back, which is many times faster than putting each skill
// into a new one. Vectors are left out. The format belongs to one build of the program, and
// the caller must see to it that no other build, and no damaged copy, is read.

// snapshotPart is about how many bytes are encoded at a time, which bounds the memory that this takes.
const snapshotPart = 1 << 20

// Snapshot is an index as it was at one moment. It shares the index's texts and
// postings, which are only ever added to or replaced.
type Snapshot struct{ segments []segmentSnapshot }

type segmentSnapshot struct {
	header  savedSegment
	entries []*entry
	lengths []lengths
	terms   []postings
	// short and long hold each term's key in the dictionary, by ID.
	short []uint64
	long  []string
}

// A snapshot is written as the number of segments, and then for each a savedSegment, lists of
// savedSkill and lists of savedTerm.
type savedSegment struct {
	NamespaceID  int64
	Slots, Terms int
}

// savedSkill is empty for the slot of a skill that has been removed.
type savedSkill struct {
	ID          int64
	Packed      string
	Manual      bool
	Collections *collections
	Text        []byte
	Head, All   float32
}

// savedTerm is empty for a term that no skill has any more, so that a snapshot keeps no word of a removed skill.
type savedTerm struct {
	Short         uint64
	Long          string
	Postings      []byte
	Last          uint32
	Skills, Heads int32
}

// Snapshot returns the index as it is now. The index must be complete. It can be searched and
// changed while the snapshot is written.
func (ix *Index) Snapshot() *Snapshot {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	snapshot := new(Snapshot)
	for namespace, s := range ix.segments {
		frozen := segmentSnapshot{
			header:  savedSegment{NamespaceID: namespace, Slots: len(s.entries), Terms: len(s.terms)},
			entries: slices.Clone(s.entries), lengths: slices.Clone(s.lengths), terms: slices.Clone(s.terms),
			short: make([]uint64, len(s.terms)), long: make([]string, len(s.terms)),
		}
		for key, id := range s.termIDs.short {
			frozen.short[id] = key
		}
		for term, id := range s.termIDs.long {
			frozen.long[id] = term
		}
		snapshot.segments = append(snapshot.segments, frozen)
	}
	return snapshot
}

// Write writes the snapshot for [ReadSnapshot].
func (s *Snapshot) Write(w io.Writer) error {
	out := gob.NewEncoder(w)
	if err := out.Encode(len(s.segments)); err != nil {
		return err
	}
	for _, seg := range s.segments {
		if err := out.Encode(seg.header); err != nil {
			return err
		}
		if err := writeParts(out, len(seg.entries), seg.skill); err != nil {
			return err
		}
		if err := writeParts(out, len(seg.terms), seg.term); err != nil {
			return err
		}
	}
	return nil
}

func (s *segmentSnapshot) skill(slot int) (saved savedSkill, size int) {
	e := s.entries[slot]
	if e == nil {
		return saved, 0
	}
	saved = savedSkill{ID: e.ID, Packed: e.packed, Manual: e.Manual, Text: e.text, Head: s.lengths[slot].head, All: s.lengths[slot].all}
	if e.collections != &noCollections {
		saved.Collections = e.collections
	}
	return saved, len(e.packed) + len(e.text)
}

func (s *segmentSnapshot) term(id int) (saved savedTerm, size int) {
	t := s.terms[id]
	if t.skills == 0 {
		return saved, 0
	}
	list := make([]byte, 0, 2*len(t.list))
	for _, p := range t.list {
		list = binary.LittleEndian.AppendUint16(list, uint16(p))
	}
	return savedTerm{s.short[id], s.long[id], list, t.last, t.skills, t.heads}, len(list)
}

// writeParts encodes n items, as lists of about snapshotPart bytes.
func writeParts[T any](out *gob.Encoder, n int, item func(i int) (T, int)) error {
	const itemOverhead = 64
	var part []T
	for i, bytes := 0, 0; i < n; i++ {
		next, size := item(i)
		if part, bytes = append(part, next), bytes+size+itemOverhead; bytes >= snapshotPart || i == n-1 {
			if err := out.Encode(part); err != nil {
				return err
			}
			part, bytes = part[:0], 0
		}
	}
	return nil
}

// readParts decodes what writeParts encoded.
func readParts[T any](in *gob.Decoder, n int, take func(item *T)) error {
	for n > 0 {
		var part []T
		if err := in.Decode(&part); err != nil {
			return err
		}
		for i := range part {
			take(&part[i])
		}
		n -= len(part)
	}
	return nil
}

// ReadSnapshot returns the index that [Snapshot.Write] wrote.
func ReadSnapshot(r io.Reader) (*Index, error) {
	ix, in, segments := NewIndex(), gob.NewDecoder(r), 0
	err := in.Decode(&segments)
	for i := 0; i < segments && err == nil; i++ {
		err = ix.readSegment(in)
	}
	if err != nil {
		return nil, fmt.Errorf("read a snapshot of the index: %w", err)
	}
	return ix, nil
}

func (ix *Index) readSegment(in *gob.Decoder) error {
	var header savedSegment
	if err := in.Decode(&header); err != nil {
		return err
	}
	s := newSegment()
	s.terms = make([]postings, 0, header.Terms+header.Terms/32)
	ix.segments[header.NamespaceID] = s
	if err := readParts(in, header.Slots, func(saved *savedSkill) {
		if saved.ID == 0 {
			s.skipSlot()
			return
		}
		r := record{ID: saved.ID, NamespaceID: header.NamespaceID, Manual: saved.Manual, collections: saved.Collections, packed: saved.Packed}
		doc := r.finish()
		ix.link(s.enter(r, &doc, saved.Text, lengths{head: saved.Head, all: saved.All}))
	}); err != nil {
		return err
	}
	return readParts(in, header.Terms, s.readTerm)
}

func (s *segment) readTerm(saved *savedTerm) {
	id := uint32(len(s.terms))
	switch {
	case saved.Skills == 0:
		s.termIDs.unused++
	case saved.Long != "":
		s.termIDs.long[saved.Long] = id
	default:
		s.termIDs.short[saved.Short] = id
	}
	list := make([]posting, len(saved.Postings)/2)
	for i := range list {
		list[i] = posting(binary.LittleEndian.Uint16(saved.Postings[2*i:]))
	}
	s.terms = append(s.terms, postings{list: list, last: saved.Last, skills: saved.Skills, heads: saved.Heads})
	s.distinctTerms += int(saved.Skills)
}
