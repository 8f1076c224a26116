package registry

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// prunedReason is the deprecation that pruning gives, and that a later import lifts.
const prunedReason = "its source no longer has it"

// importedBefore reports whether an import brings nothing new: the files of the
// last import, or old files from a source that another has since taken over from.
func (p *publication) importedBefore(earlier []*skill.Revision) bool {
	if p.ImportSource == "" || p.name.ImportSource == "" {
		return false
	}
	return p.name.ImportDigest == p.prepared.revision.Digest || p.name.ImportSource != p.ImportSource && len(earlier) > 0
}

// repeatImport handles an import that brings nothing new. It leaves alone
// whatever has been done to the skill since.
func (p *publication) repeatImport(ctx context.Context, earlier []*skill.Revision) error {
	p.Revision = &p.prepared.revision
	if len(earlier) > 0 {
		p.Revision = earlier[0]
	}
	if p.Skill != nil {
		if p.Has(p.ns.ID, skill.Publisher) && p.name.ImportDigest == p.Revision.Digest {
			p.recordImportSource()
		}
		return nil
	}
	p.warn("deleted", "the skill was deleted and its source has not changed since, so it stays deleted")
	deleted, err := p.q.DeletedSkills(ctx, p.ns.ID, p.name.Name)
	p.Skill = &skill.Skill{NamespaceID: p.ns.ID, Name: p.name.Name}
	if len(deleted) > 0 {
		p.Skill = deleted[0]
	}
	return err
}

// recordImportSource notes that the skill now comes from this import's source, and
// undoes an earlier prune.
func (p *publication) recordImportSource() {
	if p.name.Pruned && p.Skill.TargetState == skill.Deprecated && p.Skill.Deprecation.Reason == prunedReason {
		p.Skill.TargetState, p.Skill.Deprecation = skill.Active, skill.Deprecation{}
		p.record("skill.update", 0, "state", string(skill.Active), "source", p.ImportSource)
	}
	p.name.ImportSource, p.name.Pruned = p.ImportSource, false
}

// PruneRequest describes a prune.
type PruneRequest struct {
	Namespace    string
	ImportSource string
	// Keep names the skills that the source still has.
	Keep         []string
	ValidateOnly bool
}

// Prune deprecates the skills last imported from a source that no longer has
// them, and returns their names.
func (r *Registry) Prune(ctx context.Context, c access.Caller, req PruneRequest) ([]string, error) {
	_, ns, err := r.access.Authorize(ctx, c, req.Namespace, skill.Publisher)
	if err != nil {
		return nil, err
	}
	if err := skill.CheckRequired("importSource", req.ImportSource, skill.MaxLongText); err != nil {
		return nil, err
	}
	if len(req.Keep) == 0 {
		return nil, skill.Errorf(skill.ErrInvalid, "keep is empty: a source with no skills is more likely a failed scan, so nothing was pruned")
	}
	names, err := r.store.ImportedNames(ctx, ns.ID, req.ImportSource)
	if err != nil {
		return nil, err
	}
	keep := make(map[string]bool, len(req.Keep))
	for _, name := range req.Keep {
		keep[skill.Tidy(name)] = true
	}
	names = slices.DeleteFunc(names, func(name string) bool { return keep[name] })
	if req.ValidateOnly {
		return names, nil
	}
	var pruned []string
	for _, name := range names {
		var due bool
		target := Target{Namespace: req.Namespace, Ref: skill.Ref{Name: name}}
		_, err := r.writeName(ctx, c.Counted(), target, skill.Publisher, func(ch *change) error {
			if due = ch.Skill != nil && ch.Skill.TargetState == skill.Active && ch.name.ImportSource == req.ImportSource; due {
				ch.name.Pruned = true
				ch.Skill.TargetState, ch.Skill.Deprecation = skill.Deprecated, skill.Deprecation{Reason: prunedReason}
				ch.record("skill.prune", 0, "source", req.ImportSource)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if due {
			pruned = append(pruned, name)
		}
	}
	return pruned, nil
}
