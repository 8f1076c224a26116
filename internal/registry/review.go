package registry

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// holdingRules returns the rules of the findings that hold a revision.
func holdingRules(ns *skill.Namespace, findings []skill.Finding) (rules []string) {
	for _, f := range findings {
		holds := f.Rule == skill.LicenseRule || slices.Contains(ns.HoldRules, f.Rule)
		if f.Waiver == nil && holds && !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

// heldBy is holdingRules for a stored revision, which may be older than its
// namespace's list of licences.
func heldBy(ns *skill.Namespace, rev *skill.Revision) []string {
	findings := rev.Findings
	if rev.Capabilities != nil && !slices.ContainsFunc(findings, func(f skill.Finding) bool { return f.Rule == skill.LicenseRule }) {
		if f := scan.LicenseFinding(rev.Capabilities.License, ns.AllowedLicenses); f != nil {
			findings = append(slices.Clip(findings), *f)
		}
	}
	return holdingRules(ns, findings)
}

func checkComment(approve bool, comment string) error {
	if approve {
		return skill.CheckText("comment", comment, skill.MaxLongText)
	}
	return skill.CheckRequired("comment", comment, skill.MaxLongText)
}

// Review approves or rejects the target's pending revision. One that has been
// superseded can still be decided by itself.
func (r *Registry) Review(ctx context.Context, c access.Caller, t Target, approve bool, comment string) (Outcome, error) {
	return r.review(ctx, c, t, approve, comment, func(*change, *skill.Revision) error { return nil })
}

// review takes a further check of the revision.
func (r *Registry) review(ctx context.Context, c access.Caller, t Target, approve bool, comment string, check func(*change, *skill.Revision) error) (Outcome, error) {
	return r.write(ctx, c, t, skill.Maintainer, func(ch *change) error {
		if err := checkComment(approve, comment); err != nil {
			return err
		}
		rev, err := ch.revision(ctx, t.Ref)
		switch {
		case err != nil:
			return err
		case rev.PurgedAt != nil:
			return errPurged(ch.Skill, rev)
		case rev.Status != skill.Pending && rev.Status != skill.Superseded:
			return skill.Errorf(skill.ErrPrecondition, "revision %d of %q is %s, not pending", rev.Number, ch.Skill.Name, rev.Status)
		case !rev.ReviewableBy(ch.Principal):
			return skill.Errorf(skill.ErrDenied, "principal %q wrote revision %d, so another must review it; "+
				"a token belongs to its creator's principal unless an admin names another", ch.Principal, rev.Number).Because("SELF_REVIEW")
		}
		if err := check(ch, rev); err != nil {
			return err
		}
		ch.Revision, rev.Reviewer, rev.StatusReason = rev, ch.Principal, comment
		if !approve {
			rev.Status = skill.Rejected
			ch.record("revision.reject", rev.Number, "comment", comment)
			return ch.q.SaveRevision(ctx, rev)
		}
		ch.record("revision.approve", rev.Number, "comment", comment)
		return ch.releasePending(ctx, rev)
	})
}

// endProposal makes a skill that was only proposed visible to readers. The state
// that its first proposer chose is kept only if the released work is theirs.
func (ch *change) endProposal(author string) {
	if s := ch.Skill; s.Proposed() {
		if s.Proposers[0] != author {
			s.TargetState = skill.Active
		}
		s.Proposers = nil
	}
}

// releasePending makes a pending revision available, and sets the labels that came
// with it. It becomes the default unless a later one has overtaken it while it waited.
func (ch *change) releasePending(ctx context.Context, rev *skill.Revision) error {
	if err := cmp.Or(ch.checkChangeable(), ch.admitFiles(rev.Digest)); err != nil {
		return err
	}
	rev.Status = skill.Available
	ch.endProposal(rev.Author)
	if err := cmp.Or(ch.edit(ctx, SkillEdit{Labels: rev.Labels}), ch.q.SaveRevision(ctx, rev)); err != nil {
		return err
	}
	if rev.Staged || rev.Number < ch.Skill.DefaultNumber {
		return nil
	}
	ch.Skill.DefaultNumber = rev.Number
	waiting, err := ch.q.PendingOf(ctx, ch.Skill.ID)
	if err != nil {
		return err
	}
	return ch.supersedeOvertaken(ctx, waiting)
}

// Waive accepts a finding of the target's revision, counted from 1. A revision
// that only findings held is released with the last of them.
func (r *Registry) Waive(ctx context.Context, c access.Caller, t Target, finding int, reason string) (Outcome, error) {
	return r.write(ctx, c, t, skill.Maintainer, func(ch *change) error {
		if err := skill.CheckRequired("reason", reason, skill.MaxLongText); err != nil {
			return err
		}
		rev, err := ch.revision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if finding < 1 || finding > len(rev.Findings) {
			return skill.Errorf(skill.ErrNotFound, "revision %d of %q has no finding %d", rev.Number, ch.Skill.Name, finding)
		}
		ch.Revision = rev
		f := &rev.Findings[finding-1]
		if f.Waiver != nil {
			return nil
		}
		f.Waiver = &skill.Waiver{Principal: ch.Principal, Reason: reason, Time: time.Now().UTC()}
		ch.record("finding.waive", rev.Number, "finding", strconv.Itoa(finding), "rule", f.Rule, "reason", reason)
		if rev.Status != skill.Pending || len(holdingRules(ch.ns, rev.Findings)) > 0 {
			return ch.q.SaveRevision(ctx, rev)
		}
		rev.StatusReason = ""
		if rev.NeedsApproval || ch.ns.RequireReview {
			return ch.q.SaveRevision(ctx, rev)
		}
		ch.record("revision.release", rev.Number)
		return ch.releasePending(ctx, rev)
	})
}
