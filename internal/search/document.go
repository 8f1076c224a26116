package search

import (
	"encoding/binary"
	"time"
	"unique"

	"github.com/skillreg/skillreg/internal/skill"
)

// Document is what the index knows of a skill besides its terms: enough to
// filter by, and to show as a result. Its maps and lists must not change once it
// has been put.
type Document struct {
	// Skill has no Default, since a whole revision for each skill would double the memory that
	// documents take. The fields below are the parts of the default revision that results
	// show. Skill also lacks Proposers, DeletedAt, RowBytes and what is filled in for each caller, such as Namespace.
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
	Repository string
	Plugins    skill.Plugins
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

// record is a [Document] as the index keeps it. Most fields share one string, which takes half
// of the room and leaves the garbage collector little to trace. The fields that every search
// reads are also kept unpacked. A record never changes.
type record struct {
	ID, NamespaceID int64
	Name, Digest    string
	State           skill.State
	Manual          bool
	*collections
	packed string
}

// collections are the fields that most skills have nothing in.
type collections struct {
	Labels, Attributes map[string]string
	Tags               map[string]int
	Aliases, Examples  []string
	FormerNames        []skill.FormerName
}

var noCollections collections

// packedTexts and packedCounts list the packed fields, for packing and unpacking alike.
func (d *Document) packedTexts() [17]*string {
	return [...]*string{
		&d.Name, &d.Digest, (*string)(&d.State), (*string)(&d.TargetState), &d.UID, &d.CustomDisplayName, &d.CustomDescription,
		&d.Deprecation.Reason, &d.Deprecation.Replacement, &d.RevisionDescription, &d.RevisionDisplayName, &d.License, &d.Compatibility,
		&d.Repository, (*string)(&d.Plugins), &d.Archives[skill.Authored].SHA256, &d.Archives[skill.Portable].SHA256,
	}
}

func (d *Document) packedCounts() [4]*int {
	return [...]*int{&d.DefaultNumber, &d.InstructionTokens, &d.Archives[skill.Authored].Size, &d.Archives[skill.Portable].Size}
}

// newRecord packs a document, as varints and then texts. It reuses scratch.
func newRecord(d Document, scratch *[]byte) record {
	if d.Archives[skill.Portable] == d.Archives[skill.Authored] {
		d.Archives[skill.Portable] = skill.Blob{Size: -1}
	}
	out := (*scratch)[:0]
	for _, n := range [...]int64{d.Version, d.RevisionID, d.CreatedAt.UnixMicro(), d.UpdatedAt.UnixMicro()} {
		out = binary.AppendVarint(out, n)
	}
	for _, n := range d.packedCounts() {
		out = binary.AppendVarint(out, int64(*n))
	}
	for _, text := range d.packedTexts() {
		out = append(binary.AppendVarint(out, int64(len(*text))), *text...)
	}
	r := record{ID: d.ID, NamespaceID: d.NamespaceID, Manual: d.Manual, packed: string(out)}
	if len(d.Labels)+len(d.Attributes)+len(d.Tags)+len(d.Aliases)+len(d.Examples)+len(d.FormerNames) > 0 {
		r.collections = &collections{d.Labels, d.Attributes, d.Tags, d.Aliases, d.Examples, d.FormerNames}
	}
	*scratch = out
	r.finish()
	return r
}

// finish fills in the fields that are kept both packed and unpacked, and returns the record's document.
func (r *record) finish() Document {
	if r.collections == nil {
		r.collections = &noCollections
	}
	d := r.unpack()
	r.Name, r.Digest = d.Name, d.Digest // These point into packed.
	// Filters read the state of many skills, so all share one copy, which stays in the processor's cache.
	r.State = unique.Make(d.State).Value()
	return d
}

// unpack returns the record's document, whose strings share the record's memory.
func (r *record) unpack() (d Document) {
	rest := r.packed
	next := func() int64 {
		value, size := binary.Varint([]byte(rest[:min(len(rest), binary.MaxVarintLen64)]))
		rest = rest[size:]
		return value
	}
	d.Version, d.RevisionID, d.CreatedAt, d.UpdatedAt = next(), next(), time.UnixMicro(next()), time.UnixMicro(next())
	for _, n := range d.packedCounts() {
		*n = int(next())
	}
	for _, text := range d.packedTexts() {
		size := next()
		*text, rest = rest[:size], rest[size:]
	}
	if d.Archives[skill.Portable].Size < 0 {
		d.Archives[skill.Portable] = d.Archives[skill.Authored]
	}
	d.ID, d.NamespaceID, d.Manual = r.ID, r.NamespaceID, r.Manual
	d.Labels, d.Attributes, d.Tags, d.Aliases, d.Examples = r.Labels, r.Attributes, r.Tags, r.Aliases, r.Examples
	d.FormerNames = r.FormerNames
	return d
}

func (r *record) document() *Document { return new(r.unpack()) }
