package sets

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file says which changes to a protected set wait for a second person, and makes them
// wait. proposal.go shows what waits, and decide.go approves or rejects it.

// The causes of the proposals that make no version.
const (
	causeUnprotect = "unprotect"
	causeDelete    = "delete"
)

// namedInEvent is how many changes to members an event names.
const namedInEvent = 10

// mustWait reports whether a plan needs a second person. differs says that it needs a new version.
func (d draft) mustWait(v *access.Viewer, p plan, differs bool) bool {
	switch {
	case d.set == nil || !d.set.Protected || p.approval != nil:
		return false
	case p.Cause == causeFollow: // A protected set follows only by the word of two people, or of an admin.
		return false
	case p.follow && !d.follows():
		return !v.IsAdmin()
	}
	return differs && !p.undoes
}

// ErrProtected refuses to delete a protected set outright. [Service.ProposeDeletion] is the way.
var ErrProtected = fault.Errorf(fault.ErrPrecondition, "the set is protected, so nothing was deleted; "+
	"propose its deletion for another maintainer to approve, or ask an admin").Because(skill.ReasonSetProtected)

// Protect makes changes to a set wait for a second person, and stops it from following. Ending
// that waits too, unless an admin asks. It needs a maintainer.
func (sv *Service) Protect(ctx context.Context, c access.Caller, t Target, protected bool) (Outcome, error) {
	return sv.configure(ctx, c, t, skill.Maintainer, func(x *tx) error {
		switch {
		case x.set.Protected == protected:
			return nil
		case protected:
			if x.set.Follow {
				x.warn(skill.CodeStoppedFollowing, "the set no longer follows its rule; making it follow again needs a second person")
			}
			return x.setProtected(ctx, true, "message", t.Message)
		case !x.IsAdmin():
			return x.propose(ctx, plan{Version: Version{Cause: causeUnprotect, Message: t.Message}, follow: x.set.Follow}, nil, nil)
		}
		if err := x.setProtected(ctx, false, "message", t.Message); err != nil {
			return err
		}
		return x.dropProposal(ctx, "the set is no longer protected")
	})
}

// ProposeDeletion asks for a second person's word to delete a protected set. It needs what [Service.Delete] needs.
func (sv *Service) ProposeDeletion(ctx context.Context, c access.Caller, t Target) (Outcome, error) {
	return sv.configure(ctx, c, t, skill.Maintainer, func(x *tx) error {
		if !x.set.Protected {
			return fault.Errorf(fault.ErrPrecondition, "set %q is not protected, so it can be deleted with no proposal", t.Name)
		}
		if err := x.checkSeesAll(ctx); err != nil {
			return err
		}
		return x.propose(ctx, plan{Version: Version{Cause: causeDelete, Message: t.Message}, follow: x.set.Follow}, nil, nil)
	})
}

func (x *tx) setProtected(ctx context.Context, protected bool, details ...string) (err error) {
	if protected {
		x.record("set.protect", details...)
	} else {
		x.record("set.unprotect", details...)
	}
	x.set, err = x.q.SetProtected(ctx, x.set.ID, protected)
	return err
}

// proposalOf returns the proposal that a principal's plan would be. It has no ID until it is stored.
func proposalOf(set *skill.Set, ns *skill.Namespace, author string, p plan) *Proposal {
	return &Proposal{set: set, Namespace: ns.Name, Proposal: store.Proposal{
		SetID: set.ID, Base: set.Version, Follow: p.follow,
		Cause: p.Cause, Copied: p.Copied, Restores: p.Restores, Author: author, Message: p.Message,
	}}
}

// propose makes a plan wait, in the place of whatever did. A nil rule keeps the set's own.
func (x *tx) propose(ctx context.Context, p plan, rule json.RawMessage, changes []Change) error {
	proposal := proposalOf(x.set, x.ns, x.Principal, p)
	proposal.ID = strings.ToLower(rand.Text()[:12])
	earlier, err := x.q.Proposal(ctx, x.set.ID)
	if err != nil {
		return err
	}
	if earlier != nil {
		x.superseded(earlier, "proposal "+proposal.ID+" takes its place")
	}
	var changed []store.Member
	for _, c := range changes {
		if c.To == nil || c.Kind() == "renamed" { // A member with nothing but a name leaves.
			changed = append(changed, store.Member{Pin: store.Pin{Name: c.From.Name}})
		}
		if c.To != nil {
			changed = append(changed, c.To.Member)
		}
	}
	if proposal.CreatedAt, err = x.q.SaveProposal(ctx, &proposal.Proposal, rule, changed); err != nil {
		return err
	}
	x.proposal = proposal
	details := []string{"proposal", proposal.ID, "change", proposal.Summary(), "members", ownChanges(x.ns, changes), "message", p.Message}
	x.record("set.propose", append(details, p.gaps.AuditDetails()...)...)
	x.warn(skill.CodeWaitsForReview, "the set is protected, so nothing has changed yet: this waits for another maintainer's approval")
	return nil
}

