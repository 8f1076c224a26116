package search

import (
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"sync"
	"weak"
)

// Index holds the terms of every skill. Each namespace has statistics of its
// own, so none can affect the scores of a search that does not cover it. An
// Index is safe for concurrent use.
type Index struct {
	mu       sync.RWMutex
	segments map[int64]*segment
	entries  map[int64]*entry
	// namesakes holds, for each name, the start of a linked list of that name's skills in all
	// namespaces.
	namesakes map[string]*entry
	// former holds, for each name, the skills that have had it.
	former  map[string][]*entry
	builder builder
	// bulk is true until a bulk index is complete.
	bulk bool
	// examples counts the example requests of all skills.
	examples int
	// changes counts puts and removals, and changed holds that count as of each namespace's
	// last change.
	changes int64
	changed map[int64]int64
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{
		segments: map[int64]*segment{}, entries: map[int64]*entry{}, namesakes: map[string]*entry{}, former: map[string][]*entry{},
		changed: map[int64]int64{},
	}
}

// Put adds a skill, or replaces the one with its ID. Terms are from [Analyze].
// A summary, if not empty, is searched as though it began the description.
func (ix *Index) Put(doc Document, terms []byte, summary string) error {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if err := ix.builder.read(terms); err != nil {
		return err
	}
	if summary != "" {
		ix.builder.prepend(summary)
	}
	passage, examples := ix.heldFor(&doc)
	ix.remove(doc.ID)
	seg := ix.segments[doc.NamespaceID]
	if seg == nil {
		if seg = newSegment(); ix.bulk {
			seg.expected = []uint32{}
		}
		ix.segments[doc.NamespaceID] = seg
	}
	e := seg.add(doc, &ix.builder)
	if ix.link(e); passage != nil {
		seg.held.add(e.slot, passage, examples)
	}
	return nil
}

// link makes a segment's new entry known to the whole index.
func (ix *Index) link(e *entry) {
	ix.entries[e.ID] = e
	ix.examples += len(e.Examples)
	ix.noteChange(e.NamespaceID)
	e.namesake, ix.namesakes[e.Name] = ix.namesakes[e.Name], e
	ix.addFormerNames(e)
}

// Remove drops a skill, if the index has it.
func (ix *Index) Remove(id int64) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.remove(id)
}

func (ix *Index) remove(id int64) {
	e := ix.entries[id]
	if e == nil {
		return
	}
	delete(ix.entries, id)
	ix.unchain(e)
	ix.removeFormerNames(e)
	ix.noteChange(e.NamespaceID)
	ix.examples -= len(e.Examples)
	e.segment.remove(e, &ix.builder)
	if e.segment.live == 0 {
		delete(ix.segments, e.NamespaceID)
	}
}

func (ix *Index) unchain(e *entry) {
	before := ix.namesakes[e.Name]
	if before == e {
		delete(ix.namesakes, e.Name)
		if next := e.namesake; next != nil {
			ix.namesakes[next.Name] = next
		}
		return
	}
	for before.namesake != e {
		before = before.namesake
	}
	before.namesake = e.namesake
}

func (ix *Index) noteChange(namespace int64) {
	ix.changes++
	ix.changed[namespace] = ix.changes
}

// Generation identifies one state of the skills of some namespaces, for use as a cache key.
// Two are equal only if nothing has changed there. It is never shown to a caller.
type Generation struct {
	index      weak.Pointer[Index]
	namespaces uint64
	change     int64
}

var generationSeed = maphash.MakeSeed()

// Generation returns the present generation of some namespaces, taken in that order.
func (ix *Index) Generation(namespaces []int64) Generation {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	g, list := Generation{index: weak.Make(ix)}, maphash.Hash{}
	list.SetSeed(generationSeed)
	for _, id := range namespaces {
		g.change = max(g.change, ix.changed[id])
		maphash.WriteComparable(&list, id)
	}
	g.namespaces = list.Sum64()
	return g
}

// Len returns how many skills the index holds.
func (ix *Index) Len() int {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return len(ix.entries)
}

// Get returns the skill with that ID if the filter admits it, or else nil.
func (ix *Index) Get(f Filter, id int64) *Document {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	if e := ix.entries[id]; e != nil && ix.view(f).admits(e) {
		return e.document()
	}
	return nil
}

// Named returns the skill that a name means in the first namespace to have it, or nil. If that is
// a former name, the skill has another, or is in another namespace, which need not be among those given.
func (ix *Index) Named(namespaces []int64, name string) *Document {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	if e, _ := ix.named(namespaces, name); e != nil {
		return e.document()
	}
	return nil
}

// IDs returns the skills that the filter admits.
func (ix *Index) IDs(f Filter) []int64 {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	v := ix.view(f)
	return v.ids(v.admits, v.live)
}

// Documents is IDs, for a caller that reads the skills too.
func (ix *Index) Documents(f Filter) iter.Seq[*Document] {
	var found []*entry
	ix.read(f, func(v *view) { found = v.where(v.admits, v.live) })
	return documentsOf(found)
}

// All returns every skill that the index has now, in no order.
func (ix *Index) All() iter.Seq[*Document] {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return documentsOf(slices.Collect(maps.Values(ix.entries)))
}

// documentsOf needs no lock, and unpacks one skill at a time.
func documentsOf(entries []*entry) iter.Seq[*Document] {
	return func(yield func(*Document) bool) {
		for _, e := range entries {
			if !yield(e.document()) {
				return
			}
		}
	}
}
