package search

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"slices"
)

// This file writes an index out and reads it back, which is many times faster than putting each skill
// into a new one. Vectors are left out. The format belongs to one build of the program, and
// the caller must see to it that no other build, and no damaged copy, is read.

// About so many raw bytes, or items, are written at a time, which bounds the memory that this takes.
const partBytes, partItems = 1 << 20, 1024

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
// savedSkill and lists of savedTerm. Each list is followed by its items' texts or postings. Those are
// most of the bytes, and gob would copy them twice.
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
	TextBytes   int
	Head, All   float32
}

// savedTerm is empty for a term that no skill has any more, so that a snapshot keeps no word of a removed skill.
type savedTerm struct {
	Short         uint64
	Long          string
	Postings      int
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
		if err := writeParts(out, w, len(seg.entries), seg.skill); err != nil {
			return err
		}
		if err := writeParts(out, w, len(seg.terms), seg.term); err != nil {
			return err
		}
	}
	return nil
}

// skill returns the skill in a slot, and appends its text to raw.
func (s *segmentSnapshot) skill(slot int, raw []byte) (savedSkill, []byte) {
	e, length := s.entries[slot], s.lengths[slot]
	if e == nil {
		return savedSkill{}, raw
	}
	saved := savedSkill{ID: e.ID, Packed: e.packed, Manual: e.Manual, TextBytes: len(e.text), Head: length.head, All: length.all}
	if e.collections != &noCollections {
		saved.Collections = e.collections
	}
	return saved, append(raw, e.text...)
}

// term returns the term with an ID, and appends its postings to raw.
func (s *segmentSnapshot) term(id int, raw []byte) (savedTerm, []byte) {
	t := s.terms[id]
	if t.skills == 0 {
		return savedTerm{}, raw
	}
	for _, p := range t.list {
		raw = binary.LittleEndian.AppendUint16(raw, uint16(p))
	}
	return savedTerm{s.short[id], s.long[id], len(t.list), t.last, t.skills, t.heads}, raw
}

// writeParts writes n items as short lists, each followed by its items' raw bytes. out writes to w.
func writeParts[T any](out *gob.Encoder, w io.Writer, n int, item func(i int, raw []byte) (T, []byte)) error {
	var part []T
	var next T
	var raw []byte
	for i := range n {
		next, raw = item(i, raw)
		if part = append(part, next); len(raw) < partBytes && len(part) < partItems && i < n-1 {
			continue
		}
		if err := out.Encode(part); err != nil {
			return err
		}
		if _, err := w.Write(raw); err != nil {
			return err
		}
		part, raw = part[:0], raw[:0]
	}
	return nil
}

// readParts reads what writeParts wrote. take must read its item's raw bytes.
func readParts[T any](in *gob.Decoder, n int, take func(item *T) error) error {
	var part []T
	for ; n > 0; n -= len(part) {
		clear(part[:cap(part)]) // gob leaves a field as it is if the saved value is zero.
		if err := in.Decode(&part); err != nil {
			return err
		}
		for i := range part {
			if err := take(&part[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadSnapshot returns the index that [Snapshot.Write] wrote. It takes a buffered reader, since
// gob would read ahead in any other.
func ReadSnapshot(r *bufio.Reader) (*Index, error) {
	ix, in, segments := NewIndex(), gob.NewDecoder(r), 0
	err := in.Decode(&segments)
	for i := 0; i < segments && err == nil; i++ {
		err = ix.readSegment(in, r)
	}
	if err != nil {
		return nil, fmt.Errorf("read a snapshot of the index: %w", err)
	}
	return ix, nil
}

func (ix *Index) readSegment(in *gob.Decoder, r io.Reader) error {
	var header savedSegment
	if err := in.Decode(&header); err != nil {
		return err
	}
	s := newSegment()
	s.terms, s.byName = make([]postings, 0, header.Terms+header.Terms/32), make(map[string]*entry, header.Slots)
	ix.segments[header.NamespaceID] = s
	if err := readParts(in, header.Slots, func(saved *savedSkill) error {
		if saved.ID == 0 {
			s.skipSlot()
			return nil
		}
		rec := record{ID: saved.ID, NamespaceID: header.NamespaceID, Manual: saved.Manual, packed: saved.Packed}
		rec.collections = saved.Collections
		doc, words := rec.finish(), make(text, saved.TextBytes)
		ix.link(s.enter(rec, &doc, words, lengths{head: saved.Head, all: saved.All}))
		_, err := io.ReadFull(r, words)
		return err
	}); err != nil {
		return err
	}
	var raw []byte
	return readParts(in, header.Terms, func(saved *savedTerm) error {
		raw = slices.Grow(raw[:0], 2*saved.Postings)[:2*saved.Postings]
		_, err := io.ReadFull(r, raw)
		s.addTerm(saved, raw)
		return err
	})
}

func (s *segment) addTerm(saved *savedTerm, raw []byte) {
	id := uint32(len(s.terms))
	switch {
	case saved.Skills == 0:
		s.termIDs.unused++
	case saved.Long != "":
		s.termIDs.long[saved.Long] = id
	default:
		s.termIDs.short[saved.Short] = id
	}
	list := make([]posting, saved.Postings)
	for i := range list {
		list[i] = posting(binary.LittleEndian.Uint16(raw[2*i:]))
	}
	s.terms = append(s.terms, postings{list: list, last: saved.Last, skills: saved.Skills, heads: saved.Heads})
	s.distinctTerms += int(saved.Skills)
}
