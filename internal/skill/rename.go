package skill

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A rename gives a skill another name, another namespace or both. It stays the same skill, with
// the same revisions and numbers, and remembers each name that it has had.

// MaxFormerNames is how many names a skill can have left behind.
const MaxFormerNames = 32

// Address is a name in a namespace.
type Address struct {
	NamespaceID int64  `json:"namespace"`
	Name        string `json:"name"`
}

// FormerName is a name that a skill has left.
type FormerName struct {
	Address
	// Next is the name that it took instead, and Time is when.
	Next Address   `json:"next"`
	Time time.Time `json:"time"`
	// FirstNumber and LastNumber were the skill's lowest and highest revision numbers then. Lower
	// ones belong to earlier skills of the name.
	FirstNumber int `json:"firstNumber"`
	LastNumber  int `json:"lastNumber"`
	// FreedAt is 0 while the name leads to the skill. Once a maintainer has freed the name for
	// other skills, it is the highest number that the name could have meant until then.
	FreedAt int `json:"freedAt"`
}

// Leads reports whether the name still means the skill.
func (f FormerName) Leads() bool { return f.FreedAt == 0 }

// Had reports whether the revision with that number was there under this name. Such a pin is
// served as it was before the rename, even once the name has been freed.
func (f FormerName) Had(number int) bool { return f.FirstNumber <= number && number <= f.LastNumber }

// Means reports whether a ref, written with this name, is to the skill.
func (f FormerName) Means(ref Ref) bool {
	return f.Name == ref.Name && (f.Had(ref.Number) || f.Leads() && (ref.Number == 0 || ref.Number > f.LastNumber))
}

// Address returns the name under which the skill was read. For a set's member or an old pin that can be a former one.
func (s *Skill) Address() Address { return Address{s.NamespaceID, s.Name} }

// Present returns the name that the skill has today.
func (s *Skill) Present() Address {
	if len(s.FormerNames) == 0 {
		return s.Address()
	}
	return s.FormerNames[len(s.FormerNames)-1].Next
}

// Formerly returns the skill's record of a name that it has left, or nil.
func (s *Skill) Formerly(a Address) *FormerName {
	if i := slices.IndexFunc(s.FormerNames, func(f FormerName) bool { return f.Address == a }); i >= 0 {
		return &s.FormerNames[i]
	}
	return nil
}

// FullName is an [Address] as people write it.
type FullName struct{ Namespace, Name string }

func (n FullName) String() string { return n.Namespace + "/" + n.Name }

// Renamed tells a caller that the name it used is a former one.
type Renamed struct{ From, To FullName }

// NamedCopy is what differs in a revision from one name of its skill to another. The author's files
// never change, but strict clients need the name in SKILL.md to be the one that they asked for.
type NamedCopy struct {
	// Portable is nil if the author's SKILL.md is the portable one.
	Portable    *FileInfo `json:"portable,omitempty"`
	Archive     Blob      `json:"archive"`
	DisplayName string    `json:"displayName,omitempty"`
	// OtherName is true if the revision has the warning [CodeOtherName] under this name.
	OtherName bool `json:"otherName,omitempty"`
}

// CodeOtherName is the code of the warning that a revision's own SKILL.md has another name than its skill.
const CodeOtherName = "name-differs-from-skill"

// OtherNameWarning is that warning, for a skill of that name.
func OtherNameWarning(name string) Warning {
	return Warning{Code: CodeOtherName, File: InstructionsFile, Message: fmt.Sprintf(
		"the skill has been renamed to %q; the portable copy has that name, and the author's file does not", name)}
}

// ServeAs makes the revision, and its manifest unless that is nil, what is served under one of its skill's names.
func (r *Revision) ServeAs(name string, m *Manifest) {
	named, found := r.NamedCopies[name]
	if !found {
		return
	}
	r.Archives[Portable], r.DisplayName = named.Archive, named.DisplayName
	r.Frontmatter = maps.Clone(r.Frontmatter)
	r.Frontmatter["name"] = name
	r.Warnings = slices.DeleteFunc(slices.Clone(r.Warnings), func(w Warning) bool { return w.Code == CodeOtherName })
	if named.OtherName {
		r.Warnings = append(r.Warnings, OtherNameWarning(name))
	}
	if m != nil {
		m.Portable = named.Portable
	}
}
