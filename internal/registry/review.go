package registry

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// holdingRules returns the rules of the findings that hold a revision.
func holdingRules(ns *skill.Namespace, findings []skill.Finding) (rules []string) {
	for _, f := range findings {
		holds := f.Rule == skill.LicenseRule || f.Rule == skill.RepackedRule || slices.Contains(ns.HoldRules, f.Rule)
		if f.Waiver == nil && holds && !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

// findingsToday returns a stored revision's findings, with a new one if its namespace has
// since disallowed its licence. Findings are known by their place, so none is removed.
func findingsToday(ns *skill.Namespace, rev *skill.Revision) []skill.Finding {
	if rev.Capabilities == nil || slices.ContainsFunc(rev.Findings, func(f skill.Finding) bool { return f.Rule == skill.LicenseRule }) {
		return rev.Findings
	}
	if f := scan.LicenseFinding(rev.Capabilities.License, ns.AllowedLicenses); f != nil {
		return append(slices.Clip(rev.Findings), *f)
	}
	return rev.Findings
}

// heldBy returns the rules that hold a stored revision under its namespace's present
// settings. A removal serves nothing new, so nothing holds it.
func heldBy(ns *skill.Namespace, rev *skill.Revision) []string {
	if rev.ReviewKind() == string(skill.Removal) {
		return nil
	}
	return holdingRules(ns, findingsToday(ns, rev))
}

func heldReason(rules []string) string { return "held by findings: " + strings.Join(rules, ", ") }

func checkComment(approve bool, comment string) error {
	if approve {
		return fault.CheckText("comment", comment, fault.MaxLongText)
	}
	return fault.CheckRequired("comment", comment, fault.MaxLongText)
}

// Review approves or rejects the target's pending revision, or the request that waits
// under it. A revision that has been superseded can still be decided by itself.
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
		if err != nil {
			return err
		}
		if err := attachRequest(ctx, ch.q, ch.Viewer, ch.Skill, rev); err != nil {
			return err
		}
		switch {
		case rev.PurgedAt != nil:
			return errPurged(ch.Skill, rev)
		case !rev.Waits() && rev.Status != skill.Superseded:
			return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is %s, not pending", rev.Number, ch.Skill.Name, rev.Status)
		case !rev.ReviewableBy(ch.Principal):
			return fault.Errorf(fault.ErrDenied, "principal %q wrote revision %d, or asked for its change, so another must review it; "+
				"a token belongs to its creator's principal unless an admin names another", ch.Principal, rev.Number).Because("SELF_REVIEW")
		}
		if err := check(ch, rev); err != nil {
			return err
		}
		if rev.Request != nil {
			return ch.decideRequest(ctx, rev, approve, comment)
		}
		ch.Revision, rev.Reviewer, rev.StatusReason = rev, ch.Principal, comment
		if !approve {
			rev.Status = skill.Rejected
			ch.record("revision.reject", rev.Number, "comment", comment)
			return ch.q.SaveRevision(ctx, rev)
		}
		rev.Findings = findingsToday(ch.ns, rev)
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
	if err := ch.refuseWithdrawn(ctx, rev, nil); err != nil {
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
	if err := ch.moveDefault(ctx, rev.Number); err != nil {
		return err
	}
	// A prune supersedes what its source had waiting, so this source has the skill again.
	if rev.ImportSource == ch.name.ImportSource && rev.Digest == ch.name.ImportDigest {
		ch.undoRemoval()
	}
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
		if err := fault.CheckRequired("reason", reason, fault.MaxLongText); err != nil {
			return err
		}
		rev, err := ch.revision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if rev.Status == skill.Pending {
			rev.Findings = findingsToday(ch.ns, rev)
		}
		if finding < 1 || finding > len(rev.Findings) {
			return fault.Errorf(fault.ErrNotFound, "revision %d of %q has no finding %d", rev.Number, ch.Skill.Name, finding)
		}
		ch.Revision = rev
		f := &rev.Findings[finding-1]
		if f.Waiver != nil {
			return nil
		}
		f.Waiver = &skill.Waiver{Principal: ch.Principal, Reason: reason, Time: time.Now().UTC()}
		ch.record("finding.waive", rev.Number, "finding", strconv.Itoa(finding), "rule", f.Rule, "reason", reason)
		if rev.Status != skill.Pending {
			return ch.q.SaveRevision(ctx, rev)
		}
		if holds := heldBy(ch.ns, rev); len(holds) > 0 {
			rev.StatusReason = heldReason(holds)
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
