package registry

import (
	"context"
	"errors"
	"math"
	"strings"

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

// change is one transaction on the skills of one name. Its methods alter skill
// in memory; what has been recorded is saved when the transaction commits.
type change struct {
	*viewer
	Outcome
	q      *store.Queries
	ns     *skill.Namespace
	name   store.NameRecord
	events []skill.AuditEvent
	// operation is the stored record of the change, if it has one.
	operation *store.Operation
}

// errDryRun ends a change that has worked, without committing it.
var errDryRun = errors.New("dry run")

// write runs fn on a skill that the caller can see and has the role for.
func (r *Registry) write(ctx context.Context, c Caller, t Target, role skill.Role, fn func(*change) error) (Outcome, error) {
	v, ns, err := r.enter(ctx, c, t.Namespace, role)
	if err != nil {
		return Outcome{}, err
	}
	return r.transact(ctx, v, ns, t, func(ch *change) error {
		if ch.Skill == nil || !v.seesSkill(ch.Skill) {
			return errNoSkill(ns.Name, t.Ref.Name)
		}
		return fn(ch)
	})
}

// transact locks a name and runs fn, with Skill nil if no live skill has it.
func (r *Registry) transact(ctx context.Context, v *viewer, ns *skill.Namespace, t Target, fn func(*change) error) (Outcome, error) {
	ch := &change{viewer: v, ns: ns}
	err := r.store.InTx(ctx, func(q *store.Queries) error {
		ch.q = q
		if err := ch.begin(ctx, t); err != nil {
			return err
		}
		name := ch.name
		if err := fn(ch); err != nil {
			return err
		}
		if ch.name != name {
			if err := q.SaveName(ctx, ch.name); err != nil {
				return err
			}
		}
		if err := ch.remember(ctx, t.Intent); err != nil {
			return err
		}
		return ch.save(ctx)
	})
	if err != nil && !errors.Is(err, errDryRun) && !errors.Is(err, errRepeat) {
		return Outcome{}, err
	}
	if ch.Skill != nil {
		v.place(ch.Skill)
	}
	if ch.operation != nil {
		ch.Operation = v.operation(ch.operation, ch.Skill, ch.Revision)
	}
	if err == nil && len(ch.events) > 0 {
		r.finder.changed(ctx, ch.Skill)
	}
	return ch.Outcome, nil
}

func (ch *change) begin(ctx context.Context, t Target) (err error) {
	if ch.name, err = ch.q.LockName(ctx, ch.ns.ID, t.Ref.Name); errors.Is(err, store.ErrReferenced) {
		return errNoNamespace(ch.ns.Name) // It was deleted a moment ago.
	} else if err != nil {
		return err
	}
	if err := ch.recall(ctx, t.Intent); err != nil {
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
	case ch.Skill == nil || !ch.seesSkill(ch.Skill):
		return errNoSkill(ch.ns.Name, t.Ref.Name)
	}
	return checkETag(t.ETag, ch.Skill.ETag(), "skill", t.Ref.Name)
}

func checkETag(sent, current, kind, name string) error {
	if sent == "" || strings.Trim(sent, `"`) == current {
		return nil
	}
	return skill.Errorf(skill.ErrStale, "%s %q has changed since it was read; read it again", kind, name).Because("STALE_ETAG")
}

func (ch *change) save(ctx context.Context) (err error) {
	if len(ch.events) == 0 {
		return nil
	}
	for _, event := range ch.events {
		if err := ch.q.InsertAuditEvent(ctx, event); err != nil {
			return err
		}
	}
	ch.Skill, err = ch.q.SaveSkill(ctx, ch.Skill)
	return err
}

// record notes a change for the audit log. details alternate keys and values.
func (ch *change) record(action string, revision int, details ...string) {
	event := ch.event(action, ch.ns, details...)
	event.Skill, event.Revision = ch.name.Name, revision
	ch.events = append(ch.events, event)
}

func (ch *change) warn(code, message string) {
	ch.Warnings = append(ch.Warnings, skill.Warning{Code: code, Message: message})
}

// revision returns the revision of the change's skill that ref selects.
func (ch *change) revision(ctx context.Context, ref skill.Ref) (*skill.Revision, error) {
	ref.Name = ch.Skill.Name
	matches, err := ch.q.Resolve(ctx, []int64{ch.ns.ID}, ref, false)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 || matches[0].Revision == nil || !ch.seesRevision(ch.Skill, matches[0].Revision) {
		return nil, errNoRevision(ref)
	}
	return matches[0].Revision, nil
}

// available is revision for one that is to be tagged or made the default.
func (ch *change) available(ctx context.Context, ref skill.Ref) (*skill.Revision, error) {
	rev, err := ch.revision(ctx, ref)
	if err != nil {
		return nil, err
	}
	if rev.PurgedAt != nil {
		return nil, errPurged(ch.Skill, rev)
	}
	if rev.Status != skill.Available {
		return nil, skill.Errorf(skill.ErrPrecondition, "revision %d of %q is %s; only an available one can be tagged or made the default",
			rev.Number, ch.Skill.Name, rev.Status).Because("NOT_AVAILABLE")
	}
	return rev, nil
}

// retire moves the default off a revision, already saved, that can no longer be
// it, and on to the newest available one if there is any.
func (ch *change) retire(ctx context.Context, rev *skill.Revision) (err error) {
	if ch.Skill.DefaultNumber == rev.Number {
		ch.Skill.DefaultNumber, err = ch.q.NewestRevision(ctx, ch.Skill.ID, math.MaxInt32, skill.Available)
	}
	return err
}
