package search

import (
	"math"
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

// In a very large catalogue it costs too much to read the posting lists of a query's commonest
// terms, which also say least. Those terms are counted only in the texts of the skills that
// lead on the rarer terms.
const (
	// postingBudget is how many postings of its rarer terms a query reads in such a catalogue.
	// It reads three for every four skills if that is more, since every term's list grows with
	// the catalogue.
	postingBudget = 300_000
	// recounted is how many skills, beyond the number wanted, have the common terms counted.
	recounted = 200
)

// weighing holds what BM25 needs of the searched skills' lengths.
type weighing struct{ perTerm, perHeadTerm float32 }

// keyword is a term of a query, with its weight in a whole text and in a head (name and
// description).
type keyword struct {
	stem          string
	skills        int
	inAll, inHead float32
}

func (w weighing) score(k *keyword, c counts, length lengths) float32 {
	const base = saturation * (1 - lengthShare)
	count := float32(c.all)
	score := k.inAll * count / (count + base + w.perTerm*length.all)
	if head := float32(c.head); head > 0 {
		score += k.inHead * head / (head + base + w.perHeadTerm*length.head)
	}
	return score
}

// byKeywords returns the limit best skills by BM25. It only picks candidates:
// their order comes from reading their texts.
func (v *view) byKeywords(q *query, admit func(*entry) bool, limit int) []*entry {
	w := weighing{
		perTerm:     float32(saturation * lengthShare * float64(v.live) / float64(max(v.allTerms, 1))),
		perHeadTerm: float32(saturation * lengthShare * float64(v.live) / float64(max(v.headTerms, 1))),
	}
	var keywords []keyword
	for _, t := range q.terms {
		if !t.split && t.skills > 0 {
			keywords = append(keywords, keyword{
				t.stem, t.skills, float32(rarity(t.skills, v.live)), float32(headWeight * rarity(t.heads, v.live)),
			})
		}
	}
	if v.live >= largeFrom {
		if rare, common := withinBudget(keywords, max(postingBudget, v.live*3/4)); len(common) > 0 {
			// Too few skills may have a rare term, as when a filter leaves them out.
			if lead := v.leadersBy(rare, w, admit, limit+recounted); len(lead.list) >= limit {
				return lead.recount(common, w, limit).entries()
			}
		}
	}
	return v.leadersBy(keywords, w, admit, limit).entries()
}

// withinBudget splits off the rarest keywords whose postings together fit the budget. If none
// fits, it splits off the one rarest.
func withinBudget(keywords []keyword, budget int) (rare, common []keyword) {
	slices.SortStableFunc(keywords, func(a, b keyword) int { return a.skills - b.skills })
	for i, k := range keywords {
		if budget -= k.skills; budget < 0 && i > 0 {
			return keywords[:i], keywords[i:]
		}
	}
	return keywords, nil
}

func (v *view) leadersBy(keywords []keyword, w weighing, admit func(*entry) bool, limit int) *leaders {
	pooled := accumulators.Get().(*[]float32)
	defer accumulators.Put(pooled)
	best := &leaders{view: v, limit: limit}
	for _, s := range v.segments {
		*pooled = slices.Grow((*pooled)[:0], len(s.entries))
		scores, lengths := (*pooled)[:len(s.entries)], s.lengths
		clear(scores)
		for _, k := range keywords {
			if id, ok := s.termIDs.find(k.stem); ok {
				for slot, p := range s.terms[id].all() {
					scores[slot] += w.score(&k, counts{head: p.head(), all: p.count()}, lengths[slot])
				}
			}
		}
		// Testing a skill against the filter is costly, so the highest scores go first. The
		// rest are offered only if too few of those were admitted.
		high := highMark(scores, limit)
		for _, band := range [][2]float32{{high, math.MaxFloat32}, {0, high}} {
			if band[1] <= best.floor {
				break
			}
			for slot, score := range scores {
				if score >= band[0] && score < band[1] && best.wants(score) {
					if e := s.entries[slot]; e != nil && admit(e) {
						best.offer(e, score)
					}
				}
			}
		}
	}
	return best
}

// highMark returns a score that at least n of the scores reach, or 0. It cuts the scores into
// runs, and takes the nth highest of the runs' best scores.
func highMark(scores []float32, n int) float32 {
	run := len(scores) / (4 * n)
	if run < 8 {
		return 0
	}
	tops := make([]float32, 0, 5*n)
	for part := range slices.Chunk(scores, run) {
		top := float32(0)
		for _, score := range part {
			if score > top {
				top = score
			}
		}
		tops = append(tops, top)
	}
	slices.Sort(tops)
	return tops[len(tops)-n]
}

// recount adds more keywords to the leaders' scores, from their texts, and keeps the best.
func (l *leaders) recount(keywords []keyword, w weighing, limit int) *leaders {
	best := &leaders{view: l.view, limit: limit}
	var text, ids []uint32
	var idsOf *segment
	// sieve is indexed by the low bits of a term ID, and marks those of ids. One lookup in it
	// rules out most terms.
	var sieve [1 << 12]bool
	tallies := make([]counts, len(keywords))
	for _, lead := range l.list {
		e, length := lead.entry, lead.entry.length()
		if e.segment != idsOf {
			ids, idsOf = ids[:0], e.segment
			for _, k := range keywords {
				id, ok := idsOf.termIDs.find(k.stem)
				if !ok {
					id = math.MaxUint32
				}
				ids, sieve[int(id)%len(sieve)] = append(ids, id), true
			}
		}
		clear(tallies)
		text = e.termIDs(text, length.all)
		for place, id := range text {
			if !sieve[int(id)%len(sieve)] {
				continue
			}
			if i := slices.Index(ids, id); i >= 0 {
				if tallies[i].all++; place < int(length.head) {
					tallies[i].head++
				}
			}
		}
		for i, c := range tallies {
			lead.score += w.score(&keywords[i], counts{head: min(c.head, maxHead), all: min(c.all, maxCount)}, length)
		}
		if best.wants(lead.score) {
			best.offer(e, lead.score)
		}
	}
	return best
}

// leaders keeps the entries with the highest positive scores, best first.
type leaders struct {
	view  *view
	limit int
	list  []leader
	// floor is the lowest score in the list, once the list is full.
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
