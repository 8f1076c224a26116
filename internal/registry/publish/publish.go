package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// Publish checks a package and stores it as a revision, in one transaction.
func (sv *Service) Publish(ctx context.Context, c access.Caller, req Request) (Result, error) {
	v, _, err := sv.access.Authorize(ctx, c, req.Namespace, skill.Proposer)
	if err != nil {
		return Result{}, err
	}
	if err := req.check(); err != nil {
		return Result{}, err
	}
	if sv.checkSpace != nil && !req.ValidateOnly {
		if err := sv.checkSpace(); err != nil {
			return Result{}, err
		}
	}
	result, err := sv.publish(ctx, c, v, req)
	if present, ok := errors.AsType[*importRenamed](err); ok {
		req.importName = present.pkg.Name
		req.Source = Source{Package: ingest.Renamed(present.pkg, present.name), RepositoryLicense: req.Source.RepositoryLicense}
		return sv.publish(ctx, c, v, req)
	}
	return result, err
}

// publish is [Service.Publish] for a request that has been checked.
func (sv *Service) publish(ctx context.Context, c access.Caller, v *access.Viewer, req Request) (Result, error) {
	// The slow work of unpacking, scanning and zipping is done before any lock is taken.
	upload, room, err := sv.prepare(ctx, v, req.Source)
	if err != nil {
		return Result{}, err
	}
	defer room.Release()

	// The writer authorizes the caller again, since it may have queued for long.
	var p *publication
	target := skilltx.Target{
		Namespace: req.Namespace, Ref: skill.Ref{Name: cmp.Or(req.RenamedFrom, upload.pkg.Name)},
		ETag: req.ETag, Lease: req.Lease, Intent: req.Intent,
	}
	outcome, err := sv.writer.WriteName(ctx, c.Counted(), target, skill.Proposer, func(ch *skilltx.Change) error {
		p = newPublication(ch, &req, upload)
		if err := p.apply(ctx); err != nil {
			return err
		}
		if err := p.askToRename(ctx); err != nil {
			return err
		}
		if req.Plan != "" && req.Plan != p.plan() {
			return fault.Errorf(fault.ErrStale,
				"the package, or skill %q, has changed since the dry run, so nothing was published; try again", p.Name.Name)
		}
		if req.ValidateOnly {
			return skilltx.ErrDryRun
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}

	outcome.Warnings = slices.Concat(upload.revision.Warnings, outcome.Warnings)
	if p == nil { // The request ID was that of an earlier publish, whose outcome this is.
		return Result{Outcome: skilltx.HideOthersProposal(v, outcome)}, nil
	}
	return sv.report(ctx, p, outcome)
}

// publication is the state of a publish inside its transaction.
type publication struct {
	*skilltx.Change
	req      *Request
	prepared *prepared
	// needsReview is true if the publish needs another principal's approval.
	needsReview bool

	// hadReleased is true if the namespace already had such a skill for its readers.
	hadReleased bool
	// defaultBefore is the number of the skill's default revision before the publish, or 0.
	defaultBefore int
	// waiting are the skill's pending revisions before the publish.
	waiting []*skill.Revision

	// These become the fields of the same names in [Result].
	created, released, restored, renamed bool
	// restore is the request, to serve an earlier revision or to rename, that the import's source has made, now or earlier.
	restore *skill.Request
	// proposedAgain is the digest of the last import, if that waited for review and has left the queue because of a rename.
	proposedAgain string
	// passed is set if the name has passed to the publishing source from another.
	passed *passing
	// repacked, if set, is a finding that holds the revision: see [publication.repackedFinding].
	repacked *skill.Finding
}

func newPublication(ch *skilltx.Change, req *Request, upload *prepared) *publication {
	ch.Vouched = req.Owner != nil // A maintainer set the source up, and so chose its labels.
	p := &publication{
		Change: ch, req: req, prepared: upload,
		needsReview: req.Propose || ch.NS.RequireReview || !ch.Has(ch.NS.ID, skill.Publisher),
	}
	if ch.Skill != nil {
		p.hadReleased, p.defaultBefore = !ch.Skill.Proposed(), ch.Skill.DefaultNumber
	}
	return p
}

// apply is the body of the transaction.
func (p *publication) apply(ctx context.Context) (err error) {
	// Read what the name already has.
	if p.Skill != nil {
		if p.waiting, err = p.Store.PendingOf(ctx, p.Skill.ID); err != nil {
			return err
		}
	} else if err := p.checkName(ctx); err != nil {
		return err
	}

	// A git source must own the name, and an import that brings nothing new stops here.
	if err := p.claimName(ctx); err != nil {
		return err
	}
	if err := p.followSource(ctx); err != nil {
		return err
	}
	if err := p.reviseRequest(ctx); err != nil {
		return err
	}
	sameFiles, err := p.Store.RevisionsWithDigest(ctx, p.NS.ID, p.Name.Name, p.prepared.revision.Digest)
	if err != nil {
		return err
	}
	repeats := p.importedBefore(sameFiles)
	if !repeats || p.Skill != nil { // Nothing has passed if the skill stays deleted.
		p.announcePassing()
	}
	if repeats {
		return p.repeatImport(ctx, sameFiles)
	}

	// Decide whether these files may come in, and under this name.
	if err := p.AdmitFiles(p.prepared.revision.Digest); err != nil {
		return err
	}
	if p.repacked, err = p.repackedFinding(ctx); err != nil {
		return err
	}
	if err := p.checkReplacement(ctx); err != nil {
		return err
	}
	if err := p.checkNotWithdrawn(ctx, sameFiles); err != nil {
		return err
	}

	// Store them, unless the skill has them already. What the same source had waiting leaves
	// the review queue. Superseded files are stored afresh, so that approval makes them the default.
	if err := p.SupersedeImported(ctx, p.waiting, p.req.ImportSource, p.prepared.revision.Digest); err != nil {
		return err
	}
	isNew := p.Skill == nil
	if err := p.findOrCreateSkill(ctx); err != nil {
		return err
	}
	if err := p.storeRevision(ctx, slices.DeleteFunc(sameFiles, skilltx.IsSuperseded)); err != nil {
		return err
	}
	if p.tracksSource() {
		p.Name.ImportDigest = p.Revision.Digest
		p.recordImportSource()
		if err := p.refreshReused(ctx); err != nil {
			return err
		}
	}

	// Serve them, or leave them for a reviewer.
	if p.needsReview || p.Revision.Status != skill.Available {
		return p.finishUnreleased(ctx, isNew)
	}
	return p.finishReleased(ctx)
}

// plan returns a hash of the files and of what the publish has done with them. A dry run
// returns it, so that the real publish can be refused if it would do anything else.
func (p *publication) plan() string {
	rev := cmp.Or(p.Revision, &skill.Revision{})
	return skill.HashBytes(fmt.Append(nil, []any{
		p.NS.UID, p.Name.Name, p.prepared.revision.Digest, rev.Number, rev.Status, len(rev.Findings), p.defaultBefore,
	}))
}

// report describes a finished publish, and adds the advice that needs no transaction.
func (sv *Service) report(ctx context.Context, p *publication, outcome skilltx.Outcome) (result Result, err error) {
	pkg := p.prepared.pkg
	if p.created {
		advice := sv.catalog.NearDuplicates(ctx, p.Viewer, p.NS, pkg)
		if !p.hadReleased {
			advice = append(sv.catalog.HidesIncluded(ctx, p.Viewer, p.NS, pkg.Name), advice...)
		}
		// The advice goes first, so that a door that shortens the list keeps it.
		outcome.Warnings = slices.Concat(advice, outcome.Warnings)
		if op := outcome.Operation; op != nil {
			op.Warnings = slices.Concat(advice, op.Warnings)
		}
	}
	result = Result{
		Outcome: skilltx.HideOthersProposal(p.Viewer, outcome),
		Created: p.created, Released: p.released, Restored: p.restored, Renamed: p.renamed, Waits: p.restore.Waits(), Plan: p.plan(),
		DefaultBefore: p.defaultBefore,
	}
	if p.req.Compare && p.defaultBefore != 0 {
		before := skill.Ref{Name: p.Name.Name, Number: p.defaultBefore}
		result.Diff, err = sv.catalog.DiffUpload(ctx, p.Viewer, p.NS.Name, before, p.prepared.content.Manifest, p.prepared.blobs)
	}
	return result, err
}
