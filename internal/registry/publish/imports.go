package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file has the steps of a publish that only an import takes.

// tracksSource reports whether the publish is an import whose source and digest are recorded
// on the name. A proposer's import is not, since a proposer may change nothing but the queue.
func (p *publication) tracksSource() bool {
	return p.req.ImportSource != "" && p.Has(p.NS.ID, skill.Publisher)
}

// importedBefore reports whether an import brings nothing new: the files of the
// last import, or old files from a source that another has since taken over from.
func (p *publication) importedBefore(earlier []*skill.Revision) bool {
	switch {
	case p.req.ImportSource == "" || p.Name.ImportSource == "":
		return false
	case p.Skill == nil && p.req.Owner != nil && p.Name.ImportSource != p.req.ImportSource:
		// Deleting a skill turns down the place that it came from, and not another source that has the same files.
		return slices.ContainsFunc(earlier, func(rev *skill.Revision) bool {
			return !skilltx.IsSuperseded(rev) && rev.SameOrigin(p.incoming())
		})
	case p.passed != nil:
		return p.Name.ImportDigest == p.prepared.revision.Digest
	}
	return p.Name.ImportDigest == p.prepared.revision.Digest ||
		p.Name.ImportSource != p.req.ImportSource && len(earlier) > 0 && !skilltx.IsSuperseded(earlier[0])
}

// repeatImport handles an import that brings nothing new. It leaves alone
// whatever has been done to the skill since.
func (p *publication) repeatImport(ctx context.Context, earlier []*skill.Revision) error {
	p.Revision = &p.prepared.revision
	if len(earlier) > 0 {
		p.Revision = earlier[0]
	}
	if p.Skill != nil {
		if p.tracksSource() && p.Name.ImportDigest == p.Revision.Digest {
			p.recordImportSource()
			// A revision that waits brings the skill back by itself, once it is approved.
			if p.Removed() && p.Skill.Default != nil && p.Revision.Status != skill.Pending {
				if err := p.askToRestore(ctx, p.Skill.Default); err != nil {
					return err
				}
			}
		}
		served := p.Skill.Default
		if served != nil && served.Digest != p.Revision.Digest && p.Revision.Status.Released() && !served.SameOrigin(p.incoming()) {
			p.Warn(skill.CodeNotServed, fmt.Sprintf("these files, from %s, are not served: agents get revision %d, which came from %s",
				p.incoming().Provenance(), served.Number, served.Provenance()))
		}
		if len(earlier) == 0 || p.Revision.SkillID != p.Skill.ID {
			return nil
		}
		return p.refreshImported(ctx)
	}
	if p.req.Owner != nil { // This remembers the files after their revision has been erased.
		p.Name.ImportSource, p.Name.ImportDigest = p.req.ImportSource, p.prepared.revision.Digest
	}
	p.Warn("deleted", "the skill was deleted or turned down, and its files have not changed since, so it stays deleted")
	deleted, err := p.Store.DeletedSkills(ctx, p.NS.ID, p.Name.Name)
	p.Skill = &skill.Skill{NamespaceID: p.NS.ID, Name: p.Name.Name}
	if len(deleted) > 0 {
		p.Skill = deleted[0]
	}
	return err
}

// recordImportSource notes that the skill now comes from this import's source. It undoes
// an earlier removal, unless that must wait for review.
func (p *publication) recordImportSource() {
	p.Name.ImportSource = p.req.ImportSource
	if !p.needsReview || !p.Removed() {
		p.restored = p.UndoRemoval()
	}
}

// reviseRequest drops the request of an import's own source, if the source no longer stands by it.
func (p *publication) reviseRequest(ctx context.Context) error {
	if !p.tracksSource() {
		return nil
	}
	rev, err := p.Requested(ctx)
	switch {
	case err != nil || rev == nil || rev.Request.ImportSource != p.req.ImportSource:
		return err
	case rev.Request.Digest != p.prepared.revision.Digest, rev.Request.NewName != p.renamesTo():
		return p.DropRequest(ctx, rev, "its source has changed since")
	}
	p.restore = rev.Request
	if p.restore.Waits() && p.restore.Kind == skill.Restore {
		p.warnOfRestore(rev)
	}
	return nil
}

// askToRestore asks that a revision be served, unless the source has already asked with these files.
func (p *publication) askToRestore(ctx context.Context, rev *skill.Revision) error {
	if p.restore != nil {
		return nil
	}
	p.restore = p.request(skill.Restore)
	p.warnOfRestore(rev)
	return p.Ask(ctx, rev, *p.restore)
}

// request describes a change that the import asks for, with its present files and name.
func (p *publication) request(kind skill.RequestKind) *skill.Request {
	rev := p.incoming()
	return &skill.Request{
		Kind: kind, Source: rev.Source, ChosenBy: rev.ChosenBy, ImportSource: p.req.ImportSource, Commit: p.req.Origin.Commit,
		Digest: p.prepared.revision.Digest, NewName: p.renamesTo(),
	}
}

func (p *publication) warnOfRestore(rev *skill.Revision) {
	p.Warn(skill.CodePendingReview, fmt.Sprintf("the return to revision %d waits for a maintainer's review", rev.Number))
}
