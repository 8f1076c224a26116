package sets

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// tx is a transaction on one set, under the access lock. Every write to a set is one.
type tx struct {
	// Viewer is the caller as it stands under the lock.
	*access.Viewer
	q    *store.Queries
	ns   *skill.Namespace
	name string
	// set is kept current, and is nil while there is none.
	set *skill.Set
	// proposal is what the transaction has left waiting, if anything.
	proposal *Proposal
	events   []skill.AuditEvent
	warnings []skill.Warning
}

func (x *tx) record(action string, details ...string) {
	x.events = append(x.events, x.AuditEvent(action, x.ns, append([]string{"set", x.name}, details...)...))
}

func (x *tx) warn(code, message string) {
	x.warnings = append(x.warnings, skill.Warning{Code: code, Message: message})
}

func (sv *Service) inTx(ctx context.Context, c access.Caller, t Target, role skill.Role, apply func(*tx) error) (x *tx, err error) {
	err = sv.config.Access.ConfigureAs(ctx, c, t.Namespace, role,
		func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
			x = &tx{Viewer: v, q: q, ns: ns, name: t.Name, set: v.Set(ns, t.Name)}
			err := apply(x)
			return x.events, err
		})
	return x, err
}

// configure runs a transaction that needs no plan, on a set that exists.
func (sv *Service) configure(ctx context.Context, c access.Caller, t Target, role skill.Role, apply func(*tx) error) (Outcome, error) {
	x, err := sv.inTx(ctx, c, t, role, func(x *tx) error {
		if x.set == nil {
			return skill.ErrNoSet(x.ns.Name, t.Name)
		}
		if err := fault.CheckText("message", t.Message, fault.MaxLongText); err != nil {
			return err
		}
		if err := fault.CheckETag(t.ETag, x.set.ETag(), "set", t.Name); err != nil {
			return err
		}
		return apply(x)
	})
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Set: &Set{Set: x.set, Namespace: x.ns.Name}, Proposal: x.proposal, Warnings: x.warnings}
	if x.set == nil {
		outcome.Set.Set = &skill.Set{Name: t.Name}
	} else {
		outcome.Set.Shown, err = sv.version(ctx, x.set.At(x.set.Version))
	}
	return outcome, err
}

// commit carries out a plan, or makes it wait, if the set is still as it was drafted. It is the
// only way to a new version. A nil rule is the set's own.
func (x *tx) commit(ctx context.Context, d draft, p plan, rule json.RawMessage, changes []Change) error {
	if x.ns.ID != d.ns.ID || etagOf(x.set) != etagOf(d.set) {
		return errOvertaken
	}
	if err := d.checkVisible(x.Viewer, p, changes); err != nil { // The caller's roles may have changed.
		return err
	}
	if d.set == nil && len(x.Sets(x.ns)) == maxSets {
		return fault.CheckCount("sets in the namespace", maxSets+1, maxSets)
	}
	differs := len(changes) > 0 || rule != nil
	if d.mustWait(x.Viewer, p, differs) {
		return x.propose(ctx, p, rule, changes)
	}
	var err error
	if x.set, err = p.save(ctx, x.q, x.ns, x.name, differs, rule, changes); err != nil {
		return err
	}
	details := []string{
		"version", strconv.Itoa(x.set.Version), "from", p.Copied, "follow", strconv.FormatBool(p.follow), "message", p.Message,
		"members", ownChanges(x.ns, changes),
	}
	details = append(details, p.gaps.AuditDetails()...)
	if p.approval == nil {
		x.record("set."+p.Cause, details...)
		return x.dropOvertaken(ctx)
	}
	if _, err := x.decided(ctx, *p.approval); err != nil {
		return err
	}
	x.record("set."+p.Cause, append(details, "author", p.Author)...)
	return x.q.DeleteProposal(ctx, x.set.ID)
}

// checkSeesAll refuses a caller from whom any of the set's members is hidden.
func (x *tx) checkSeesAll(ctx context.Context) error {
	members, err := x.q.Members(ctx, x.set.ID, x.set.Version, x.set.Version)
	if err == nil && slices.ContainsFunc(members, func(m store.Member) bool { return x.MayNotRead(m.NamespaceID) }) {
		return errHiddenMembers
	}
	return err
}

func (x *tx) deleteSet(ctx context.Context, details ...string) error {
	if err := x.checkSeesAll(ctx); err != nil {
		return err
	}
	x.record("set.delete", append(details, "version", strconv.Itoa(x.set.Version))...)
	return x.q.DeleteSet(ctx, x.set.ID)
}
