package search

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	folding "github.com/skillreg/skillreg/internal/platform/text"
)

// wordsStep is how many skills' words are indexed in one hold of the lock.
const wordsStep = 500

// wordIndex finds one namespace's skills by the exact words of what their listings show.
// Few registries are ever searched so, and it is filled only when one is.
type wordIndex struct {
	// mu guards the rest from other readers of the index.
	mu sync.Mutex
	// through is how many slots it covers.
	through int
	slots   map[string][]uint32
}

// extend indexes a few more skills, and reports whether any are left.
func (w *wordIndex) extend(entries []*entry) (more bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.slots == nil {
		w.slots = map[string][]uint32{}
	}
	for end := min(w.through+wordsStep, len(entries)); w.through < end; w.through++ {
		e := entries[w.through]
		if e == nil {
			continue
		}
		d := e.unpack()
		shown := []string{
			d.Name, d.CustomDisplayName, d.RevisionDisplayName, d.CustomDescription, d.RevisionDescription, d.License, d.Compatibility,
		}
		for word := range strings.FieldsSeq(folding.Fold(strings.Join(shown, " "))) {
			if slots := w.slots[word]; len(slots) == 0 || slots[len(slots)-1] != e.slot {
				w.slots[strings.Clone(word)] = append(slots, e.slot)
			}
		}
	}
	return w.through < len(entries)
}

// having returns, in order, the slots that have some word of each of needs.
func (w *wordIndex) having(needs [][]string) (found []uint32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, words := range needs {
		var either []uint32
		for _, word := range words {
			start, isPrefix := strings.CutSuffix(word, "*")
			if !isPrefix {
				either = append(either, w.slots[word]...)
				continue
			}
			for known, slots := range w.slots {
				if strings.HasPrefix(known, start) {
					either = append(either, slots...)
				}
			}
		}
		slices.Sort(either)
		if i == 0 {
			found = slices.Compact(either)
		}
		found = slices.DeleteFunc(found, func(slot uint32) bool { _, has := slices.BinarySearch(either, slot); return i > 0 && !has })
	}
	return found
}

// WithWords is [Index.Documents] for the skills whose names, descriptions, licence and
// compatibility have some word of each of needs. A word is as [folding.Fold] gives it,
// or the start of one and then "*".
func (ix *Index) WithWords(ctx context.Context, f Filter, needs [][]string) (iter.Seq[*Document], error) {
	if len(needs) == 0 {
		return ix.Documents(f), nil
	}
	var found []*entry
	for in, behind := ix.reading(f), true; behind; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		in.do(func(v *view) {
			if behind = slices.ContainsFunc(v.segments, func(s *segment) bool { return s.words.extend(s.entries) }); behind {
				return
			}
			for _, s := range v.segments {
				for _, slot := range s.words.having(needs) {
					if e := s.entries[slot]; e != nil && v.admits(e) {
						found = append(found, e)
					}
				}
			}
		})
	}
	return documentsOf(found), nil
}