// ownChanges words some changes for the audit log and for webhooks. It names only the
// namespace's own skills, since those who read these may not be able to read any other.
func ownChanges(ns *skill.Namespace, changes []Change) string {
	var lines []string
	for _, c := range changes {
		switch {
		case c.From != nil && c.From.NamespaceID != ns.ID, c.To != nil && c.To.NamespaceID != ns.ID:
		case c.From == nil:
			lines = append(lines, fmt.Sprintf("add %s@%d", c.Name, c.To.Number))
		case c.To == nil:
			lines = append(lines, fmt.Sprintf("remove %s@%d", c.Name, c.From.Number))
		case c.From.Name != c.To.Name:
			lines = append(lines, fmt.Sprintf("rename %s@%d to %s@%d", c.From.Name, c.From.Number, c.Name, c.To.Number))
		default:
			lines = append(lines, fmt.Sprintf("change %s@%d to @%d", c.Name, c.From.Number, c.To.Number))
		}
	}
	var parts []string
	if len(lines) > 0 {
		parts = append(parts, text.FirstFew(lines, namedInEvent))
	}
	if len(lines) < len(changes) {
		parts = append(parts, "skills of other namespaces change")
	}
	return strings.Join(parts, "; ")
}

// dropProposal ends whatever waits, because of a change that did not.
func (x *tx) dropProposal(ctx context.Context, why string) error {
	waiting, err := x.q.Proposal(ctx, x.set.ID)
	if err != nil || waiting == nil {
		return err
	}
	x.superseded(waiting, why)
	return x.q.DeleteProposal(ctx, x.set.ID)
}

// dropOvertaken ends a proposed version once the set is no longer as its diff shows. A proposal
// to unprotect or delete the set means the same whatever its members are, and goes on waiting.
func (x *tx) dropOvertaken(ctx context.Context) error {
	waiting, err := x.q.Proposal(ctx, x.set.ID)
	if err != nil || waiting == nil || !makesVersion(waiting) {
		return err
	}
	x.superseded(waiting, "the set has changed, and is at version "+strconv.Itoa(x.set.Version))
	return x.q.DeleteProposal(ctx, x.set.ID)
}

func makesVersion(p *store.Proposal) bool { return p.Cause != causeUnprotect && p.Cause != causeDelete }

func (x *tx) superseded(p *store.Proposal, why string) {
	x.record("set.supersede", "proposal", p.ID, "author", p.Author, "reason", why)
	x.warn(skill.CodeSupersededProposal, fmt.Sprintf("proposal %s, by %s, no longer waits: %s", p.ID, p.Author, why))
}

// foresee tells a dry run of a protected set what would wait, and what would stop waiting.
func (sv *Service) foresee(ctx context.Context, d draft, p plan, outcome *Outcome) error {
	if d.set == nil || !d.set.Protected {
		return nil
	}
	if d.mustWait(d.Viewer, p, outcome.Created) {
		outcome.Created, outcome.Proposal = false, proposalOf(d.set, d.ns, d.Principal, p)
		outcome.Warnings = append(outcome.Warnings, skill.Warning{
			Code: skill.CodeWaitsForReview, Message: "the set is protected, so this would wait for another maintainer's approval",
		})
	}
	waiting, err := sv.config.Store.Proposal(ctx, d.set.ID)
	if err == nil && waiting != nil && (outcome.Proposal != nil || makesVersion(waiting)) {
		outcome.Warnings = append(outcome.Warnings, skill.Warning{
			Code:    skill.CodeSupersededProposal,
			Message: fmt.Sprintf("proposal %s, by %s, would no longer wait", waiting.ID, waiting.Author),
		})
	}
	return err
}
