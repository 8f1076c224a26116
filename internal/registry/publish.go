package registry

import (
	"cmp"
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// Existence is what a publish demands of the skill beforehand.
type Existence int

// What a publish can demand.
const (
	Either Existence = iota
	MustBeNew
	MustExist
)

// PublishRequest describes a publish.
type PublishRequest struct {
	Namespace string
	Source    Source
	Existence Existence
	ETag      string
	// ValidateOnly reports what would happen, and stores nothing.
	ValidateOnly bool
	// Compare adds the result's Diff.
	Compare bool
	// Plan, if set, is that of a check. The publish is refused if it would now do anything else.
	Plan string
	// Propose waits for review even if the caller could publish directly.
	Propose bool
	// Staged leaves the default revision as it is.
	Staged bool
	// Alias is the publisher's own ID for the revision.
	Alias  string
	Origin skill.Origin
	// ImportSource makes this an import, which acts only if the files differ
	// from those that the skill's last import brought.
	ImportSource string
	// Resurveyed says that the import's settings or rules have changed since the last one,
	// so that a new digest need not mean that anyone has edited the skill.
	Resurveyed bool
	// Lease is the import's, if it has one.
	Lease string
	// Owner is the git source that is publishing, if one is.
	Owner *Owner
	// NoReplace refuses to replace a skill that came from elsewhere.
	NoReplace bool
	// Edit and Tags are applied with the publish. If it waits for review, only the
	// labels are, once it is released.
	Edit SkillEdit
	Tags []string
	// Intent, if set, has the publish recorded as an operation.
	Intent *Intent
}

// Published is the result of a publish.
type Published struct {
	Outcome
	// Created is false when an earlier revision has the same files.
	Created bool
	// Restored is true if such a revision became the default, or a pruned skill returned.
	Restored bool
	// Waits is true if either of those waits for review instead.
	Waits bool
	// Plan stands for the files, and for what becomes of them and of the default revision.
	Plan string
	// Diff is from the default revision that the publish found, if the caller may read that.
	Diff *Diff
}

func (req *PublishRequest) check() error {
	errs := []error{
		fault.CheckText("origin.repository", req.Origin.Repository, fault.MaxLongText),
		fault.CheckText("origin.commit", req.Origin.Commit, fault.MaxShortText),
		fault.CheckText("origin.path", req.Origin.Path, fault.MaxLongText),
		fault.CheckText("origin.plugin", req.Origin.Plugin, skill.MaxNameLength),
		fault.CheckText("repositoryLicense", req.Source.RepositoryLicense, fault.MaxShortText),
		fault.CheckText("lease", req.Lease, fault.MaxShortText),
		fault.CheckText("importSource", req.ImportSource, fault.MaxLongText),
		fault.CheckText("the revision's ID", req.Alias, skill.MaxNameLength),
		req.Edit.check(),
	}
	for _, tag := range req.Tags {
		errs = append(errs, skill.CheckTag(tag))
	}
	return cmp.Or(errs...)
}

// Publish checks a package and stores it as a revision, in one transaction.
func (r *Registry) Publish(ctx context.Context, c access.Caller, req PublishRequest) (Published, error) {
	v, ns, err := r.access.Authorize(ctx, c, req.Namespace, skill.Proposer)
	if err != nil {
		return Published{}, err
	}
	if err := req.check(); err != nil {
		return Published{}, err
	}
	req.Origin.Plugin = skill.Tidy(req.Origin.Plugin)
	if r.config.CheckSpace != nil && !req.ValidateOnly {
		if err := r.config.CheckSpace(); err != nil {
			return Published{}, err
		}
	}
	pkg, room, err := r.prepare(ctx, v, req.Source)
	if err != nil {
		return Published{}, err
	}
	defer room.Release()
	// The caller is authorized again, since it may have queued for long.
	var p *publication
	target := Target{Namespace: req.Namespace, Ref: skill.Ref{Name: pkg.pkg.Name}, ETag: req.ETag, Lease: req.Lease, Intent: req.Intent}
	outcome, err := r.writeName(ctx, c.Counted(), target, skill.Proposer, func(ch *change) error {
		v, ns, ch.vouched = ch.Viewer, ch.ns, req.Owner != nil
		p = &publication{
			PublishRequest: req, change: ch, prepared: pkg,
			reviewed: req.Propose || ns.RequireReview || !v.Has(ns.ID, skill.Publisher),
		}
		switch err := p.apply(ctx); {
		case err != nil:
			return err
		case req.Plan != "" && req.Plan != p.plan():
			return fault.Errorf(fault.ErrStale, "the package, or skill %q, has changed since the check", p.name.Name)
		case req.ValidateOnly:
			return errDryRun
		}
		return nil
	})
	if err != nil {
		return Published{}, err
	}
	outcome.Warnings = slices.Concat(pkg.revision.Warnings, outcome.Warnings)
	created := p != nil && p.created // A repeated request never gets as far as p.
	if created {
		// These go first, where a door that shortens the list keeps them.
		near := r.nearDuplicates(ctx, v, ns, pkg.pkg)
		if !p.hadReleased {
			near = append(r.hidesIncluded(ctx, v, ns, pkg.pkg.Name), near...)
		}
		outcome.Warnings = slices.Concat(near, outcome.Warnings)
		if op := outcome.Operation; op != nil {
			op.Warnings = slices.Concat(near, op.Warnings)
		}
	}
	published := Published{Outcome: hideOthersProposal(v, outcome), Created: created}
	if p != nil {
		published.Waits = p.request.Waits()
		if published.Restored, published.Plan = p.restored, p.plan(); req.Compare && p.defaultBefore != 0 {
			published.Diff, err = r.diffUpload(ctx, v, ns.Name, skill.Ref{Name: pkg.pkg.Name, Number: p.defaultBefore}, pkg)
		}
	}
	return published, err
}

// hideOthersProposal cuts a publish's outcome down to what the viewer may see. If
// the same files are someone else's proposal, only its number and status are shown.
func hideOthersProposal(v *access.Viewer, o Outcome) Outcome {
	if rev := o.Revision; rev != nil && !v.SeesRevision(o.Skill, rev) {
		o.Revision = &skill.Revision{Number: rev.Number, Digest: rev.Digest, Status: rev.Status}
	}
	return o
}
