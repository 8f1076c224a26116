// Package skilltx is the one write transaction on a skill. Publishing, review and curation
// all run inside it, so none of them can forget the role check, the lock, the ETag, the
// audit log or the search index.
//
// Start at write.go, which has the transaction, and at [Change], which is what a use case is
// given inside it. The other files hold the steps that more than one use case takes, such
// as moving the default revision or refusing withdrawn files.
package skilltx

import (
	"context"
	"errors"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Writer runs changes.
type Writer struct {
	store  *store.Store
	access *access.Service
	finder *finder.Finder
	queues *admission.Queues
}

// NewWriter returns a writer, which tells the finder of each change that it commits.
func NewWriter(s *store.Store, a *access.Service, f *finder.Finder, queues *admission.Queues) *Writer {
	return &Writer{store: s, access: a, finder: f, queues: queues}
}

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
	// Lease, if set, is the ID of an import's lease. The write fails if that has been taken over.
	Lease string
	// Intent, if set, has the write recorded as an operation.
	Intent *Intent
}

// ErrDryRun ends a change that has worked, without committing it.
var ErrDryRun = errors.New("dry run")

// maxWriteAttempts bounds how often a write starts again after access.ErrChanged.
const maxWriteAttempts = 3

// Write runs fn on a skill that the caller can see and has the role for.
func (w *Writer) Write(ctx context.Context, c access.Caller, t Target, role skill.Role, fn func(*Change) error) (Outcome, error) {
	return w.WriteName(ctx, c, t, role, func(ch *Change) error {
		if ch.Skill == nil || !ch.SeesSkill(ch.Skill) {
			return ch.ErrNoSkill(ctx)
		}
		return fn(ch)
	})
}

// ErrNoSkill is the error for a write to a name that has no skill which the caller can see.
func (ch *Change) ErrNoSkill(ctx context.Context) error {
	renamed, err := ch.RenamedSkill(ctx)
	if err != nil {
		return err
	}
	if renamed != nil && renamed.DeletedAt == nil {
		return ch.ErrRenamed(renamed)
	}
	return skill.ErrNoSkill(ch.NS.Name, ch.Name.Name)
}

// WriteName locks a name and runs fn, with Skill nil if no live skill has it.
//
// A write commits only under the role and the namespace's settings that it was
// decided by. If those change first, it is authorized and run again, so fn must
// have no effect outside the change.
func (w *Writer) WriteName(ctx context.Context, c access.Caller, t Target, role skill.Role, fn func(*Change) error) (Outcome, error) {
	for attempt := 1; ; attempt++ {
		v, ns, err := w.access.Authorize(ctx, c, t.Namespace, role)
		if err != nil {
			return Outcome{}, err
		}
		outcome, err := w.transact(ctx, v, ns, t, fn)
		if present, ok := errors.AsType[*pinRenamed](err); ok {
			t.Namespace, t.Ref.Name, err = present.namespace, present.name, access.ErrChanged
		}
		if !errors.Is(err, access.ErrChanged) || attempt == maxWriteAttempts {
			return outcome, err
		}
		c = c.Counted()
	}
}

// transact is one attempt of WriteName.
func (w *Writer) transact(ctx context.Context, v *access.Viewer, ns *skill.Namespace, t Target, fn func(*Change) error) (Outcome, error) {
	ch := &Change{Viewer: v, NS: ns, unpacking: w.queues.Unpacking}
	attempt := func(q *store.Queries) error {
		ch.Store = q
		if err := ch.begin(ctx, t); err != nil {
			return err
		}
		name := ch.Name
		if err := fn(ch); err != nil {
			return err
		}
		if ch.Name != name || len(ch.events) > 0 {
			if err := ch.dropMootRequest(ctx); err != nil {
				return err
			}
		}
		if ch.Name != name {
			if err := q.SaveName(ctx, ch.Name); err != nil {
				return err
			}
		}
		if err := ch.storeOperation(ctx, t.Intent); err != nil {
			return err
		}
		return ch.save(ctx, t.Lease)
	}
	err := w.queues.Writing.Do(ctx, v.ShareKey, func() error { return w.store.InTx(ctx, attempt) })
	if err != nil && !errors.Is(err, ErrDryRun) && !errors.Is(err, errRepeat) {
		return Outcome{}, err
	}
	if ch.Skill != nil {
		v.WithNamespace(ch.Skill)
	}
	if ch.operation != nil {
		ch.Operation = VisibleOperation(v, ch.operation, ch.Skill, ch.Revision)
	}
	if ch.Changed = len(ch.events) > 0; err == nil && ch.Changed {
		w.finder.SkillChanged(ctx, ch.Skill)
	}
	return ch.Outcome, nil
}

// begin locks the name, checks the lease and the ETag, and reads the live skill.
func (ch *Change) begin(ctx context.Context, t Target) (err error) {
	if ch.Name, err = ch.Store.LockName(ctx, ch.NS.ID, t.Ref.Name); errors.Is(err, store.ErrNoRow) {
		return access.ErrNoNamespace(ch.NS.Name) // It was deleted a moment ago.
	} else if err != nil {
		return err
	}
	if t.Lease != "" {
		held, err := ch.Store.HoldsLease(ctx, ch.NS.ID, t.Lease)
		if err != nil {
			return err
		}
		if !held {
			return ErrLeaseLost()
		}
	}
	if err := ch.findRepeat(ctx, t.Intent); err != nil {
		return err
	}
	if err := ch.followPin(ctx, t.Ref); err != nil {
		return err
	}
	live, err := ch.Store.SkillsNamed(ctx, []int64{ch.NS.ID}, t.Ref.Name)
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
		return ch.ErrNoSkill(ctx)
	}
	return fault.CheckETag(t.ETag, ch.Skill.ETag(), "skill", t.Ref.Name)
}

// save stores the events and the skill. Saving the skill takes the head's lock, under which
// the last checks run: no other write can commit between them and this commit.
func (ch *Change) save(ctx context.Context, lease string) error {
	if len(ch.events) == 0 {
		return nil
	}
	for _, event := range ch.events {
		if err := ch.Store.InsertAuditEvent(ctx, event); err != nil {
			return err
		}
	}
	saved, stamp, err := ch.Store.SaveSkill(ctx, ch.Skill, lease)
	if err != nil {
		return err
	}
	ch.Skill = saved
	for _, check := range ch.lastChecks {
		if err := check(); err != nil {
			return err
		}
	}
	holds, err := ch.StillHolds(ctx, ch.Store, stamp, ch.NS)
	if holds && ch.left != nil {
		holds, err = ch.StillHolds(ctx, ch.Store, stamp, ch.left)
	}
	if holds && ch.admitted != "" && stamp != ch.Head.AccessStamp {
		barred, failure := ch.Store.IsBarred(ctx, ch.admitted)
		holds, err = !barred, failure
	}
	if err == nil && !holds {
		return access.ErrChanged
	}
	return err
}

// LeaseLost is the reason of the error that ends an import whose lease another has taken.
const LeaseLost = "LEASE_LOST"

// ErrLeaseLost is the error for a write whose lease another import has taken.
func ErrLeaseLost() error {
	return fault.Errorf(fault.ErrStale, "this import stalled, and another import of the same skills has taken over").Because(LeaseLost)
}
