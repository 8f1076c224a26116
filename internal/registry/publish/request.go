package publish

import (
	"cmp"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// Existence is what a publish demands of the skill beforehand.
type Existence int

// What a publish can demand.
const (
	Either Existence = iota
	MustBeNew
	MustExist
)

// Request describes a publish.
type Request struct {
	Namespace string
	Source    Source
	Existence Existence
	ETag      string
	// ValidateOnly reports what would happen, and stores nothing.
	ValidateOnly bool
	// Compare adds the result's Diff.
	Compare bool
	// Plan, if set, is that of a check. The publish is refused if it would now do anything else.
	Plan string
	// Propose waits for review even if the caller could publish directly.
	Propose bool
	// Staged leaves the default revision as it is.
	Staged bool
	// Alias is the publisher's own ID for the revision.
	Alias  string
	Origin skill.Origin
	// ImportSource makes this an import, which acts only if the files differ
	// from those that the skill's last import brought.
	ImportSource string
	// Resurveyed says that the import's settings or rules have changed since the last one,
	// so that a new digest need not mean that anyone has edited the skill.
	Resurveyed bool
	// Lease is the import's, if it has one.
	Lease string
	// Owner is the git source that is publishing, if one is.
	Owner *Owner
	// NoReplace refuses to replace a skill that came from elsewhere.
	NoReplace bool
	// Edit and Tags are applied with the publish. If it waits for review, only the
	// labels are, once it is released.
	Edit skilltx.Edit
	Tags []string
	// Intent, if set, has the publish recorded as an operation.
	Intent *skilltx.Intent
}

// Result is the result of a publish.
type Result struct {
	skilltx.Outcome
	// Created is false when an earlier revision has the same files.
	Created bool
	// Restored is true if such a revision became the default, or a pruned skill returned.
	Restored bool
	// Waits is true if either of those waits for review instead.
	Waits bool
	// Plan stands for the files, and for what becomes of them and of the default revision.
	Plan string
	// Diff is from the default revision that the publish found, if the caller may read that.
	Diff *catalog.Diff
}

func (req *Request) check() error {
	errs := []error{
		fault.CheckText("origin.repository", req.Origin.Repository, fault.MaxLongText),
		fault.CheckText("origin.commit", req.Origin.Commit, fault.MaxShortText),
		fault.CheckText("origin.path", req.Origin.Path, fault.MaxLongText),
		fault.CheckText("origin.plugin", req.Origin.Plugin, skill.MaxNameLength),
		fault.CheckText("repositoryLicense", req.Source.RepositoryLicense, fault.MaxShortText),
		fault.CheckText("lease", req.Lease, fault.MaxShortText),
		fault.CheckText("importSource", req.ImportSource, fault.MaxLongText),
		fault.CheckText("the revision's ID", req.Alias, skill.MaxNameLength),
		req.Edit.Check(),
	}
	for _, tag := range req.Tags {
		errs = append(errs, skill.CheckTag(tag))
	}
	return cmp.Or(errs...)
}
