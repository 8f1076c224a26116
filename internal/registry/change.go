package registry

import (
	"cmp"
	"context"
	"errors"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Target names the skill that a write is for. A write never reaches through to
// an included namespace.
type Target struct {
	Namespace string
	// Ref is the skill and, where the write needs one, a revision.
	Ref skill.Ref
	// ETag, if set, must be the skill's present one.
	ETag string
	// UID, if set, says which of a name's deleted skills to restore.
	UID string
	// Lease, if set, is an import's, which must not have been taken over.
	Lease string
	// Intent, if set, has the write recorded as an operation.
	Intent *Intent
}

// Outcome is a skill as a write left it.
type Outcome struct {
	Skill *skill.Skill
	// Revision is the one that the write was about, if any.
	Revision *skill.Revision
	Warnings []skill.Warning
	// Operation is set for a write that had an Intent.
	Operation *Operation
}

func (o *Outcome) warn(code, message string) {
	o.Warnings = append(o.Warnings, skill.Warning{Code: code, Message: message})
}

// change is one transaction on the skills of one name. Its methods alter Skill
// in memory and record audit events. If any event was recorded, the skill and the
// events are saved before the commit.
type change struct {
	*access.Viewer
	Outcome
	q      *store.Queries
	ns     *skill.Namespace
	name   store.NameRecord
	events []skill.AuditEvent
	// vouched is true if a maintainer chose the text that the change sets.
	vouched bool
	// admitted is the digest of the files that the change stores or releases, if any.
	admitted string
	// lastChecks must all pass just before the commit.
	lastChecks []func() error
	// operation is the stored record of the change, if it has one.
	operation *store.Operation
}

// errDryRun ends a change that has worked, without committing it.
var errDryRun = errors.New("dry run")

// maxWriteAttempts bounds how often a write starts again after access.ErrChanged.
const maxWriteAttempts = 3

// write runs fn on a skill that the caller can see and has the role for.
func (r *Registry) write(ctx context.Context, c access.Caller, t Target, role skill.Role, fn func(*change) error) (Outcome, error) {
	return r.writeName(ctx, c, t, role, func(ch *change) error {
		if ch.Skill == nil || !ch.SeesSkill(ch.Skill) {
			return errNoSkill(ch.ns.Name, t.Ref.Name)
		}
		return fn(ch)
	})
}

// writeName locks a name and runs fn, with Skill nil if no live skill has it.
//
// A write commits only under the role and the namespace's settings that it was
// decided by. If those change first, it is authorized and run again, so fn must
// leave nothing behind but in the change.
func (r *Registry) writeName(ctx context.Context, c access.Caller, t Target, role skill.Role, fn func(*change) error) (Outcome, error) {
	for attempt := 1; ; attempt++ {
		v, ns, err := r.access.Authorize(ctx, c, t.Namespace, role)
		if err != nil {
			return Outcome{}, err
		}
		outcome, err := r.transact(ctx, v, ns, t, fn)
		if !errors.Is(err, access.ErrChanged) || attempt == maxWriteAttempts {
			return outcome, err
		}
		c = c.Counted()
	}
}

// transact is one attempt of writeName.
func (r *Registry) transact(ctx context.Context, v *access.Viewer, ns *skill.Namespace, t Target, fn func(*change) error) (Outcome, error) {
	ch := &change{Viewer: v, ns: ns}
	attempt := func(q *store.Queries) error {
		ch.q = q
		if err := ch.begin(ctx, t); err != nil {
			return err
		}
		name := ch.name
		if err := fn(ch); err != nil {
			return err
		}
		if ch.name != name || len(ch.events) > 0 {
			if err := ch.dropMootRequest(ctx); err != nil {
				return err
			}
		}
		if ch.name != name {
			if err := q.SaveName(ctx, ch.name); err != nil {
				return err
			}
		}
		if err := ch.storeOperation(ctx, t.Intent); err != nil {
			return err
		}
		return ch.save(ctx)
	}
	err := r.admission.writing.Do(ctx, v.ShareKey, func() error { return r.store.InTx(ctx, attempt) })
	if err != nil && !errors.Is(err, errDryRun) && !errors.Is(err, errRepeat) {
		return Outcome{}, err
	}
	if ch.Skill != nil {
		v.WithNamespace(ch.Skill)
	}
	if ch.operation != nil {
		ch.Operation = visibleOperation(v, ch.operation, ch.Skill, ch.Revision)
	}
	if err == nil && len(ch.events) > 0 {
		r.finder.SkillChanged(ctx, ch.Skill)
	}
	return ch.Outcome, nil
}

func (ch *change) begin(ctx context.Context, t Target) (err error) {
	if ch.name, err = ch.q.LockName(ctx, ch.ns.ID, t.Ref.Name); errors.Is(err, store.ErrNoRow) {
		return access.ErrNoNamespace(ch.ns.Name) // It was deleted a moment ago.
	} else if err != nil {
		return err
	}
	if t.Lease != "" {
		if held, err := ch.q.HoldsLease(ctx, ch.ns.ID, t.Lease); err != nil || !held {
			return cmp.Or(err, errLeaseLost())
		}
	}
	if err := ch.findRepeat(ctx, t.Intent); err != nil {
		return err
	}
	live, err := ch.q.SkillsNamed(ctx, []int64{ch.ns.ID}, t.Ref.Name)
	if err != nil {
		return err
	}
	if len(live) > 0 {
		ch.Skill = live[0]
	}
	switch {
	case t.ETag == "":
		return nil
	case ch.Skill == nil || !ch.SeesSkill(ch.Skill):
		return errNoSkill(ch.ns.Name, t.Ref.Name)
	}
	return fault.CheckETag(t.ETag, ch.Skill.ETag(), "skill", t.Ref.Name)
}

func (ch *change) save(ctx context.Context) error {
	if len(ch.events) == 0 {
		return nil
	}
	for _, event := range ch.events {
		if err := ch.q.InsertAuditEvent(ctx, event); err != nil {
			return err
		}
	}
	saved, stamp, err := ch.q.SaveSkill(ctx, ch.Skill)
	if err != nil {
		return err
	}
	ch.Skill = saved
	for _, check := range ch.lastChecks {
		if err := check(); err != nil {
			return err
		}
	}
	holds, err := ch.StillHolds(ctx, ch.q, stamp, ch.ns)
	if holds && ch.admitted != "" && stamp != ch.Head.AccessStamp {
		barred, failure := ch.q.IsBarred(ctx, ch.admitted)
		holds, err = !barred, failure
	}
	if err == nil && !holds {
		return access.ErrChanged
	}
	return err
}

// record notes a change for the audit log. details alternate keys and values.
func (ch *change) record(action string, revision int, details ...string) {
	event := ch.AuditEvent(action, ch.ns, details...)
	event.Skill, event.Revision = ch.name.Name, revision
	ch.events = append(ch.events, event)
}

// checkNowAndAtCommit runs a check of rows that the name's lock does not cover. It runs
// it again under the head's lock, when no write to another skill can still come first.
func (ch *change) checkNowAndAtCommit(check func() error) error {
	ch.lastChecks = append(ch.lastChecks, check)
	return check()
}

// revision returns the revision of the change's skill that ref selects.
func (ch *change) revision(ctx context.Context, ref skill.Ref) (*skill.Revision, error) {
	ref.Name = ch.Skill.Name
	matches, err := ch.q.Resolve(ctx, []int64{ch.ns.ID}, ref, false)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 || matches[0].Revision == nil || !ch.SeesRevision(ch.Skill, matches[0].Revision) {
		return nil, errNoRevision(ref)
	}
	return matches[0].Revision, nil
}

// availableRevision returns the revision, or an error if its status bars tagging
// it or making it the default.
func (ch *change) availableRevision(ctx context.Context, ref skill.Ref) (*skill.Revision, error) {
	rev, err := ch.revision(ctx, ref)
	if err != nil {
		return nil, err
	}
	if rev.PurgedAt != nil {
		return nil, errPurged(ch.Skill, rev)
	}
	if rev.Status != skill.Available {
		return nil, fault.Errorf(fault.ErrPrecondition, "revision %d of %q is %s; only an available one can be tagged or made the default",
			rev.Number, ch.Skill.Name, rev.Status).Because("NOT_AVAILABLE")
	}
	return rev, nil
}
