package registry

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// tracksSource reports whether the publish is an import that the name remembers. A
// proposer's is not, since it may only propose.
func (p *publication) tracksSource() bool {
	return p.ImportSource != "" && p.Has(p.ns.ID, skill.Publisher)
}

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
		if p.tracksSource() && p.name.ImportDigest == p.Revision.Digest {
			p.recordImportSource()
			// A revision that waits brings the skill back by itself, once it is approved.
			if p.removed() && p.Skill.Default != nil && p.Revision.Status != skill.Pending {
				if err := p.askToRestore(ctx, p.Skill.Default); err != nil {
					return err
				}
			}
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
	p.warn("deleted", "the skill was deleted or turned down, and its source has not changed since, so it stays deleted")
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
	if gainsPlugin(rev, p.Origin.Plugin) {
		rev.Origin.Plugin, details = p.Origin.Plugin, append(details, "plugin", p.Origin.Plugin)
	}
	if c := incoming.Capabilities; c.LicenseFrom == "repository" && lacksLicense(rev) {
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

func gainsPlugin(rev *skill.Revision, plugin string) bool {
	return rev.Origin.Plugin == "" && plugin != ""
}

func lacksLicense(rev *skill.Revision) bool {
	return rev.Capabilities == nil || rev.Capabilities.License == ""
}

// recordImportSource notes that the skill now comes from this import's source. It undoes
// an earlier removal, unless that must wait for review.
func (p *publication) recordImportSource() {
	p.name.ImportSource = p.ImportSource
	if !p.reviewed || !p.removed() {
		p.restored = p.undoRemoval()
	}
}

// maxImportCandidates is how many skills one call of [Registry.Unchanged] takes.
const maxImportCandidates = 200

// ImportCandidate is what an import would publish of a skill, without its files.
type ImportCandidate struct{ Name, Digest, ImportSource, Plugin, RepositoryLicense string }

// Unchanged returns the skills that serve a candidate's very files, and that its import
// would neither change nor warn of. It leaves every other case to [Registry.Publish],
// as it does the skills that do not fit in a page.
func (r *Registry) Unchanged(ctx context.Context, c access.Caller, namespace string, candidates []ImportCandidate) (unchanged []*skill.Skill, err error) {
	v, ns, err := r.access.Authorize(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return nil, err
	}
	if err := fault.CheckCount("skills", len(candidates), maxImportCandidates); err != nil {
		return nil, err
	}
	byName := map[string]ImportCandidate{}
	for _, candidate := range candidates {
		if err := fault.CheckText("a skill's name", candidate.Name, fault.MaxShortText); err != nil {
			return nil, err
		}
		byName[candidate.Name] = candidate
	}
	err = r.admission.readForReply(ctx, v, func() (size int, err error) {
		imported, err := r.store.LastImports(ctx, ns.ID, slices.Collect(maps.Keys(byName)))
		for _, last := range imported {
			s, rev, candidate := last.Skill, last.Skill.Default, byName[last.Skill.Name]
			if s.State.Served() && rev.Status == skill.Available && rev.Digest == candidate.Digest &&
				last.Digest == candidate.Digest && last.Source == candidate.ImportSource &&
				!gainsPlugin(rev, candidate.Plugin) && (candidate.RepositoryLicense == "" || !lacksLicense(rev)) {
				unchanged, size = append(unchanged, v.WithNamespace(s)), size+s.RowBytes
			}
		}
		return size, err
	})
	return unchanged, err
}
