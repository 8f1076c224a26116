package search

import (
	"math"
	"runtime"
	"slices"
	"sync"
)

// NewBulkIndex returns an empty index for a whole catalogue to be put into. It must not be
// searched until [Index.Complete], which makes each list of postings once, at its full size.
func NewBulkIndex() *Index {
	ix := NewIndex()
	ix.bulk = true
	return ix
}

// Complete readies a bulk index for searches. It does nothing to any other.
func (ix *Index) Complete() {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if !ix.bulk {
		return
	}
	ix.bulk = false
	for _, s := range ix.segments {
		s.complete()
	}
}

// termsPerWorker is the least vocabulary that is worth another goroutine. Each reads every
// text, so beyond maxWorkers more of them gain little.
const termsPerWorker, maxWorkers = 20_000, 4

func (s *segment) complete() {
	s.terms = make([]postings, len(s.expected), len(s.expected)+len(s.expected)/32)
	workers := min(1+len(s.terms)/termsPerWorker, runtime.GOMAXPROCS(0), maxWorkers)
	var group sync.WaitGroup
	for worker := range workers {
		// Terms are dealt out in runs, so that no two workers write to one cache line.
		group.Go(func() { s.post(func(id uint32) bool { return int(id/64)%workers == worker }) })
	}
	group.Wait()
	for i := range s.terms {
		s.distinctTerms += int(s.terms[i].skills)
	}
	s.expected = nil
}

// post makes the postings of some terms from the skills' texts.
func (s *segment) post(mine func(id uint32) bool) {
	tallies, own := make([]counts, len(s.terms)), make([]bool, len(s.terms))
	for id, skills := range s.expected {
		if own[id] = mine(uint32(id)); own[id] {
			// If the term's skills lay at random, this share of the gaps between them would be
			// long enough to take two postings.
			long := math.Exp(-longGap * float64(skills) / float64(len(s.entries)))
			s.terms[id].list = make([]posting, 0, int(float64(skills)*(1.02+long)+1))
		}
	}
	var text, distinct []uint32
	for _, e := range s.entries {
		if e == nil {
			continue
		}
		length := e.length()
		text = e.termIDs(text, length.all)
		distinct = slices.Grow(distinct[:0], len(text)+1)[:len(text)+1]
		n := 0
		for _, id := range text {
			// The CPU cannot predict whether a term is new, so this is done without a branch.
			distinct[n] = id
			n += int((tallies[id].all - 1) >> 31)
			tallies[id].all++
		}
		for _, id := range text[:int(length.head)] {
			tallies[id].head++
		}
		for _, id := range distinct[:n] {
			if own[id] {
				s.terms[id].add(e.slot, tallies[id])
				s.terms[id].skills++
				s.terms[id].heads += int32(min(tallies[id].head, 1))
			}
			tallies[id] = counts{}
		}
	}
}
