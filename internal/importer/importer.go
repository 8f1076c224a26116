// Package importer brings the skills of a folder or a repository into a namespace. skillctl
// import, git sources and registryd --import all run it, so they record and refuse the same things.
//
// An import has three steps: [Survey], [Import.Publish] and, if wanted, [Import.Prune]. The last
// two write to a [Target], which is the API for skillctl and the publish use case for the daemon.
// The package links nothing of the server.
package importer

import (
	"context"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/skill"
)

// Import is a source that has been surveyed. Its files must stay on disk until it is published.
type Import struct {
	Source Source
	Found  *repo.Inventory
	// sourceName returns the name by which the registry remembers the skills under a chosen path.
	sourceName func(under string) string
}

// Survey finds the chosen skills of a source, and changes nothing. sourceName is given each
// chosen path, and returns the name by which the registry is to remember the skills under it.
func Survey(
	ctx context.Context, from Source, choice repo.Choice, limits ingest.Limits, sourceName func(under string) string,
) (*Import, error) {
	found, err := repo.Survey(ctx, from.Tree, choice, limits)
	if err != nil {
		return nil, err
	}
	from.doubtCommit(ctx, found.Borrowed)
	return &Import{Source: from, Found: found, sourceName: sourceName}, nil
}

// Target is the namespace that an import writes to.
type Target interface {
	// Unchanged returns, by name, the skills that need not be published again, each with the
	// number of its revision if that is known. It may leave out any that it is unsure of.
	Unchanged(ctx context.Context, skills []*Skill) (map[string]int, error)
	// Publish publishes one skill, and is called concurrently. If the skill itself is at fault,
	// the error's kind is fault.ErrInvalid, fault.ErrExists or fault.ErrPrecondition.
	Publish(ctx context.Context, s *Skill, pkg *skill.Package) (Receipt, error)
	// Prune deprecates the skills that a source once brought, except those to keep.
	Prune(ctx context.Context, req PruneRequest) (Pruned, error)
}

// Skill is a skill to publish, with what the registry records about where it came from.
type Skill struct {
	*repo.Candidate
	Origin       skill.Origin
	ImportSource string
	// RepositoryLicense is an SPDX expression, or is empty if the repository has no licence file.
	RepositoryLicense string
}

// Receipt is what a [Target] did with a skill.
type Receipt struct {
	Revision int
	// Created is true for a new revision, and Pending if the revision, new or not, waits for review.
	Created, Pending bool
	// Released is true if a revision that was held for its licence is served now.
	Released bool
	// Restored is true if an earlier revision is served again, and RestoreWaits if that waits for review.
	Restored, RestoreWaits bool
	// Renamed is true if an existing skill has taken this one's name.
	Renamed bool
	// Warnings are the registry's. A target that reports them itself may leave them out.
	Warnings []skill.Warning
}
