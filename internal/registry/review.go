package registry

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/page"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// holdingRules returns the rules of the findings that hold a revision.
func holdingRules(ns *skill.Namespace, findings []skill.Finding) (rules []string) {
	for _, f := range findings {
		if f.Waiver == nil && slices.Contains(ns.HoldRules, f.Rule) && !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

// ListReviews lists, oldest first, the pending revisions that the caller wrote
// or may review.
func (r *Registry) ListReviews(ctx context.Context, c access.Caller, namespace string, pageReq page.Request) (page.Listing[SkillRevision], error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return page.Listing[SkillRevision]{}, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Proposer)
	if err != nil {
		return page.Listing[SkillRevision]{}, err
	}
	return readPage(ctx, r, v, page.List[SkillRevision]{
		Identity: []any{"reviews", namespace},
		Fetch: func(after page.Cursor, limit int) (items []SkillRevision, err error) {
			var pending []store.Match
			pending, err = r.store.PendingRevisions(ctx, ids, after.ID, limit)
			for _, m := range pending {
				items = append(items, SkillRevision{v.WithNamespace(m.Skill), m.Revision})
			}
			return items, err
		},
		Key:  func(item SkillRevision) page.Cursor { return page.Cursor{ID: item.Revision.ID} },
		Keep: func(item SkillRevision) bool { return v.SeesRevision(item.Skill, item.Revision) },
		Size: func(item SkillRevision) int { return item.Skill.RowBytes },
	}, pageReq)
}

// Review approves or rejects the target's pending revision.
func (r *Registry) Review(ctx context.Context, c access.Caller, t Target, approve bool, comment string) (Outcome, error) {
	return r.write(ctx, c, t, skill.Maintainer, func(ch *change) error {
		check := skill.CheckRequired
		if approve {
			check = skill.CheckText
		}
		if err := check("comment", comment, skill.MaxLongText); err != nil {
			return err
		}
		rev, err := ch.revision(ctx, t.Ref)
		switch {
		case err != nil:
			return err
		case rev.PurgedAt != nil:
			return errPurged(ch.Skill, rev)
		case rev.Status != skill.Pending:
			return skill.Errorf(skill.ErrPrecondition, "revision %d of %q is %s, not pending", rev.Number, ch.Skill.Name, rev.Status)
		case !rev.ReviewableBy(ch.Principal):
			return skill.Errorf(skill.ErrDenied, "principal %q wrote revision %d, so another must review it; "+
				"a token belongs to its creator's principal unless an admin names another", ch.Principal, rev.Number).Because("SELF_REVIEW")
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

// releasePending makes a pending revision available, and the default unless a later one
// has overtaken it while it waited.
func (ch *change) releasePending(ctx context.Context, rev *skill.Revision) error {
	if err := ch.checkChangeable(); err != nil {
		return err
	}
	rev.Status = skill.Available
	ch.endProposal(rev.Author)
	if !rev.Staged && rev.Number > ch.Skill.DefaultNumber {
		ch.Skill.DefaultNumber = rev.Number
	}
	return ch.q.SaveRevision(ctx, rev)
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
