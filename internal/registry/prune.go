package registry

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// prunedReason is the deprecation that pruning gives, and that a later import lifts.
const prunedReason = "its source no longer has it"

// PruneRequest describes a prune.
type PruneRequest struct {
	Namespace    string
	ImportSource string
	// Source is the name of the git source that is pruning, if one is, and Commit is the one
	// that lacks the skills. Reviewers choose a batch of removals by them.
	Source, Commit string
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
	// Waiting are not deprecated until a maintainer approves their removal.
	Waiting []string
}

// Prune deprecates the skills last imported from a source that no longer has them.
// Where review is required it asks for that instead.
func (r *Registry) Prune(ctx context.Context, c access.Caller, req PruneRequest) (pruned Pruned, err error) {
	_, ns, err := r.access.Authorize(ctx, c, req.Namespace, skill.Publisher)
	if err != nil {
		return pruned, err
	}
	if err := cmp.Or(fault.CheckRequired("importSource", req.ImportSource, fault.MaxLongText), fault.CheckText("lease", req.Lease, fault.MaxShortText)); err != nil {
		return pruned, err
	}
	if err := fault.CheckText("commit", req.Commit, fault.MaxShortText); err != nil {
		return pruned, err
	}
	if len(req.Keep) == 0 {
		return pruned, fault.Errorf(fault.ErrInvalid, "keep is empty: a source with no skills is more likely a failed scan, so nothing was pruned")
	}
	imported, err := r.store.ImportedNames(ctx, ns.ID, req.ImportSource)
	if err != nil {
		return pruned, err
	}
	for _, lost := range slices.DeleteFunc(imported, req.keeper()) {
		var one Pruned
		target := Target{Namespace: req.Namespace, Ref: skill.Ref{Name: lost.Name}, Lease: req.Lease}
		_, err := r.writeName(ctx, c.Counted(), target, skill.Publisher, func(ch *change) (err error) {
			if one, err = ch.prune(ctx, req); err == nil && req.ValidateOnly {
				return errDryRun
			}
			return err
		})
		if err != nil {
			return pruned, err
		}
		pruned.Deprecated = append(pruned.Deprecated, one.Deprecated...)
		pruned.Withdrawn = append(pruned.Withdrawn, one.Withdrawn...)
		pruned.Waiting = append(pruned.Waiting, one.Waiting...)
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
		kept := !n.Served && !n.Pending || names[n.Name] || paths[n.Path]
		for folder := n.Path; !kept && folder != path.Dir(folder); folder = path.Dir(folder) {
			kept = paths[folder+"/"]
		}
		return kept
	}
}

// prune sees to one skill that its source has lost.
func (ch *change) prune(ctx context.Context, req PruneRequest) (pruned Pruned, err error) {
	if ch.Skill == nil {
		return pruned, nil
	}
	name := []string{ch.name.Name}
	waiting, err := ch.q.PendingOf(ctx, ch.Skill.ID)
	if err != nil {
		return pruned, err
	}
	if err := ch.supersedeImported(ctx, waiting, req.ImportSource, ""); err != nil {
		return pruned, err
	}
	if slices.ContainsFunc(waiting, isSuperseded) {
		pruned.Withdrawn = name
	}
	if ch.name.ImportSource != req.ImportSource {
		return pruned, nil
	}
	asked, err := ch.requested(ctx)
	if err != nil {
		return pruned, err
	}
	if asked != nil && asked.Request.Kind == skill.Restore {
		if asked.Request.Waits() {
			pruned.Withdrawn = name
		}
		if err := ch.dropRequest(ctx, asked, prunedReason); err != nil {
			return pruned, err
		}
		asked = nil
	}
	if pruned.Withdrawn != nil {
		ch.name.ImportDigest = "" // Should the files return, they must be proposed again.
	}
	switch {
	case ch.name.Pruned || !ch.Skill.State.Served():
	case asked != nil && asked.Request.Rejected:
	case !ch.ns.RequireReview:
		ch.remove(req.ImportSource)
		pruned.Deprecated = name
	case asked != nil:
		pruned.Waiting = name
	default:
		pruned.Waiting = name
		err = ch.ask(ctx, ch.Skill.Default, skill.Request{Kind: skill.Removal, Source: req.Source, ImportSource: req.ImportSource, Commit: req.Commit})
	}
	return pruned, err
}

// remove deprecates a skill that its source has dropped. One that someone has already
// deprecated keeps their reason.
func (ch *change) remove(importSource string) {
	ch.name.Pruned = true
	if ch.Skill.TargetState == skill.Active {
		ch.Skill.TargetState, ch.Skill.Deprecation = skill.Deprecated, skill.Deprecation{Reason: prunedReason}
	}
	ch.record("skill.prune", 0, "source", importSource)
}

// removed reports whether the skill is deprecated, and its source has dropped it.
func (ch *change) removed() bool { return ch.name.Pruned && ch.Skill.TargetState == skill.Deprecated }

// undoRemoval notes that the skill's source has it again, and reports whether that
// brings the skill back. A deprecation that a person made stays.
func (ch *change) undoRemoval() bool {
	wasRemoved := ch.removed()
	ch.name.Pruned = false
	if !wasRemoved {
		return false
	}
	if ch.Skill.Deprecation.Reason == prunedReason {
		ch.Skill.TargetState, ch.Skill.Deprecation = skill.Active, skill.Deprecation{}
	}
	ch.record("skill.update", 0, "state", string(ch.Skill.TargetState), "source", ch.name.ImportSource)
	return true
}
