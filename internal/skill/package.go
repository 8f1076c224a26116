package skill

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// InstructionsFile is the one file that every package has.
const InstructionsFile = "SKILL.md"

// File is one file of a package. Path is relative, slash-separated and NFC.
type File struct {
	Path       string
	Content    []byte
	Executable bool
}

// Package is a checked skill that is ready to store.
type Package struct {
	// Name is the tidied name; DisplayName is the author's, where it differs.
	Name        string
	DisplayName string
	Description string
	Frontmatter Frontmatter
	// Instructions is the body of SKILL.md in UTF-8, with LF line ends.
	Instructions string
	// Examples are the requests in [ExamplesFile].
	Examples []string
	// Files are the author's bytes, SKILL.md among them, sorted by path.
	Files []File
	// Portable is the SKILL.md that strict clients can load, or nil when they
	// all read the author's correctly.
	Portable []byte
	Warnings []Warning
}

// Rendering selects which SKILL.md a door serves. Other files never differ.
type Rendering int

// The renderings of a package.
const (
	Authored Rendering = iota
	Portable
)

// Rendered returns the package's files in the given rendering.
func (p *Package) Rendered(rendering Rendering) []File {
	if rendering == Authored || p.Portable == nil {
		return p.Files
	}
	files := slices.Clone(p.Files)
	for i := range files {
		if files[i].Path == InstructionsFile {
			files[i].Content = p.Portable
		}
	}
	return files
}

// Warning reports a departure from the format, or gives advice. It stops nothing.
type Warning struct {
	// Code is stable and in kebab case, such as "name-tidied".
	Code    string `json:"code"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// The codes of warnings about which skill agents will get.
const (
	CodeReplaces      = "replaces-other-origin"
	CodeHidesIncluded = "hides-included"
	CodeUncovers      = "uncovers-included"
	CodeRenames       = "renames"
	CodeNotServed     = "not-served"
	CodeNotDefault    = "not-default"
	CodeNamePassed    = "name-passed"
)

// CodePendingReview is the warning that a publish waits, and has not changed what agents get.
const CodePendingReview = "pending-review"

// The codes of warnings about what a write to a revision did, or left undone, beside it.
const (
	// CodeDefaultAdvanced says that withdrawing a default revision has put a later one in its place.
	CodeDefaultAdvanced = "default-advanced"
	CodeCopiesChanged   = "copies-changed"
	CodeRenamedCopies   = "renamed-copies"
	CodeAlsoPurged      = "also-purged"
	CodeAlreadyPurged   = "already-purged"
	CodeStillStored     = "still-stored"
	// CodeChangeDecided says that a review decided a [Request], and not the revision itself.
	CodeChangeDecided = "change-decided"
)

// The codes of warnings about who relies on a skill that is taken away.
const (
	CodeAffectsSets   = "affects-sets"
	CodeAffectsSkills = "affects-skills"
	// CodeAffectsUnknown says that the lists of the other two may be incomplete.
	CodeAffectsUnknown = "affects-unknown"
)

// CodeMissingSibling is the warning that a set lacks a skill on which a member depends.
const CodeMissingSibling = "missing-sibling"

// NamesAffected reports whether a warning's code is about who relies on a skill that is taken away.
func NamesAffected(code string) bool {
	return code == CodeAffectsSets || code == CodeAffectsSkills || code == CodeAffectsUnknown
}

// IsConsequence reports whether a warning's code is about what a write did, and not about the package.
func IsConsequence(code string) bool {
	return NamesAffected(code) || slices.Contains([]string{
		CodeDefaultAdvanced, CodeCopiesChanged, CodeRenamedCopies, CodeAlsoPurged, CodeAlreadyPurged, CodeStillStored,
	}, code)
}

// ChangesWhatIsServed reports whether a warning's code is about which skill agents will get,
// which a report must spell out even where it only counts the others.
func ChangesWhatIsServed(code string) bool {
	return slices.Contains([]string{CodeReplaces, CodeRenames, CodeHidesIncluded, CodeNotServed, CodeNotDefault, CodeNamePassed}, code)
}

func (w Warning) String() string { return fault.Locate(w.File, w.Line, w.Message) }

// HashBytes returns the SHA-256 of content in lower-case hex.
func HashBytes(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// BlobOf returns the hash and the size of content.
func BlobOf(content []byte) Blob { return Blob{SHA256: HashBytes(content), Size: len(content)} }

// Digest identifies a set of files whatever archive they came in. It is
// "sha256:" and the hash of this manifest, with files in byte order of path:
//
//	skillreg-manifest-v1 LF
//	(hex SHA-256 of content, SP, "x" or "-", SP, path, NUL) for each file
func Digest(files []File) string { return ManifestOf(files).Digest() }

// ManifestOf lists some files by their hashes.
func ManifestOf(files []File) (m Manifest) {
	for _, f := range files {
		m.Files = append(m.Files, FileInfo{Path: f.Path, Blob: BlobOf(f.Content), Executable: f.Executable})
	}
	return m
}

// Digest returns the [Digest] of the author's files.
func (m Manifest) Digest() string {
	sorted := slices.SortedFunc(slices.Values(m.Files), func(a, b FileInfo) int { return strings.Compare(a.Path, b.Path) })
	text := []byte("skillreg-manifest-v1\n")
	for _, f := range sorted {
		mode := '-'
		if f.Executable {
			mode = 'x'
		}
		text = fmt.Appendf(text, "%s %c %s\x00", f.SHA256, mode, f.Path)
	}
	return "sha256:" + HashBytes(text)
}

// NamelessDigest is the same for packages that differ only in the line of SKILL.md that
// gives the name, or in which files are executable. Renaming a skill's folder usually
// changes that line, and so the [Digest].
//
// It is stored, and migration 13 works it out in SQL, so the format must not change.
func NamelessDigest(m Manifest, instructionsFile []byte) string {
	var text []byte
	for _, f := range m.Files {
		if f.Path != InstructionsFile {
			text = fmt.Appendf(text, "%s %s\n", f.SHA256, f.Path)
		}
	}
	text = append(text, '\n')
	before, rest, _ := bytes.Cut(instructionsFile, []byte("\nname:"))
	if _, after, found := bytes.Cut(rest, []byte("\n")); found {
		return HashBytes(slices.Concat(text, before, []byte("\n"), after))
	}
	return HashBytes(append(text, instructionsFile...))
}
