package skill

import (
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Status says whether a revision may be served.
type Status string

// The statuses of a revision.
const (
	Available Status = "available"
	Pending   Status = "pending"
	Rejected  Status = "rejected"
	// Superseded was pending until it was overtaken, or its source lost it.
	Superseded  Status = "superseded"
	Yanked      Status = "yanked"
	Quarantined Status = "quarantined"
)

// Purged and Deleted are shown in place of the status of a revision whose files have been erased,
// and of one that has been deleted. They are never stored as a [Status].
const (
	Purged  = "purged"
	Deleted = "deleted"
)

// RecalledPrefix starts the status reason of a revision that a recall or a quarantine rejected.
const RecalledPrefix = "recalled: "

// Released reports whether the revision ever got past review.
func (s Status) Released() bool { return s != Pending && s != Rejected && s != Superseded }

// Revision describes a stored package. Its files never change.
type Revision struct {
	ID      int64
	UID     string
	SkillID int64
	Number  int
	// Aliases are IDs that publishers chose for it through Google's routes.
	Aliases []string
	Digest  string
	// NamelessDigest is a second digest of its files: see [NamelessDigest].
	NamelessDigest string
	Status         Status
	StatusReason   string
	Author         string
	Reviewer       string
	// NeedsApproval is false for a pending revision that only findings hold.
	NeedsApproval bool
	// RenamesTo is the name that releasing it gives its skill, where its source has renamed that.
	RenamesTo string
	// Staged is true if releasing it must not make it the default.
	Staged bool

	DisplayName       string
	Frontmatter       Frontmatter
	InstructionTokens int
	// Archives are its zips, indexed by Rendering.
	Archives [2]Blob
	// NamedCopies has an entry for each name of a skill that has been renamed since the revision was made.
	NamedCopies map[string]NamedCopy
	Origin      Origin
	// Source is the name of the git source that brought it. ImportSource is set for any import.
	Source, ImportSource string
	// ChosenBy are the principals who had chosen what its source brings, when that brought it.
	ChosenBy []string
	// Labels are to be given to its skill when it is released.
	Labels map[string]string
	// Capabilities are nil until they have been worked out.
	Capabilities *Capabilities
	// New and HeldBy are set where a reviewer needs them. They are what it can do that
	// the default revision cannot, and the rules of the findings that hold it.
	New    *Capabilities
	HeldBy []string
	// Unmet are those of HeldBy that an approval does not override.
	Unmet []string
	// Request is set only where a reviewer needs it.
	Request *Request
	// Siblings are set by a load and by a read of this one revision, and not in lists.
	Siblings []Sibling
	Warnings []Warning
	Findings []Finding
	// Checks are the verdicts that it has been given, oldest first.
	Checks []Verdict
	// Signature is nil if it is unsigned. It is as stored, and does not say who is trusted.
	Signature *Signature

	CreatedAt time.Time
	DeletedAt *time.Time
	PurgedAt  *time.Time
	// RowBytes is the size of the row that the store read it from, if it was read alone.
	RowBytes int
}

// Description returns the frontmatter's description.
func (r *Revision) Description() string { return r.Frontmatter.Text("description") }

// Standing returns the revision's status, or [Purged] or [Deleted] in its place.
func (r *Revision) Standing() Status {
	switch {
	case r.PurgedAt != nil:
		return Purged
	case r.DeletedAt != nil:
		return Deleted
	}
	return r.Status
}

// Waits reports whether the revision, or a request under it, waits for review.
func (r *Revision) Waits() bool { return r.Status == Pending || r.Request.Waits() }

// Proposer returns the principal whose work a review of the revision would judge.
func (r *Revision) Proposer() string {
	if r.Request.Waits() {
		return r.Request.Author
	}
	return r.Author
}

// NewName returns the name that approving the revision, or the request under it, would give its skill, if any.
func (r *Revision) NewName() string {
	if r.Request.Waits() {
		return r.Request.NewName
	}
	return r.RenamesTo
}

// RevisionReview is the kind of review that decides a revision itself.
const RevisionReview = "revision"

// ReviewKind says what a review of the revision would decide: [RevisionReview], or the kind of its request.
func (r *Revision) ReviewKind() string {
	if r.Request.Waits() {
		return string(r.Request.Kind)
	}
	return RevisionReview
}

// ServesNothingNew reports whether what waits under the revision would give agents no other files.
func (r *Revision) ServesNothingNew() bool { return r.Request.Waits() && r.Request.Kind != Restore }

// Blob names stored bytes.
type Blob struct {
	SHA256 string `json:"sha256"`
	Size   int    `json:"size"`
}

// FileInfo describes a file of a revision.
type FileInfo struct {
	Path string `json:"path"`
	Blob
	Executable bool `json:"executable,omitempty"`
	// Tokens is the file's estimated cost in a prompt, or 0 if it is not text.
	Tokens int `json:"tokens,omitempty"`
}

// Manifest lists a revision's files.
type Manifest struct {
	// Files are the author's, sorted by path.
	Files []FileInfo `json:"files"`
	// Portable stands in for SKILL.md in that rendering, where the two differ.
	Portable *FileInfo `json:"portable,omitempty"`
}

// Rendered returns the files of the given rendering.
func (m Manifest) Rendered(rendering Rendering) []FileInfo {
	if rendering == Authored || m.Portable == nil {
		return m.Files
	}
	files := slices.Clone(m.Files)
	for i := range files {
		if files[i].Path == InstructionsFile {
			files[i] = *m.Portable
		}
	}
	return files
}

// ParseRendering parses a rendering's name. The empty name is Authored.
func ParseRendering(name string) (Rendering, error) {
	switch name {
	case "", "authored":
		return Authored, nil
	case "portable":
		return Portable, nil
	}
	return 0, fault.Errorf(fault.ErrInvalid, `rendering %.40q is neither "authored" nor "portable"`, name)
}

// SummaryTokens estimates what a skill's name and description cost in a prompt.
func SummaryTokens(name, description string) int {
	return EstimateTokens(name) + EstimateTokens(description)
}
