package search

import "slices"

type entry struct {
	record
	segment *segment
	slot    uint32
	// firstExample is where its examples start in the segment's list.
	firstExample int32
	text         text
	// spoken is its [spokenName].
	spoken string
	// namesake is the next skill of this name, in any namespace.
	namesake *entry
}

func (e *entry) length() lengths { return e.segment.lengths[e.slot] }

// lengths count a skill's terms.
type lengths struct{ head, all float32 }

// segment indexes one namespace.
type segment struct {
	termIDs dictionary
	terms   []postings
	// expected holds about how many skills have each term. It is nil except while a bulk index
	// has no postings.
	expected []uint32
	byName   map[string]*entry
	// renamed holds the skills whose authors gave them another name, by that name.
	renamed  map[string][]*entry
	examples exampleIndex
	words    wordIndex
	// These three are indexed by slot. A removed skill's entry is nil.
	entries []*entry
	lengths []lengths
	letters []nameSketch
	held    heldVectors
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
	// ids and tallies are indexed by a term's place in the skill's vocabulary.
	ids     []uint32
	tallies []counts
	inOrder []uint32
	text    text
	packed  []byte
}

// counts says how often one skill has a term: in its head, and in its whole text.
type counts struct{ head, all uint32 }

// add indexes the analysis that b has read.
func (s *segment) add(doc Document, b *builder) *entry {
	b.ids, b.inOrder = b.ids[:0], b.inOrder[:0]
	for _, term := range b.vocabulary {
		b.ids = append(b.ids, s.termIDs.intern(term))
	}
	for _, place := range b.places {
		b.inOrder = append(b.inOrder, b.ids[place])
	}
	b.text = encodeText(b.text, b.inOrder)

	e := s.enter(newRecord(doc, &b.packed), &doc, slices.Clone(b.text), lengths{head: float32(b.head), all: float32(len(b.places))})
	if s.expected == nil {
		s.count(e, b)
		return e
	}
	s.expected = append(s.expected, make([]uint32, s.termIDs.len()-len(s.expected))...)
	for _, id := range b.ids {
		s.expected[id]++
	}
	return e
}

// enter gives a skill the next slot. It adds no postings.
func (s *segment) enter(r record, doc *Document, t text, length lengths) *entry {
	e := &entry{record: r, segment: s, slot: uint32(len(s.entries)), text: t, spoken: spokenName(r.Name, doc.RevisionDisplayName)}
	s.examples.add(e)
	if own := doc.ownName(); own != e.Name {
		s.renamed[own] = append(s.renamed[own], e)
	}
	s.byName[e.Name] = e
	s.entries = append(s.entries, e)
	s.lengths = append(s.lengths, length)
	s.letters = append(s.letters, sketchOf(e.spoken, lettersOf(e.Name)))
	s.live, s.headTerms, s.allTerms = s.live+1, s.headTerms+int(length.head), s.allTerms+int(length.all)
	return e
}

// skipSlot leaves the next slot as that of a removed skill.
func (s *segment) skipSlot() {
	s.entries, s.lengths, s.letters = append(s.entries, nil), append(s.lengths, lengths{}), append(s.letters, nameSketch{})
}

// count adds the postings of the skill that b has read.
func (s *segment) count(e *entry, b *builder) {
	s.terms = append(s.terms, make([]postings, s.termIDs.len()-len(s.terms))...)
	b.tallies = append(b.tallies[:0], make([]counts, len(b.ids))...)
	for _, place := range b.places[:b.head] {
		b.tallies[place].head++
	}
	for _, place := range b.places {
		b.tallies[place].all++
	}
	for place, c := range b.tallies {
		// Damaged terms can list a word twice, or one that the text lacks.
		if term := &s.terms[b.ids[place]]; c.all > 0 && (term.last != e.slot || len(term.list) == 0) {
			term.add(e.slot, c)
			term.skills++
			term.heads += int32(min(c.head, 1))
			s.distinctTerms++
		}
	}
}

// uncount takes a skill out of its terms' statistics.
func (s *segment) uncount(e *entry, b *builder) {
	length := e.length()
	distinct := func(n float32) []uint32 {
		b.inOrder = e.termIDs(b.inOrder, n)
		slices.Sort(b.inOrder)
		return slices.Compact(b.inOrder)
	}
	for _, id := range distinct(length.head) {
		s.terms[id].heads--
	}
	for _, id := range distinct(length.all) {
		s.terms[id].skills--
		s.distinctTerms--
	}
}

func (s *segment) remove(e *entry, b *builder) {
	if s.expected == nil {
		s.uncount(e, b)
	}
	s.live, s.headTerms, s.allTerms = s.live-1, s.headTerms-int(e.length().head), s.allTerms-int(e.length().all)
	s.entries[e.slot] = nil
	s.held.remove(e.slot)
	s.examples.remove(e)
	if own := e.document().ownName(); own != e.Name {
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

// compact frees the slots of removed skills. Term IDs stay as they are, since
// every text is written in them.
func (s *segment) compact() {
	const removed = ^uint32(0)
	moved, n := slices.Repeat([]uint32{removed}, len(s.entries)), uint32(0)
	s.held.compact(s.entries)
	for slot, e := range s.entries {
		if e != nil {
			moved[slot], e.slot = n, n
			s.entries[n], s.lengths[n], s.letters[n] = e, s.lengths[slot], s.letters[slot]
			n++
		}
	}
	clear(s.entries[n:])
	s.entries, s.lengths, s.letters = s.entries[:n], s.lengths[:n], s.letters[:n]
	var kept postings
	for i := range s.terms {
		term := &s.terms[i]
		kept = postings{list: kept.list[:0]}
		for slot, p := range term.all() {
			if moved[slot] != removed {
				kept.add(moved[slot], counts{head: p.head(), all: p.count()})
			}
		}
		term.list, term.last = slices.Clone(kept.list), kept.last // A [Snapshot] may be reading the old list.
	}
	s.words = wordIndex{}
}
