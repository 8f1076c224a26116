package registry

import (
	"context"
	"fmt"
	"maps"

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
	return p.name.ImportDigest == p.prepared.revision.Digest || p.name.ImportSource != p.ImportSource && len(earlier) > 0 && !isSuperseded(earlier[0])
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
		if served := p.Skill.Default; served != nil && served.Digest != p.Revision.Digest && p.Revision.Status.Released() && !served.SameOrigin(p.incoming()) {
			p.warn(skill.CodeNotServed, fmt.Sprintf("these files, from %s, are not served: agents get revision %d, which came from %s",
				p.incoming().Provenance(), served.Number, served.Provenance()))
		}
		if len(earlier) == 0 || p.Revision.SkillID != p.Skill.ID {
			return nil
		}
		return p.refreshImported(ctx)
	}
	p.warn("deleted", "the skill was deleted and its source has not changed since, so it stays deleted")
	deleted, err := p.q.DeletedSkills(ctx, p.ns.ID, p.name.Name)
	p.Skill = &skill.Skill{NamespaceID: p.ns.ID, Name: p.name.Name}
	if len(deleted) > 0 {
		p.Skill = deleted[0]
	}
	return err
}

// refreshImported updates what an import says about files that have not changed:
// a plugin or licence that the revision lacks, and a git source's labels.
func (p *publication) refreshImported(ctx context.Context) error {
	rev, incoming := p.Revision, p.incoming()
	if !p.Has(p.ns.ID, skill.Publisher) || p.proseNeedsReview() || rev.PurgedAt != nil || !rev.SameOrigin(incoming) {
		return nil
	}
	var details []string
	if rev.Origin.Plugin == "" && p.Origin.Plugin != "" {
		rev.Origin.Plugin, details = p.Origin.Plugin, append(details, "plugin", p.Origin.Plugin)
	}
	if c := incoming.Capabilities; c.LicenseFrom == "repository" && (rev.Capabilities == nil || rev.Capabilities.License == "") {
		rev.Capabilities, details = c, append(details, "license", c.License)
	}
	if p.Owner != nil && rev.Status == skill.Pending && !maps.Equal(rev.Labels, p.Edit.Labels) {
		rev.Labels, details = p.Edit.Labels, append(details, "labels", access.FormatMap(p.Edit.Labels))
	}
	if p.Owner != nil && !p.Skill.Proposed() {
		if err := p.edit(ctx, SkillEdit{Labels: p.Edit.Labels}); err != nil {
			return err
		}
	}
	if details == nil {
		return nil
	}
	p.record("revision.describe", rev.Number, details...)
	return p.q.SaveRevision(ctx, rev)
}

// recordImportSource notes that the skill now comes from this import's source, and
// undoes an earlier prune.
func (p *publication) recordImportSource() {
	if p.name.Pruned && p.Skill.TargetState == skill.Deprecated && p.Skill.Deprecation.Reason == prunedReason {
		p.Skill.TargetState, p.Skill.Deprecation = skill.Active, skill.Deprecation{}
		p.restored = true
		p.record("skill.update", 0, "state", string(skill.Active), "source", p.ImportSource)
	}
	p.name.ImportSource, p.name.Pruned = p.ImportSource, false
}
