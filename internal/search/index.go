package search

import (
	"sync"

	"hash/maphash"
	"weak"

	"github.com/skillreg/skillreg/internal/skill"
)

// Document is what the index knows of a skill besides its terms: enough to
// filter by, and to show as a result. It must not change once it has been put.
type Document struct {
	// Skill has no Default: a whole revision for each would double the memory
	// that documents take. The other fields are those of it that results show.
	skill.Skill
	RevisionID          int64
	Digest              string
	RevisionDescription string
	RevisionDisplayName string
	License             string
	Compatibility       string
	Aliases             []string
	Archives            [2]skill.Blob
	InstructionTokens   int
	// Manual is [skill.Frontmatter.Manual].
	Manual bool
	// Repository is the [skill.RepositoryKey] of its origin.
	Repository, Plugin string
	// Examples are the skill's example requests, with its default revision's.
	Examples []string
}

// Listing returns a copy of the skill, with what is known of its default revision.
func (d *Document) Listing() *skill.Skill {
	s := d.Skill
	if s.DefaultNumber != 0 {
		s.Default = &skill.Revision{
			ID: d.RevisionID, SkillID: s.ID, Number: s.DefaultNumber, Status: skill.Available, Aliases: d.Aliases, Digest: d.Digest,
			DisplayName: d.RevisionDisplayName, Archives: d.Archives, InstructionTokens: d.InstructionTokens,
			Frontmatter: skill.Frontmatter{"name": s.Name, "description": d.RevisionDescription},
		}
		if d.License != "" {
			s.Default.Frontmatter["license"] = d.License
		}
		if d.Compatibility != "" {
			s.Default.Frontmatter["compatibility"] = d.Compatibility
		}
	}
	return &s
}

// Size returns about how many bytes of text the document's [Document.Listing] has.
func (d *Document) Size() int {
	size := len(d.CustomDescription) + len(d.RevisionDescription) + len(d.License) + len(d.Compatibility) + len(d.Deprecation.Reason)
	for key, value := range d.Labels {
		size += len(key) + len(value)
	}
	return size
}

// Index holds the terms of every skill. Each namespace has statistics of its
// own, so none can affect the scores of a search that does not cover it. An
// Index is safe for concurrent use.
type Index struct {
	mu       sync.RWMutex
	segments map[int64]*segment
	entries  map[int64]*entry
	builder  builder
	// examples counts the example requests of all skills.
	examples int
	// changes counts puts and removals, and changed holds the last of each namespace.
	changes int64
	changed map[int64]int64
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{segments: map[int64]*segment{}, entries: map[int64]*entry{}, changed: map[int64]int64{}}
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
	ix.remove(doc.ID)
	seg := ix.segments[doc.NamespaceID]
	if seg == nil {
		seg = newSegment()
		ix.segments[doc.NamespaceID] = seg
	}
	ix.examples += len(doc.Examples)
	ix.noteChange(doc.NamespaceID)
	ix.entries[doc.ID] = seg.add(doc, &ix.builder)
	return nil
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
	ix.noteChange(e.NamespaceID)
	ix.examples -= len(e.Examples)
	e.segment.remove(e, &ix.builder)
	if e.segment.live == 0 {
		delete(ix.segments, e.NamespaceID)
	}
}

func (ix *Index) noteChange(namespace int64) {
	ix.changes++
	ix.changed[namespace] = ix.changes
}

// Changes returns a number that rises with every change to the index.
func (ix *Index) Changes() int64 {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return ix.changes
}

// Generation stands for one state of the skills of some namespaces. Two are equal only
// if nothing has changed there, and it is never shown.
type Generation struct {
	index      weak.Pointer[Index]
	namespaces uint64
	change     int64
}

var generationSeed = maphash.MakeSeed()

// Generation returns the present one of some namespaces, in that order.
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

// All returns every skill.
func (ix *Index) All() []*Document {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	docs := make([]*Document, 0, len(ix.entries))
	for _, e := range ix.entries {
		docs = append(docs, &e.Document)
	}
	return docs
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
		return &e.Document
	}
	return nil
}

// Named returns the skill of that name in the first namespace to have one, or nil.
func (ix *Index) Named(namespaces []int64, name string) *Document {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	for _, id := range namespaces {
		if s := ix.segments[id]; s != nil && s.byName[name] != nil {
			return &s.byName[name].Document
		}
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
func (ix *Index) Documents(f Filter) []*Document {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	v := ix.view(f)
	ids := v.ids(v.admits, v.live)
	docs := make([]*Document, len(ids))
	for i, id := range ids {
		docs[i] = &v.entry(id).Document
	}
	return docs
}
