package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// incoming returns the revision that the publish would store.
func (p *publication) incoming() *skill.Revision {
	rev := p.prepared.revision
	rev.Author, rev.Origin, rev.ImportSource = p.Principal, p.req.Origin, p.req.ImportSource
	if p.req.Owner != nil {
		rev.Source, rev.ChosenBy = p.req.Owner.Name, p.req.Owner.ChosenBy
	}
	return &rev
}

// checkNotWithdrawn refuses files that were purged or quarantined. sameFiles are the
// revisions of this name that have them.
func (p *publication) checkNotWithdrawn(ctx context.Context, sameFiles []*skill.Revision) error {
	if slices.ContainsFunc(sameFiles, func(rev *skill.Revision) bool { return rev.PurgedAt != nil }) {
		return fault.Errorf(fault.ErrPrecondition, "an admin purged these very files from %q, so they cannot be published again",
			p.Name.Name).Because("PURGED")
	}
	// Sending a name's own quarantined files again changes nothing, and only warns.
	latest := slices.IndexFunc(sameFiles, func(rev *skill.Revision) bool { return !skilltx.IsSuperseded(rev) })
	if latest >= 0 && sameFiles[latest].Status == skill.Quarantined {
		return nil
	}
	return p.RefuseWithdrawn(ctx, &p.prepared.revision, p.prepared.content.Manifest.Files)
}

// findOrCreateSkill makes the skill if the name has none, unless the request demands otherwise.
func (p *publication) findOrCreateSkill(ctx context.Context) (err error) {
	switch {
	case p.req.Existence == MustExist && (p.Skill == nil || !p.SeesSkill(p.Skill)):
		return skill.ErrNoSkill(p.NS.Name, p.Name.Name)
	case p.Skill == nil:
		p.Skill, err = p.Store.InsertSkill(ctx, p.NS.ID, p.Name.Name)
		return err
	case p.req.Existence == MustBeNew && p.SeesSkill(p.Skill):
		return skill.ErrSkillExists(p.NS.Name, p.Name.Name)
	}
	return p.CheckChangeable()
}

// storeRevision sets p.Revision to the skill's revision with the same files, or else to a new one.
func (p *publication) storeRevision(ctx context.Context, sameFiles []*skill.Revision) error {
	if i := slices.IndexFunc(sameFiles, func(rev *skill.Revision) bool { return rev.SkillID == p.Skill.ID }); i >= 0 {
		return p.reuse(ctx, sameFiles[i])
	}
	return p.insert(ctx, sameFiles)
}

// reuse handles a publish of files that a revision of this skill already has.
func (p *publication) reuse(ctx context.Context, rev *skill.Revision) error {
	p.Revision = rev
	// A released revision cannot be held, so a return to it waits for review instead.
	held := p.repacked != nil || rev.Status.Released() && len(scan.Unmet(p.NS, rev)) > 0
	p.needsReview = p.needsReview || held && rev.Number != p.Skill.DefaultNumber
	// A proposer may send its own proposal again, and change nothing else.
	mayChange := p.SeesRevision(p.Skill, rev) && (p.Has(p.NS.ID, skill.Publisher) || rev.Status == skill.Pending)
	// Undeleting a released revision serves it again, which a publish that needs
	// review must not do. A maintainer could undelete it anyway.
	skipsReview := p.needsReview && rev.Status.Released() && (p.req.Propose || !p.Has(p.NS.ID, skill.Maintainer))
	if rev.DeletedAt != nil && (!mayChange || skipsReview) {
		return fault.Errorf(fault.ErrPrecondition, "these files are revision %d of %q, which was deleted; a maintainer can restore it",
			rev.Number, p.Name.Name).Because("NOT_AVAILABLE")
	}
	if !mayChange {
		if p.req.Alias != "" {
			p.Warn("settings-not-applied", fmt.Sprintf("these files are revision %d, which was not given the ID %q",
				rev.Number, p.req.Alias))
		}
		return nil
	}
	if err := p.checkAliasFree(ctx); err != nil {
		return err
	}
	if !p.needsReview && !p.req.Staged && (rev.Status == skill.Available || rev.Status == skill.Pending) {
		if err := p.SupersedeReverted(ctx, p.waiting, rev.Number); err != nil {
			return err
		}
	}
	changed := rev.DeletedAt != nil
	if rev.DeletedAt != nil {
		if err := p.UndeleteInMemory(ctx, rev); err != nil {
			return err
		}
	}
	if p.req.Alias != "" && !slices.Contains(rev.Aliases, p.req.Alias) {
		rev.Aliases, changed = append(rev.Aliases, p.req.Alias), true
		p.Record("revision.alias", rev.Number, "alias", p.req.Alias)
	}
	if !changed {
		return nil
	}
	if err := fault.CheckCount("IDs for one revision", len(rev.Aliases), skill.MaxTags); err != nil {
		return err
	}
	return p.Store.SaveRevision(ctx, rev)
}

func (p *publication) checkAliasFree(ctx context.Context) error {
	if p.req.Alias == "" {
		return nil
	}
	taken, err := p.AliasTaken(ctx, p.req.Alias)
	if taken {
		return fault.Errorf(fault.ErrExists, "skill %q already has a revision %q", p.Name.Name, p.req.Alias)
	}
	return err
}

