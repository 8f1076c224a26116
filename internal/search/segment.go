package search

import "slices"

// posting packs a skill's slot with a term's count in its head (name and
// description) and in its whole text. BM25 has flattened out where the counts
// are capped.
type posting uint32

const (
	countBits, maxCount = 6, 1<<6 - 1
	headBits, maxHead   = 3, 1<<3 - 1
)

func (p posting) slot() uint32  { return uint32(p) >> (countBits + headBits) }
func (p posting) head() uint32  { return uint32(p) >> countBits & maxHead }
func (p posting) count() uint32 { return uint32(p) & maxCount }

func (p posting) at(slot uint32) posting {
	return posting(slot<<(countBits+headBits)) | p&(1<<(countBits+headBits)-1)
}

// postings are one term's. The list keeps removed skills until it is compacted;
// the counts never do.
type postings struct {
	list []posting
	// skills have the term anywhere; heads have it in name or description.
	skills, heads int32
}

// text is a skill's terms in order, by their IDs in its segment. Terms get IDs
// as they are first met, so common ones take one unit and only rare ones two.
type text []uint16

const wideID = 1 << 15

func (t text) append(id uint32) text {
	if id < wideID {
		return append(t, uint16(id))
	}
	return append(t, wideID|uint16(id>>16), uint16(id))
}

// next returns the ID that starts at i, and where the following one starts.
func (t text) next(i int) (uint32, int) {
	if t[i] < wideID {
		return uint32(t[i]), i + 1
	}
	return uint32(t[i]-wideID)<<16 | uint32(t[i+1]), i + 2
}

type entry struct {
	Document
	segment *segment
	slot    uint32
	text    text
	// spoken is its [spokenName].
	spoken string
	// firstExample is where its examples start in the segment's list.
	firstExample int
}

// lengths count a skill's terms.
type lengths struct{ head, all float32 }

// segment indexes one namespace.
type segment struct {
	termIDs dictionary
	terms   []postings
	byName  map[string]*entry
	// renamed holds the skills whose authors gave them another name, by that name.
	renamed  map[string][]*entry
	examples exampleIndex
	// These three go by slot. A removed skill's entry is nil.
	entries []*entry
	lengths []lengths
	letters []letterSet
	totals
}

// totals are sums over live skills.
type totals struct{ live, headTerms, allTerms, distinctTerms int }

func newSegment() *segment {
	return &segment{termIDs: newDictionary(), byName: map[string]*entry{}, renamed: map[string][]*entry{}}
}

// builder is the scratch space of a write.
type builder struct {
	analysis
	ids  []uint32
	text text
	// counts goes by term ID, and is all zero between uses.
	counts  []counts
	seen    []uint32
	tallies []counts
}

// counts are a term's in one skill.
type counts struct{ head, all uint32 }

// tally lists the distinct terms of e in b.seen, and their counts in b.tallies.
func (b *builder) tally(e *entry) {
	s := e.segment
	b.counts = append(b.counts, make([]counts, max(0, len(s.terms)-len(b.counts)))...)
	byID, seen, n := b.counts, slices.Grow(b.seen[:0], len(e.text))[:len(e.text)], 0
	head := int(s.lengths[e.slot].head)
	for i, position := 0, 0; i < len(e.text); position++ {
		var id uint32
		id, i = e.text.next(i)
		c := &byID[id]
		seen[n] = id
		n += int((c.all - 1) >> 31) // 1 for a new term. A branch here would be mispredicted.
		c.all++
		if position < head {
			c.head++
		}
	}
	b.seen, b.tallies = seen[:n], b.tallies[:0]
	for _, id := range b.seen {
		b.tallies, byID[id] = append(b.tallies, byID[id]), counts{}
	}
}

// add indexes the analysis that b has read.
func (s *segment) add(doc Document, b *builder) *entry {
	b.ids, b.text = b.ids[:0], b.text[:0]
	for _, term := range b.vocabulary {
		b.ids = append(b.ids, s.termIDs.intern(term))
	}
	s.terms = append(s.terms, make([]postings, s.termIDs.len()-len(s.terms))...)
	for _, place := range b.places {
		b.text = b.text.append(b.ids[place])
	}
	e := &entry{Document: doc, segment: s, slot: uint32(len(s.entries)), text: slices.Clone(b.text)}
	e.spoken = spokenName(doc.Name, doc.RevisionDisplayName)
	s.examples.add(e)
	if own := e.ownName(); own != e.Name {
		s.renamed[own] = append(s.renamed[own], e)
	}
	s.byName[doc.Name] = e
	s.entries = append(s.entries, e)
	s.lengths = append(s.lengths, lengths{head: float32(b.head), all: float32(len(b.places))})
	s.letters = append(s.letters, lettersOf(doc.Name)|lettersOf(e.spoken))
	s.count(e, +1, b)
	for i, id := range b.seen {
		term, c := &s.terms[id], b.tallies[i]
		term.list = append(term.list, posting(min(c.head, maxHead)<<countBits|min(c.all, maxCount)).at(e.slot))
	}
	return e
}

func (s *segment) remove(e *entry, b *builder) {
	s.count(e, -1, b)
	s.entries[e.slot] = nil
	s.examples.remove(e)
	if own := e.ownName(); own != e.Name {
		if s.renamed[own] = slices.DeleteFunc(s.renamed[own], func(other *entry) bool { return other == e }); len(s.renamed[own]) == 0 {
			delete(s.renamed, own)
		}
	}
	// A skill's successor can arrive before the news of its deletion.
	if s.byName[e.Name] == e {
		delete(s.byName, e.Name)
	}
	if dead := len(s.entries) - s.live; dead > 16+s.live/4 {
		s.compact()
	}
}

// count adds a skill to the statistics, or takes it out. It leaves e tallied in b.
func (s *segment) count(e *entry, sign int, b *builder) {
	b.tally(e)
	for i, id := range b.seen {
		term := &s.terms[id]
		term.skills += int32(sign)
		term.heads += int32(sign) * int32(min(b.tallies[i].head, 1))
	}
	s.live += sign
	s.headTerms += sign * int(s.lengths[e.slot].head)
	s.allTerms += sign * int(s.lengths[e.slot].all)
	s.distinctTerms += sign * len(b.seen)
}

// compact frees the slots of removed skills. Term IDs stay as they are, since
// every text is written in them.
func (s *segment) compact() {
	for i := range s.terms {
		term := &s.terms[i]
		term.list = slices.DeleteFunc(term.list, func(p posting) bool { return s.entries[p.slot()] == nil })
	}
	moved, n := make([]uint32, len(s.entries)), uint32(0)
	for slot, e := range s.entries {
		if e != nil {
			moved[slot], e.slot = n, n
			s.entries[n], s.lengths[n], s.letters[n] = e, s.lengths[slot], s.letters[slot]
			n++
		}
	}
	clear(s.entries[n:])
	s.entries, s.lengths, s.letters = s.entries[:n], s.lengths[:n], s.letters[:n]
	for _, term := range s.terms {
		for i, p := range term.list {
			term.list[i] = p.at(moved[p.slot()])
		}
	}
}
