package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// publication is a publish inside its transaction.
type publication struct {
	PublishRequest
	*change
	prepared *prepared
	// waiting are the skill's pending revisions, as the publish found them.
	waiting []*skill.Revision
	// reviewed is true if the publish needs another principal's approval.
	reviewed bool
	// hadReleased is true if the namespace already had such a skill for its readers.
	hadReleased       bool
	created, restored bool
	defaultBefore     int
	// request is the restore that the import's source has asked for, now or earlier.
	request *skill.Request
	// repacked, if set, holds the publish: see [publication.repackedFinding].
	repacked *skill.Finding
}

// plan sums up an applied publish.
func (p *publication) plan() string {
	rev := cmp.Or(p.Revision, &skill.Revision{})
	return skill.HashBytes(fmt.Append(nil, []any{p.ns.UID, p.name.Name, p.prepared.revision.Digest, rev.Number, rev.Status, len(rev.Findings), p.defaultBefore}))
}

// incoming returns the revision that the publish would store.
func (p *publication) incoming() *skill.Revision {
	rev := p.prepared.revision
	rev.Author, rev.Origin, rev.ImportSource = p.Principal, p.Origin, p.ImportSource
	if p.Owner != nil {
		rev.Source = p.Owner.Name
	}
	return &rev
}

func (p *publication) apply(ctx context.Context) (err error) {
	p.hadReleased = p.Skill != nil && !p.Skill.Proposed()
	if p.Skill != nil {
		p.defaultBefore = p.Skill.DefaultNumber
		if p.waiting, err = p.q.PendingOf(ctx, p.Skill.ID); err != nil {
			return err
		}
	}
	if err := p.claimName(ctx); err != nil {
		return err
	}
	earlier, err := p.q.RevisionsWithDigest(ctx, p.ns.ID, p.name.Name, p.prepared.revision.Digest)
	if err != nil {
		return err
	}
	if err := p.reviseRequest(ctx); err != nil {
		return err
	}
	if p.importedBefore(earlier) {
		return p.repeatImport(ctx, earlier)
	}
	if err := p.admitFiles(p.prepared.revision.Digest); err != nil {
		return err
	}
	if p.repacked, err = p.repackedFinding(ctx); err != nil {
		return err
	}
	if err := cmp.Or(p.checkReplacement(ctx), p.supersedeImported(ctx, p.waiting, p.ImportSource, p.prepared.revision.Digest)); err != nil {
		return err
	}
	if slices.ContainsFunc(earlier, func(rev *skill.Revision) bool { return rev.PurgedAt != nil }) {
		return fault.Errorf(fault.ErrPrecondition, "an admin purged these very files from %q, so they cannot be published again", p.name.Name).
			Because("PURGED")
	}
	// Files that were superseded are proposed afresh, so that approval makes them the default.
	earlier = slices.DeleteFunc(earlier, isSuperseded)
	// Sending a name's own quarantined files again changes nothing, and only warns.
	if len(earlier) == 0 || earlier[0].Status != skill.Quarantined {
		if err := p.refuseWithdrawn(ctx, &p.prepared.revision, p.prepared.content.Manifest.Files); err != nil {
			return err
		}
	}
	isNew := p.Skill == nil
	if err := p.findSkill(ctx); err != nil {
		return err
	}
	if i := slices.IndexFunc(earlier, func(rev *skill.Revision) bool { return rev.SkillID == p.Skill.ID }); i >= 0 {
		err = p.reuse(ctx, earlier[i])
	} else {
		err = p.insert(ctx, earlier)
	}
	if err != nil {
		return err
	}
	if p.tracksSource() {
		p.name.ImportDigest = p.Revision.Digest
		p.recordImportSource()
	}
	if p.reviewed || p.Revision.Status != skill.Available {
		return p.finishUnreleased(ctx, isNew)
	}
	return p.finishReleased(ctx)
}

