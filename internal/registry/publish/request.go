package publish

import (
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
	// Plan comes from an earlier dry run. If it is set, the publish is refused when its
	// outcome would now differ.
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
	// Lease is the ID of the import's lease, if it has one.
	Lease string
	// Owner is the git source that is publishing, if one is.
	Owner *Owner
	// RenamedFrom is the skill that the git source has renamed to this package's name, if any.
	RenamedFrom string
	// NoReplace refuses to replace a skill that came from elsewhere.
	NoReplace bool
	// Edit and Tags are applied with the publish. If it waits for review, only the
	// labels are, once it is released.
	Edit skilltx.Edit
	Tags []string
	// Intent, if set, has the publish recorded as an operation.
	Intent *skilltx.Intent

	// importName is the name that the package came with, if it has been given its renamed skill's.
	importName string
}

// Result is the result of a publish.
type Result struct {
	skilltx.Outcome
	// Created is false when an earlier revision has the same files.
	Created bool
	// Released is true if that earlier revision was held, and its repository's licence has released it.
	Released bool
	// Restored is true if that earlier revision became the default, or a pruned skill returned.
	Restored bool
	// Renamed is true if the skill named by [Request.RenamedFrom] has taken the package's name.
	Renamed bool
	// Waits is true if a restore, or a rename with no new revision, waits for review instead.
	Waits bool
	// DefaultBefore is the number of the skill's default revision before the publish, or 0.
	DefaultBefore int
	// Plan is a hash of the files and of what became of them, for [Request.Plan].
	Plan string
	// Diff compares the package with the earlier default revision, if the caller may read that.
	Diff *catalog.Diff
}

func (req *Request) check() error {
	for _, field := range []struct {
		name, text string
		limit      int
	}{
		{"origin.repository", req.Origin.Repository, fault.MaxLongText},
		{"origin.commit", req.Origin.Commit, fault.MaxShortText},
		{"origin.path", req.Origin.Path, fault.MaxLongText},
		{"repositoryLicense", req.Source.RepositoryLicense, fault.MaxShortText},
		{"lease", req.Lease, fault.MaxShortText},
		{"importSource", req.ImportSource, fault.MaxLongText},
		{"the revision's ID", req.Alias, skill.MaxNameLength},
	} {
		if err := fault.CheckText(field.name, field.text, field.limit); err != nil {
			return err
		}
	}
	plugins := req.Origin.Plugins.Names()
	if err := fault.CheckCount("plugins", len(plugins), skill.MaxPlugins); err != nil {
		return err
	}
	for _, plugin := range plugins {
		if err := fault.CheckText("origin.plugin", plugin, skill.MaxNameLength); err != nil {
			return err
		}
	}
	if err := req.Edit.Check(); err != nil {
		return err
	}
	for _, tag := range req.Tags {
		if err := skill.CheckTag(tag); err != nil {
			return err
		}
	}
	return nil
}