// insert stores a new revision. earlier are the revisions with the same files in deleted
// skills of the same name.
func (p *publication) insert(ctx context.Context, earlier []*skill.Revision) (err error) {
	if err := p.checkAliasFree(ctx); err != nil {
		return err
	}
	p.Name.LastNumber++
	rev := *p.incoming()
	rev.SkillID, rev.Number, rev.RenamesTo = p.Skill.ID, p.Name.LastNumber, p.renamesTo()
	if err := p.takeCheckReports(ctx, &rev); err != nil {
		return err
	}
	rev.Findings = scan.FindingsToday(p.NS, &rev)
	if p.repacked != nil {
		rev.AddFinding(*p.repacked)
	}
	rev.NeedsApproval, rev.Staged, rev.Status = p.needsReview, p.req.Staged, skill.Available
	if p.req.Alias != "" {
		rev.Aliases = []string{p.req.Alias}
	}
	verdict, err := p.earlierVerdict(ctx, earlier)
	if err != nil {
		return err
	}
	holds := scan.HeldBy(p.NS, &rev)
	switch {
	case verdict.Status != "":
		rev.Status, rev.StatusReason = verdict.Status, verdict.Reason
		if p.needsReview && rev.Status.Released() {
			return fault.Errorf(fault.ErrPrecondition, "these files were %s before, under this name or another, so they cannot be proposed",
				rev.Status).Because("NOT_AVAILABLE")
		}
		// A yanked revision is served by its pin, and could be restored.
		if unmet := scan.Unmet(p.NS, &rev); len(unmet) > 0 && rev.Status.Released() {
			return fault.Errorf(fault.ErrPrecondition, "these files were %s before, under this name or another, so they cannot wait for %s",
				rev.Status, strings.Join(unmet, ", ")).Because("NOT_AVAILABLE")
		}
	case len(holds) > 0:
		rev.Status, rev.StatusReason = skill.Pending, scan.HeldReason(holds)
	case p.needsReview:
		rev.Status = skill.Pending
	}
	if rev.Status == skill.Pending {
		if err := p.checkRoomInQueue(ctx, &rev); err != nil {
			return err
		}
		if len(p.req.Edit.Labels) > 0 {
			rev.Labels = p.req.Edit.Labels
		}
	}
	p.created, p.Revision = true, &rev
	if !p.req.ValidateOnly {
		if p.Revision, err = p.Store.InsertRevision(ctx, &rev, p.prepared.content, p.prepared.searched, p.prepared.blobs); err != nil {
			return err
		}
	}
	action := "skill.publish"
	if !rev.Status.Released() {
		action = "skill.propose"
	}
	p.Record(action, rev.Number, "digest", rev.Digest, "status", string(rev.Status))
	return nil
}

// takeCheckReports gives a new revision the verdicts that its files have had, so that they are
// not checked twice. A pass that its own author reported does not count.
func (p *publication) takeCheckReports(ctx context.Context, rev *skill.Revision) error {
	reports, err := p.Store.CheckReports(ctx, p.NS.ID, rev.Digest)
	for _, report := range reports {
		if v := report.Verdict; !v.Passed || !skill.IsOwnWork(p.NS, rev, v.Reporter) {
			rev.TakeReport(report)
		}
	}
	return err
}

// earlierVerdict returns the status that a new revision takes over from others with the
// same files, or the zero value. So neither deleting a skill nor renaming it lifts a yank,
// a quarantine or a rejection. namesakes are the revisions of deleted skills of its name.
func (p *publication) earlierVerdict(ctx context.Context, namesakes []*skill.Revision) (store.Unrecalled, error) {
	if len(namesakes) > 0 && namesakes[0].Status != skill.Available && namesakes[0].Status != skill.Pending {
		return store.Unrecalled{Status: namesakes[0].Status, Reason: namesakes[0].StatusReason}, nil
	}
	verdict, err := p.Store.Verdict(ctx, p.NS.ID, p.prepared.revision.Digest)
	if errors.Is(err, store.ErrNoRow) {
		return verdict, nil
	}
	return verdict, err
}

// How many revisions one principal may have waiting in a namespace. A publisher may import
// a large repository at once. A git source is bounded by its own limit on skills instead.
const maxWaitingOfProposer, maxWaitingOfPublisher = 200, 2000

// checkRoomInQueue refuses a new pending revision whose author has too many already.
func (p *publication) checkRoomInQueue(ctx context.Context, rev *skill.Revision) error {
	if p.req.Owner != nil {
		return nil
	}
	limit := maxWaitingOfProposer
	if p.Has(p.NS.ID, skill.Publisher) {
		limit = maxWaitingOfPublisher
	}
	return p.CheckNowAndAtCommit(func() error {
		waiting, err := p.Store.CountOtherPending(ctx, p.NS.ID, rev)
		if err != nil || waiting < limit {
			return err
		}
		return fault.Errorf(fault.ErrPrecondition,
			"principal %q already has %d revisions waiting for review in namespace %q, and may have %d; "+
				"a maintainer must decide some first", p.Principal, waiting, p.NS.Name, limit).Because("TOO_MANY_WAITING")
	})
}