func (p *publication) findSkill(ctx context.Context) (err error) {
	switch {
	case p.Existence == MustExist && (p.Skill == nil || !p.SeesSkill(p.Skill)):
		return errNoSkill(p.ns.Name, p.name.Name)
	case p.Skill == nil:
		p.Skill, err = p.q.InsertSkill(ctx, p.ns.ID, p.name.Name)
		return err
	case p.Existence == MustBeNew && p.SeesSkill(p.Skill):
		return errSkillExists(p.ns.Name, p.name.Name)
	}
	return p.checkChangeable()
}

// reuse handles a publish of files that a revision of this skill already has.
func (p *publication) reuse(ctx context.Context, rev *skill.Revision) error {
	p.Revision = rev
	// A stored revision takes no new finding, so a return to it waits for review instead.
	p.reviewed = p.reviewed || p.repacked != nil && rev.Number != p.Skill.DefaultNumber
	// A proposer may send its own proposal again, and change nothing else.
	mayChange := p.SeesRevision(p.Skill, rev) && (p.Has(p.ns.ID, skill.Publisher) || rev.Status == skill.Pending)
	// Undeleting a released revision serves it again, which a publish that needs
	// review must not do. A maintainer could undelete it anyway.
	skipsReview := p.reviewed && rev.Status.Released() && (p.Propose || !p.Has(p.ns.ID, skill.Maintainer))
	if rev.DeletedAt != nil && (!mayChange || skipsReview) {
		return fault.Errorf(fault.ErrPrecondition, "these files are revision %d of %q, which was deleted; a maintainer can restore it",
			rev.Number, p.name.Name).Because("NOT_AVAILABLE")
	}
	if !mayChange {
		if p.Alias != "" {
			p.warn("settings-not-applied", fmt.Sprintf("these files are revision %d, which was not given the ID %q", rev.Number, p.Alias))
		}
		return nil
	}
	if err := p.checkAliasFree(ctx); err != nil {
		return err
	}
	before := len(p.events)
	if rev.DeletedAt != nil {
		if err := p.undeleteInMemory(ctx, rev); err != nil {
			return err
		}
	}
	if p.Alias != "" && !slices.Contains(rev.Aliases, p.Alias) {
		rev.Aliases = append(rev.Aliases, p.Alias)
		p.record("revision.alias", rev.Number, "alias", p.Alias)
	}
	if len(p.events) == before {
		return nil
	}
	return cmp.Or(fault.CheckCount("IDs for one revision", len(rev.Aliases), maxTags), p.q.SaveRevision(ctx, rev))
}

func (p *publication) checkAliasFree(ctx context.Context) error {
	if p.Alias == "" {
		return nil
	}
	taken, err := p.aliasTaken(ctx, p.Alias)
	if taken {
		return fault.Errorf(fault.ErrExists, "skill %q already has a revision %q", p.name.Name, p.Alias)
	}
	return err
}

// insert stores a new revision. earlier are those of deleted namesakes with the
// same files.
func (p *publication) insert(ctx context.Context, earlier []*skill.Revision) (err error) {
	if err := p.checkAliasFree(ctx); err != nil {
		return err
	}
	p.name.LastNumber++
	rev := *p.incoming()
	rev.SkillID, rev.Number = p.Skill.ID, p.name.LastNumber
	for _, f := range []*skill.Finding{scan.LicenseFinding(rev.Capabilities.License, p.ns.AllowedLicenses), p.repacked} {
		if f != nil {
			rev.Findings = append(slices.Clip(rev.Findings), *f)
		}
	}
	rev.NeedsApproval, rev.Staged, rev.Status = p.reviewed, p.Staged, skill.Available
	if p.Alias != "" {
		rev.Aliases = []string{p.Alias}
	}
	verdict, err := p.earlierVerdict(ctx, earlier)
	if err != nil {
		return err
	}
	holds := holdingRules(p.ns, rev.Findings)
	switch {
	case verdict.Status != "":
		rev.Status, rev.StatusReason = verdict.Status, verdict.Reason
		if p.reviewed && rev.Status.Released() {
			return fault.Errorf(fault.ErrPrecondition, "these files were %s before, under this name or another, so they cannot be proposed",
				rev.Status).Because("NOT_AVAILABLE")
		}
	case len(holds) > 0:
		rev.Status, rev.StatusReason = skill.Pending, heldReason(holds)
	case p.reviewed:
		rev.Status = skill.Pending
	}
	if rev.Status == skill.Pending {
		if err := p.checkRoomInQueue(ctx, &rev); err != nil {
			return err
		}
		if len(p.Edit.Labels) > 0 {
			rev.Labels = p.Edit.Labels
		}
	}
	p.created, p.Revision = true, &rev
	if !p.ValidateOnly {
		if p.Revision, err = p.q.InsertRevision(ctx, &rev, p.prepared.content, p.prepared.searched, p.prepared.blobs); err != nil {
			return err
		}
	}
	action := "skill.publish"
	if !rev.Status.Released() {
		action = "skill.propose"
	}
	p.record(action, rev.Number, "digest", rev.Digest, "status", string(rev.Status))
	return nil
}

