package publish

import (
	"context"
	"path"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// PruneRequest describes a prune.
type PruneRequest struct {
	Namespace    string
	ImportSource string
	// Owner is the git source that is pruning, if one is, and Commit is the one
	// that lacks the skills. Reviewers choose a batch of removals by them.
	Owner  Owner
	Commit string
	// Keep names the skills that the source still has. KeepPaths are the folders of
	// those whose names could not be read; one that ends in a slash stands for all below it.
	Keep, KeepPaths []string
	// Lease is the ID of the import's lease, if it has one.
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
func (sv *Service) Prune(ctx context.Context, c access.Caller, req PruneRequest) (pruned Pruned, err error) {
	_, ns, err := sv.access.Authorize(ctx, c, req.Namespace, skill.Publisher)
	if err != nil {
		return pruned, err
	}
	if err := fault.CheckRequired("importSource", req.ImportSource, fault.MaxLongText); err != nil {
		return pruned, err
	}
	if err := fault.CheckText("lease", req.Lease, fault.MaxShortText); err != nil {
		return pruned, err
	}
	if err := fault.CheckText("commit", req.Commit, fault.MaxShortText); err != nil {
		return pruned, err
	}
	if len(req.Keep) == 0 {
		return pruned, fault.Errorf(fault.ErrInvalid,
			"keep is empty: an import that finds no skills has more likely failed to read them, so nothing was pruned")
	}
	imported, err := sv.store.ImportedNames(ctx, ns.ID, req.ImportSource, req.Owner.ID)
	if err != nil {
		return pruned, err
	}
	for _, lost := range slices.DeleteFunc(imported, req.keeper()) {
		var one Pruned
		target := skilltx.Target{Namespace: req.Namespace, Ref: skill.Ref{Name: lost.Name}, Lease: req.Lease}
		_, err := sv.writer.WriteName(ctx, c.Counted(), target, skill.Publisher, func(ch *skilltx.Change) (err error) {
			if one, err = prune(ctx, ch, req); err == nil && req.ValidateOnly {
				return skilltx.ErrDryRun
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
		kept := !n.Served && !n.Pending && !n.Held || names[n.Name] || n.ImportName != "" && names[n.ImportName] || paths[n.Path]
		for folder := n.Path; !kept && folder != path.Dir(folder); folder = path.Dir(folder) {
			kept = paths[folder+"/"]
		}
		return kept
	}
}

// prune handles one skill that its source no longer has. It releases the name, withdraws what the
// source had waiting for review, and then deprecates the skill or asks a maintainer to.
func prune(ctx context.Context, ch *skilltx.Change, req PruneRequest) (pruned Pruned, err error) {
	if ch.Skill == nil {
		return pruned, nil
	}
	if req.Owner.ID != 0 && ch.Name.OwnerID == req.Owner.ID {
		ch.Name.Released = true
	}
	name := []string{ch.Name.Name}
	waiting, err := ch.Store.PendingOf(ctx, ch.Skill.ID)
	if err != nil {
		return pruned, err
	}
	if err := ch.SupersedeImported(ctx, waiting, req.ImportSource, ""); err != nil {
		return pruned, err
	}
	if slices.ContainsFunc(waiting, skilltx.IsSuperseded) {
		pruned.Withdrawn = name
	}
	if ch.Name.ImportSource != req.ImportSource {
		return pruned, nil
	}
	asked, err := ch.Requested(ctx)
	if err != nil {
		return pruned, err
	}
	if asked != nil && asked.Request.Kind != skill.Removal {
		if asked.Request.Waits() {
			pruned.Withdrawn = name
		}
		if err := ch.DropRequest(ctx, asked, skilltx.PrunedReason); err != nil {
			return pruned, err
		}
		asked = nil
	}
	if pruned.Withdrawn != nil {
		ch.Name.ImportDigest = "" // Should the files return, they must be proposed again.
	}
	switch {
	case ch.Name.Pruned || !ch.Skill.State.Served():
	case asked != nil && asked.Request.Rejected:
	case !ch.NS.RequireReview:
		ch.Remove(req.ImportSource)
		pruned.Deprecated = name
	case asked != nil:
		pruned.Waiting = name
	default:
		pruned.Waiting = name
		err = ch.Ask(ctx, ch.Skill.Default, skill.Request{
			Kind: skill.Removal, Source: req.Owner.Name, ChosenBy: req.Owner.ChosenBy, ImportSource: req.ImportSource, Commit: req.Commit,
		})
	}
	return pruned, err
}
