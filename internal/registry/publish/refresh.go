package publish

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// A skill's plugins, its repository's licence and its source's labels can change while its files do not.
// This file brings a stored revision up to date with them, and judges it again.

// StillDescribes reports whether an import of a revision's files would find nothing to bring up to date.
func StillDescribes(d *store.Described, s *importer.Skill) bool {
	if d == nil {
		return true
	}
	license, _ := scan.LicenseUnder(&d.Capabilities, d.StatedLicense, s.RepositoryLicense)
	return d.Plugins == s.Plugins && d.License == license
}

// licenseChanges reports whether a repository's licence would give a revision another than it has.
func licenseChanges(rev *skill.Revision, repository string) bool {
	had := cmp.Or(rev.Capabilities, &skill.Capabilities{})
	license, _ := scan.LicenseUnder(had, rev.Frontmatter.Text("license"), repository)
	return license != had.License
}

// mayRefresh reports whether the publish may change what is known of its revision. A proposal changes only the queue.
func (p *publication) mayRefresh() bool {
	return p.Has(p.NS.ID, skill.Publisher) && !p.req.Propose && p.Revision.PurgedAt == nil
}

// refreshImported handles an import of the files that the last one brought.
func (p *publication) refreshImported(ctx context.Context) error {
	rev := p.Revision
	if !p.mayRefresh() {
		return nil
	}
	isOwn := rev.SameOrigin(p.incoming())
	if !isOwn && (p.req.Owner == nil || p.needsReview || p.Skill.Proposed()) {
		return nil
	}
	if p.req.Owner != nil && !p.Skill.Proposed() {
		if err := p.ApplyEdit(ctx, skilltx.Edit{Labels: p.req.Edit.Labels}); err != nil {
			return err
		}
	}
	if !isOwn { // The revision is from the name's former owner, and came under that one's licence.
		return p.describe(ctx, rev, p.refreshPlugins(rev))
	}
	if err := p.refreshRevision(ctx); err != nil {
		return err
	}
	// After a rollback agents get an earlier revision, and sets choose by that one's plugins.
	if number := p.Skill.DefaultNumber; number != 0 && number != rev.Number && rev.Status != skill.Pending {
		served, err := p.FindRevision(ctx, skill.Ref{Number: number})
		if err != nil || !served.SameOrigin(rev) {
			return err
		}
		return p.describe(ctx, served, p.refreshPlugins(served))
	}
	return nil
}

// refreshReused handles an import that goes back to the files of an earlier revision.
func (p *publication) refreshReused(ctx context.Context) error {
	rev := p.Revision
	if p.created || !p.mayRefresh() || !rev.SameOrigin(p.incoming()) {
		return nil
	}
	// A released revision cannot be held, so a return to it under terms that are not allowed waits for review.
	if licenseChanges(rev, p.req.Source.RepositoryLicense) && p.licenseIsRefused() && rev.Number != p.Skill.DefaultNumber {
		p.needsReview = true
	}
	return p.refreshRevision(ctx)
}

func (p *publication) licenseIsRefused() bool {
	return scan.LicenseFinding(p.prepared.revision.Capabilities.License, p.NS) != nil
}

// refreshRevision updates the publish's revision, and releases it if only its licence held it.
func (p *publication) refreshRevision(ctx context.Context) error {
	rev := p.Revision
	details := p.refreshPlugins(rev)
	if p.req.Owner != nil && rev.Status == skill.Pending && !maps.Equal(rev.Labels, p.req.Edit.Labels) {
		rev.Labels, details = p.req.Edit.Labels, append(details, "labels", skill.FormatMap(p.req.Edit.Labels))
	}
	relicensed := p.refreshLicense(rev)
	if relicensed == nil || rev.Status != skill.Pending || rev.DeletedAt != nil {
		return p.describe(ctx, rev, append(details, relicensed...))
	}
	p.Record("revision.describe", rev.Number, append(details, relicensed...)...)
	err := p.ReleaseIfClear(ctx, rev)
	p.released = rev.Status == skill.Available
	return err
}

// describe saves a revision, if the details for the audit log say that it has changed.
func (p *publication) describe(ctx context.Context, rev *skill.Revision, details []string) error {
	if details == nil {
		return nil
	}
	p.Record("revision.describe", rev.Number, details...)
	return p.Store.SaveRevision(ctx, rev)
}

// refreshPlugins gives a revision the import's plugins, and returns the details of any change.
func (p *publication) refreshPlugins(rev *skill.Revision) (details []string) {
	former := rev.Origin.Plugins
	if former == p.req.Origin.Plugins || !p.mayRedescribe(rev, "plugins") {
		return nil
	}
	rev.Origin.Plugins = p.req.Origin.Plugins
	if left := slices.DeleteFunc(former.Names(), rev.Origin.Plugins.Has); len(left) > 0 {
		p.Warn(skill.CodeLeftPlugin, fmt.Sprintf("revision %d has left the plugin %s, and is now in %s",
			rev.Number, strings.Join(left, ", "), cmp.Or(rev.Origin.Plugins.String(), "none")))
	}
	return []string{"plugin", rev.Origin.Plugins.String(), "formerPlugin", former.String()}
}

// refreshLicense gives a revision the licence that it has in the import's repository, with any finding
// about that, and returns the details of any change. Terms that are not allowed never wait to be recorded.
func (p *publication) refreshLicense(rev *skill.Revision) (details []string) {
	if !licenseChanges(rev, p.req.Source.RepositoryLicense) || !p.licenseIsRefused() && !p.mayRedescribe(rev, "licence") {
		return nil
	}
	former := cmp.Or(rev.Capabilities, &skill.Capabilities{}).License
	rev.Capabilities = p.prepared.revision.Capabilities
	if f := scan.RejudgeLicense(p.NS, rev); f != nil && rev.Status.Released() {
		p.Warn(skill.CodeRelicensed, fmt.Sprintf("its repository's licence has changed: %s; revision %d was released before that, "+
			"and is not withdrawn until you yank it", f.Message, rev.Number))
	}
	return []string{"license", cmp.Or(rev.Capabilities.License, skill.NoLicense), "formerLicense", former}
}

// mayRedescribe reports whether the caller may change what a reviewer has approved of a revision, and warns if not.
func (p *publication) mayRedescribe(rev *skill.Revision, what string) bool {
	if !rev.Status.Released() || !p.ProseNeedsReview() {
		return true
	}
	p.Warn(skill.CodeNotRedescribed, fmt.Sprintf("revision %d keeps the %s that it was released with; "+
		"review is required here, so only a maintainer's import or a source can change that", rev.Number, what))
	return false
}
