package importer

import (
	"context"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// PruneMode says which skills count as gone from a source.
type PruneMode int

const (
	// PruneLost deprecates only the skills that the source no longer has in any form. It suits an
	// import whose flags can differ from run to run, so that a forgotten --exclude costs nothing.
	PruneLost PruneMode = iota
	// PruneUnchosen also deprecates those that are excluded or renamed. It suits saved settings.
	PruneUnchosen
)

// PruneRequest asks a [Target] to prune one source.
type PruneRequest struct {
	ImportSource, Commit string
	// Keep names the skills that the source still has. KeepPaths are the folders of those
	// whose names could not be read. One that ends in a slash stands for all below it.
	Keep, KeepPaths []string
	// ValidateOnly asks what would be pruned, and changes nothing.
	ValidateOnly bool
}

// Pruned names the skills that a prune changed.
type Pruned struct {
	Deprecated []string
	// Withdrawn had revisions waiting, which have left the review queue.
	Withdrawn []string
	// Waiting are not deprecated until a maintainer approves their removal.
	Waiting []string
}

// PruneResult is what [Import.Prune] did.
type PruneResult struct {
	Pruned
	// Kept are the skills that [PruneLost] spared, although the import did not bring them.
	Kept []string
	// Warnings say why nothing was pruned.
	Warnings []string
}

// SourceNames returns the names by which the registry remembers the chosen paths that hold a skill.
func (m *Import) SourceNames() (names []string) {
	for _, under := range m.Found.Paths {
		names = append(names, m.sourceName(under))
	}
	return slices.Compact(names)
}

// Prune deprecates the skills that the import's sources once had and have lost, or asks for that
// where review is required. results are those of a [Import.Publish] that ran to its end.
func (m *Import) Prune(ctx context.Context, to Target, results []Result, mode PruneMode) (done PruneResult, err error) {
	var brought []string
	for _, r := range results {
		if r.Outcome != skill.OutcomeExcluded {
			brought = append(brought, r.Candidate.Name)
		}
	}
	request := PruneRequest{Commit: m.Source.Commit, Keep: brought, KeepPaths: m.unreadPaths(results)}
	if mode == PruneLost {
		request.Keep = m.Found.Names()
		if done.Warnings = m.reasonsNotToPrune(brought, request.Keep); done.Warnings != nil {
			return done, nil
		}
	}
	for _, request.ImportSource = range m.SourceNames() {
		pruned, err := to.Prune(ctx, request)
		if err != nil {
			return done, err
		}
		done.Deprecated = append(done.Deprecated, pruned.Deprecated...)
		done.Waiting = append(done.Waiting, pruned.Waiting...)
		done.Withdrawn = append(done.Withdrawn, pruned.Withdrawn...)
		if mode == PruneLost {
			kept, err := spared(ctx, to, request, brought)
			if err != nil {
				return done, err
			}
			done.Kept = append(done.Kept, kept...)
		}
	}
	return done, nil
}

// unreadPaths returns the folders whose skills must not be taken to be gone: those of the skills
// that were not imported, the submodules that are not checked out, and the chosen paths that are empty.
func (m *Import) unreadPaths(results []Result) (paths []string) {
	for _, r := range results {
		if r.Err != nil {
			paths = append(paths, m.Source.PathOf(r.Candidate.Path))
		}
	}
	for _, folder := range slices.Concat(m.Found.Unseen, m.Found.EmptyPaths) {
		paths = append(paths, m.Source.PathOf(folder)+"/")
	}
	return paths
}

// reasonsNotToPrune returns a warning for each reason that [PruneLost] has to doubt the survey.
func (m *Import) reasonsNotToPrune(brought, keep []string) (warnings []string) {
	switch {
	case len(m.Found.Unseen) > 0:
		for _, name := range m.Found.Unseen {
			warnings = append(warnings, fmt.Sprintf(
				"nothing was pruned, because the submodule %s may hold skills; import a checkout that has it, "+
					"or add it to the folders to leave out (--exclude)",
				m.Source.PathOf(name)))
		}
		return warnings
	case len(brought) == 0:
		return []string{"nothing was pruned, because every skill is excluded"}
	case len(keep) == 0:
		return []string{"nothing was pruned, because no skill could be read"}
	}
	return nil
}

// spared returns the skills that a prune kept only because the source has them excluded or under
// another name. It asks what would have been pruned if only the brought skills had been kept.
func spared(ctx context.Context, to Target, prune PruneRequest, brought []string) (names []string, err error) {
	trial := prune
	trial.Keep, trial.ValidateOnly = brought, true
	stale, err := to.Prune(ctx, trial)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(stale.Deprecated, stale.Waiting) {
		if _, kept := slices.BinarySearch(prune.Keep, name); kept {
			names = append(names, name)
		}
	}
	return names, nil
}
