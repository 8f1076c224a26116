package search

import (
	"slices"
	"sync"
)

// BM25's usual constants.
const (
	saturation  = 1.2
	lengthShare = 0.75
)

// headWeight is what BM25 over name and description alone counts for, added to
// BM25 over the whole text.
const headWeight = 0.5

var accumulators = sync.Pool{New: func() any { return new([]float32) }}

// byKeywords returns the limit best skills by BM25. It only picks candidates:
// their order comes from reading their texts.
func (v *view) byKeywords(q *query, admit func(*entry) bool, limit int) []*entry {
	const base = saturation * (1 - lengthShare)
	perTerm := float32(saturation * lengthShare * float64(v.live) / float64(max(v.allTerms, 1)))
	perHeadTerm := float32(saturation * lengthShare * float64(v.live) / float64(max(v.headTerms, 1)))

	pooled := accumulators.Get().(*[]float32)
	defer accumulators.Put(pooled)
	best := leaders{view: v, limit: limit}
	for _, s := range v.segments {
		*pooled = slices.Grow((*pooled)[:0], len(s.entries))
		scores, lengths := (*pooled)[:len(s.entries)], s.lengths
		clear(scores)
		for _, t := range q.terms {
			id, ok := s.termIDs.find(t.stem)
			if !ok || t.split {
				continue
			}
			inAll, inHead := float32(rarity(t.skills, v.live)), float32(headWeight*rarity(t.heads, v.live))
			for slot, p := range s.terms[id].all() {
				length, count := lengths[slot], float32(p.count())
				score := inAll * count / (count + base + perTerm*length.all)
				if head := float32(p.head()); head > 0 {
					score += inHead * head / (head + base + perHeadTerm*length.head)
				}
				scores[slot] += score
			}
		}
		for slot, score := range scores {
			if best.wants(score) {
				if e := s.entries[slot]; e != nil && admit(e) {
					best.offer(e, score)
				}
			}
		}
	}
	return best.entries()
}

// leaders keeps the entries with the highest positive scores, best first.
type leaders struct {
	view  *view
	limit int
	list  []leader
	// floor is the last score of a full list.
	floor float32
}

type leader struct {
	entry *entry
	score float32
}

func (l *leaders) wants(score float32) bool { return score >= l.floor && score > 0 }

func (l *leaders) offer(e *entry, score float32) {
	at, _ := slices.BinarySearchFunc(l.list, leader{e, score}, func(have, offered leader) int {
		if have.score > offered.score || have.score == offered.score && l.view.before(have.entry, offered.entry) {
			return -1
		}
		return 1
	})
	l.list = slices.Insert(l.list, at, leader{e, score})
	if len(l.list) >= l.limit {
		l.list = l.list[:l.limit]
		l.floor = l.list[l.limit-1].score
	}
}

func (l *leaders) entries() []*entry {
	entries := make([]*entry, len(l.list))
	for i, leader := range l.list {
		entries[i] = leader.entry
	}
	return entries
}
