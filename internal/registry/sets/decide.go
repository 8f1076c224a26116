package sets

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Decision is a verdict on the proposal that its reviewer was shown.
type Decision struct {
	// Proposal is that one's ID.
	Proposal string
	Approve  bool
	Comment  string
}

// check refuses a decision that is not on what waits, or that is not the viewer's to make.
func (dc Decision) check(v *access.Viewer, set *skill.Set, waiting *store.Proposal) error {
	switch {
	case waiting == nil:
		return fault.Errorf(fault.ErrPrecondition, "no change to set %q waits; it may have been decided, or overtaken by a rollback",
			set.Name).Because("NO_PROPOSAL")
	case !dc.Approve && waiting.Author != v.Principal && !v.Has(set.NamespaceID, skill.Maintainer):
		return fault.Errorf(fault.ErrDenied, "only its author or a maintainer may reject a change to a set")
	case dc.Proposal == "":
		return fault.Errorf(fault.ErrInvalid, "a decision must name the proposal that it is on")
	case waiting.ID != dc.Proposal:
		return fault.Errorf(fault.ErrPrecondition, "proposal %.40q is not the change that now waits for set %q, so nothing was decided; "+
			"look at the one that does", dc.Proposal, set.Name).Because("PROPOSAL_REPLACED")
	case dc.Approve && waiting.Author == v.Principal:
		return fault.Errorf(fault.ErrDenied, "principal %q proposed this change, so someone else must approve it; "+
			"a token that you make also acts as you, unless an admin gives it another principal", v.Principal).Because("SELF_REVIEW")
	}
	return nil
}

// decided checks a decision under the lock, records it, and returns its proposal, which the caller removes.
func (x *tx) decided(ctx context.Context, dc Decision) (*store.Proposal, error) {
	waiting, err := x.q.Proposal(ctx, x.set.ID)
	if err != nil {
		return nil, err
	}
	if err := dc.check(x.Viewer, x.set, waiting); err != nil {
		return nil, err
	}
	action := "set.reject"
	if dc.Approve {
		action = "set.approve"
	}
	x.record(action, "proposal", waiting.ID, "author", waiting.Author, "comment", dc.Comment)
	return waiting, nil
}

// Decide approves or rejects the change that waits for a set. Approving needs a maintainer who
// is not its author. Its author may reject it, which withdraws it.
func (sv *Service) Decide(ctx context.Context, c access.Caller, namespace, name string, dc Decision) (Outcome, error) {
	t, role := Target{Namespace: namespace, Name: name}, skill.Publisher
	if dc.Approve {
		role = skill.Maintainer
	}
	v, ns, err := sv.config.Access.Authorize(ctx, c, namespace, role)
	if err != nil {
		return Outcome{}, err
	}
	if err := fault.CheckText("comment", dc.Comment, fault.MaxLongText); err != nil {
		return Outcome{}, err
	}
	set := v.Set(ns, name)
	if set == nil {
		return Outcome{}, skill.ErrNoSet(namespace, name)
	}
	waiting, err := sv.config.Store.Proposal(ctx, set.ID)
	if err != nil {
		return Outcome{}, err
	}
	if err := dc.check(v, set, waiting); err != nil {
		return Outcome{}, err
	}
	if dc.Approve && makesVersion(waiting) {
		return sv.write(ctx, c.Counted(), t, func(d draft) (plan, error) { return sv.approved(ctx, d, t, dc) })
	}
	return sv.configure(ctx, c.Counted(), t, role, func(x *tx) error {
		waiting, err := x.decided(ctx, dc)
		if err != nil {
			return err
		}
		deletes := dc.Approve && waiting.Cause == causeDelete
		if deletes {
			err = x.deleteSet(ctx, "author", waiting.Author)
		} else if dc.Approve {
			err = x.setProtected(ctx, false, "author", waiting.Author, "message", waiting.Message)
		}
		if err != nil {
			return err
		}
		if deletes {
			x.set = nil
		}
		return x.q.DeleteProposal(ctx, waiting.SetID)
	})
}

// approved returns the plan that a proposed version is. Nothing in it is chosen again.
func (sv *Service) approved(ctx context.Context, d draft, t Target, dc Decision) (p plan, err error) {
	if d.set == nil {
		return p, skill.ErrNoSet(t.Namespace, t.Name)
	}
	waiting, err := sv.config.Store.Proposal(ctx, d.set.ID)
	if err != nil {
		return p, err
	}
	if err := dc.check(d.Viewer, d.set, waiting); err != nil {
		return p, err
	}
	diff, err := sv.diffOf(ctx, d.Viewer, waiting, allChanges)
	if err != nil {
		return p, err
	}
	rule, err := sv.proposedRule(ctx, waiting)
	if err != nil {
		return p, err
	}
	// A rule that the set is to follow says what it will serve, so its approver must be shown it.
	if diff.hiddenFrom(d.Viewer) || rule != nil && waiting.Follow && !rule.seenBy(d.Viewer) {
		return p, errHiddenMembers
	}
	if why := diff.obstacle(d.Viewer, d.set, waiting); why != "" {
		return p, fault.Errorf(fault.ErrPrecondition, "%s, so it cannot be approved; reject it, or propose the change again", why).
			Because("PROPOSAL_OUTDATED")
	}
	if rule == nil {
		rule = d.rule
	}
	return plan{members: diff.appliedTo(d.members), rule: rule, follow: waiting.Follow, approval: &dc, Version: Version{
		Cause: waiting.Cause, Copied: waiting.Copied, Restores: waiting.Restores,
		Author: waiting.Author, Approver: d.Principal, Message: waiting.Message,
	}}, nil
}