// finishReleased makes an available revision the default, and applies the tags
// and settings that came with the publish.
func (p *publication) finishReleased(ctx context.Context) error {
	p.endProposal(p.Principal)
	if !p.Staged && p.Skill.DefaultNumber != p.Revision.Number {
		move := p.moveDefault
		if p.restored = !p.created; p.restored {
			move = p.rollBackTo
		}
		if err := move(ctx, p.Revision.Number); err != nil {
			return err
		}
		p.Skill.Default = p.Revision
		if err := p.supersedeOvertaken(ctx, p.waiting); err != nil {
			return err
		}
	}
	for _, tag := range p.Tags {
		if err := p.tag(tag, p.Revision); err != nil {
			return err
		}
	}
	if err := p.edit(ctx, p.Edit); err != nil {
		return err
	}
	if !p.Staged && !p.Skill.TargetState.Served() {
		p.warn(skill.CodeNotServed, fmt.Sprintf("the skill's state is %s, so agents cannot find or load it", p.Skill.TargetState))
	}
	return nil
}

// finishUnreleased ends a publish that must not change what readers get: it
// waits for review, or its files are those of a revision that is not available.
func (p *publication) finishUnreleased(ctx context.Context, isNew bool) error {
	rev := p.Revision
	if !rev.Status.Released() && (isNew || p.Skill.Proposed()) && p.created && !slices.Contains(p.Skill.Proposers, p.Principal) {
		p.Skill.Proposers = append(p.Skill.Proposers, p.Principal)
	}
	unapplied := p.Edit
	if isNew {
		// Changing the state needs no review, because it puts no new text in front of agents.
		if err := p.edit(ctx, SkillEdit{State: p.Edit.State}); err != nil {
			return err
		}
		unapplied.State = nil
	}
	switch {
	case rev.Status == skill.Pending:
		p.warn("pending-review", fmt.Sprintf("revision %d waits for a maintainer's review", rev.Number))
	case rev.Status != skill.Available:
		p.warn(skill.CodeNotServed, fmt.Sprintf("these files are revision %d, which is %s and stays so", rev.Number, rev.Status))
	case p.tracksSource() && (p.Skill.DefaultNumber != rev.Number || p.removed()):
		if err := p.askToRestore(ctx, rev); err != nil {
			return err
		}
	case p.Skill.DefaultNumber != rev.Number:
		p.warn(skill.CodeNotDefault, fmt.Sprintf("these files are revision %d; a publisher can make it the default by rolling back", rev.Number))
	}
	if len(unapplied.Labels) == 0 || rev.Status == skill.Pending && maps.Equal(rev.Labels, unapplied.Labels) {
		unapplied.Labels = nil
	}
	if len(p.Tags) > 0 || !reflect.ValueOf(unapplied).IsZero() {
		p.warn("settings-not-applied", "the labels, tags and other settings sent with this revision were not applied; set them once it is available")
	}
	return nil
}
