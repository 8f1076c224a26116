package registry

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// PruneRequest describes a prune.
type PruneRequest struct {
	Namespace    string
	ImportSource string
	// Keep names the skills that the source still has. KeepPaths are the folders of
	// those whose names could not be read; one that ends in a slash stands for all below it.
	Keep, KeepPaths []string
	// Lease is the import's, if it has one.
	Lease        string
	ValidateOnly bool
}

// Pruned names the skills that a prune changed.
type Pruned struct {
	Deprecated []string
	// Withdrawn had revisions waiting, which have left the review queue.
	Withdrawn []string
}

// Prune deprecates the skills last imported from a source that no longer has them.
func (r *Registry) Prune(ctx context.Context, c access.Caller, req PruneRequest) (pruned Pruned, err error) {
	_, ns, err := r.access.Authorize(ctx, c, req.Namespace, skill.Publisher)
	if err != nil {
		return pruned, err
	}
	if err := cmp.Or(skill.CheckRequired("importSource", req.ImportSource, skill.MaxLongText), skill.CheckText("lease", req.Lease, skill.MaxShortText)); err != nil {
		return pruned, err
	}
	if len(req.Keep) == 0 {
		return pruned, skill.Errorf(skill.ErrInvalid, "keep is empty: a source with no skills is more likely a failed scan, so nothing was pruned")
	}
	imported, err := r.store.ImportedNames(ctx, ns.ID, req.ImportSource)
	if err != nil {
		return pruned, err
	}
	for _, lost := range slices.DeleteFunc(imported, req.keeper()) {
		deprecated, withdrawn := lost.Active, lost.Pending
		if !req.ValidateOnly {
			target := Target{Namespace: req.Namespace, Ref: skill.Ref{Name: lost.Name}, Lease: req.Lease}
			_, err := r.writeName(ctx, c.Counted(), target, skill.Publisher, func(ch *change) (err error) {
				deprecated, withdrawn, err = ch.prune(ctx, req.ImportSource)
				return err
			})
			if err != nil {
				return pruned, err
			}
		}
		if deprecated {
			pruned.Deprecated = append(pruned.Deprecated, lost.Name)
		}
		if withdrawn {
			pruned.Withdrawn = append(pruned.Withdrawn, lost.Name)
		}
	}
	return pruned, nil
}

// keeper returns the test of whether a prune leaves a skill alone.
func (req *PruneRequest) keeper() func(store.ImportedName) bool {
	names, paths := map[string]bool{}, map[string]bool{}
	for _, name := range req.Keep {
		names[skill.Tidy(name)] = true
	}
	for _, folder := range req.KeepPaths {
		paths[folder] = true
	}
	return func(n store.ImportedName) bool {
		kept := !n.Active && !n.Pending || names[n.Name] || paths[n.Path]
		for folder := n.Path; !kept && folder != path.Dir(folder); folder = path.Dir(folder) {
			kept = paths[folder+"/"]
		}
		return kept
	}
}

func (ch *change) prune(ctx context.Context, source string) (deprecated, withdrawn bool, err error) {
	if ch.Skill == nil {
		return false, false, nil
	}
	waiting, err := ch.q.PendingOf(ctx, ch.Skill.ID)
	if err == nil {
		err = ch.supersedeImported(ctx, waiting, source, "")
	}
	withdrawn = slices.ContainsFunc(waiting, isSuperseded)
	if err != nil || ch.name.ImportSource != source {
		return false, withdrawn, err
	}
	if withdrawn {
		ch.name.ImportDigest = "" // Should the files return, they must be proposed again.
	}
	if deprecated = ch.Skill.State == skill.Active; deprecated {
		ch.name.Pruned = true
		ch.Skill.TargetState, ch.Skill.Deprecation = skill.Deprecated, skill.Deprecation{Reason: prunedReason}
		ch.record("skill.prune", 0, "source", source)
	}
	return deprecated, withdrawn, nil
}
