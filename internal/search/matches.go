package search

import "sync"

const (
	// phraseSpan is how many terms apart the halves of a phrase may stand.
	phraseSpan = 2
	// reversed is what a phrase counts for with its halves the other way round. That is
	// often chance: "data model" says little of "model data".
	reversed = 0.25
)

// termMatch is where and how often a skill has one of the query's terms.
type termMatch struct{ term, count, first int32 }

// phraseMatch counts a skill's uses of a phrase; one with a gap counts for half, and a
// [reversed] one for less.
type phraseMatch struct {
	phrase int32
	count  float64
}

// marks is a pool of slices that are indexed by term ID, and hold the term's place in the
// query, plus one. A slice is all zero while it is in the pool.
var marks = sync.Pool{New: func() any { return new([]int32) }}

const markedBits = 1 << 15

// reader finds a query's terms and phrases in the texts of candidates. Keeping
// each text in order costs far less than postings for phrases would, and only a
// few dozen are read for a search.
type reader struct {
	query   *query
	segment *segment
	marks   *[]int32
	// marked tells which IDs, by their low bits, may have a mark. Unlike the marks
	// it fits in the processor's nearest cache, and it turns most terms away.
	marked [markedBits / 64]uint64
	ids    []uint32
	// termAt and phraseAt hold indexes into the current candidate's matches, plus one.
	termAt, phraseAt []int32
}

func newReader(q *query) *reader {
	return &reader{
		query: q, marks: marks.Get().(*[]int32),
		termAt: make([]int32, len(q.terms)), phraseAt: make([]int32, len(q.phrases)),
	}
}

func (r *reader) close() {
	r.use(nil)
	marks.Put(r.marks)
}

// use moves the marks to another segment's term IDs.
func (r *reader) use(s *segment) {
	if s == r.segment {
		return
	}
	r.mark(0)
	r.segment = s
	if s != nil && len(s.terms) > len(*r.marks) {
		*r.marks = make([]int32, len(s.terms)+len(s.terms)/8)
	}
	r.mark(1)
}

func (r *reader) mark(on int32) {
	if r.segment == nil {
		return
	}
	for i, t := range r.query.terms {
		if id, ok := r.segment.termIDs.find(t.stem); ok {
			(*r.marks)[id] = on * int32(i+1)
			r.marked[id%markedBits/64] |= 1 << (id % 64)
		}
	}
}

func (r *reader) read(e *entry) (terms []termMatch, phrases []phraseMatch) {
	r.use(e.segment)
	marks := *r.marks
	terms = make([]termMatch, 0, min(len(r.termAt), 16))
	var recent [phraseSpan]struct{ mark, position int32 }
	r.ids = e.termIDs(r.ids, e.length().all)
	for i, id := range r.ids {
		if r.marked[id%markedBits/64]>>(id%64)&1 == 0 || marks[id] == 0 {
			continue
		}
		mark, position := marks[id], int32(i)
		term := mark - 1
		if r.termAt[term] == 0 {
			terms = append(terms, termMatch{term: term, first: position})
			r.termAt[term] = int32(len(terms))
		}
		terms[r.termAt[term]-1].count++
		for _, before := range recent {
			gap := position - before.position
			if before.mark == 0 || gap > phraseSpan {
				break
			}
			if p, ok := r.query.phraseAt[phraseOf(before.mark-1, term)]; ok {
				if r.phraseAt[p] == 0 {
					phrases = append(phrases, phraseMatch{phrase: p})
					r.phraseAt[p] = int32(len(phrases))
				}
				count := 1 / float64(gap)
				if r.query.phrases[p][1] != term {
					count *= reversed
				}
				phrases[r.phraseAt[p]-1].count += count
			}
		}
		copy(recent[1:], recent[:])
		recent[0].mark, recent[0].position = mark, position
	}
	for _, m := range terms {
		r.termAt[m.term] = 0
	}
	for _, m := range phrases {
		r.phraseAt[m.phrase] = 0
	}
	return r.query.asAsked(terms, phrases)
}
