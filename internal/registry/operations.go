package registry

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// operationLifetime is how long an operation can be read and its request ID is
// remembered. It is shorter than skill.RestoreWindow, so what an operation
// refers to is stored for as long as the operation is.
const operationLifetime = 7 * 24 * time.Hour

// Intent asks that a write be recorded as an [Operation], in its own transaction.
type Intent struct {
	// Method and Subject are the door's words for the call and for what it is
	// aimed at. They are only stored and compared.
	Method, Subject string
	// RequestID, if set, makes a repeat by the same principal in the same
	// namespace write nothing, and return the first one's operation.
	RequestID string
}

func (i *Intent) check() error {
	if i == nil {
		return nil
	}
	return cmp.Or(checkText("requestId", i.RequestID, maxShortText), checkText("the resource's name", i.Subject, maxLongText))
}

// Operation is a finished write, with its skill and revision as they now stand.
type Operation struct {
	ID              string
	Method, Subject string
	Time            time.Time
	SkillRevision
	Warnings []skill.Warning
}

// errRepeat ends a change that an earlier request has already made.
var errRepeat = errors.New("repeated request")

// recall fails with errRepeat, and takes on the earlier outcome, if the intent
// has been carried out. The name is locked by now, so of two racing requests
// the second sees the first.
func (ch *change) recall(ctx context.Context, intent *Intent) error {
	if err := intent.check(); err != nil || intent == nil || intent.RequestID == "" {
		return err
	}
	earlier, err := ch.q.OperationRequested(ctx, ch.ns.ID, ch.principal, intent.RequestID)
	switch {
	case errors.Is(err, store.ErrNoRow):
		return nil
	case err != nil:
		return err
	case earlier.Method != intent.Method || earlier.Subject != intent.Subject:
		return errRequestIDTaken(intent)
	}
	ch.Skill, ch.Revision, ch.Warnings, ch.operation = earlier.Skill, earlier.Revision, earlier.Warnings, earlier
	return errRepeat
}

// remember stores the change's operation, if it is to have one.
func (ch *change) remember(ctx context.Context, intent *Intent) (err error) {
	if intent == nil {
		return nil
	}
	ch.operation, err = ch.q.InsertOperation(ctx, store.Operation{
		NamespaceID: ch.ns.ID, Principal: ch.principal, RequestID: intent.RequestID, Method: intent.Method, Subject: intent.Subject,
		Skill: ch.Skill, Revision: ch.Revision, Warnings: ch.Warnings,
	})
	if errors.Is(err, store.ErrDuplicate) { // By a racing write to another name.
		return errRequestIDTaken(intent)
	}
	return err
}

func errRequestIDTaken(intent *Intent) error {
	return skill.Errorf(skill.ErrInvalid, "requestId %q was used for a different call; give each write its own", intent.RequestID).
		Because("REQUEST_ID_REUSED")
}

// operation returns a stored operation as the viewer may see it.
func (v *viewer) operation(o *store.Operation, s *skill.Skill, rev *skill.Revision) *Operation {
	shown, warnings := Outcome{Skill: v.place(s), Revision: rev}, o.Warnings
	if shown = v.conceal(shown); rev != nil && rev.DeletedAt == nil {
		// These can quote the files, so they stay with the revision, where a purge erases them.
		warnings = slices.Concat(shown.Revision.Warnings, warnings)
	}
	return &Operation{
		ID: o.ID, Method: o.Method, Subject: o.Subject, Time: o.CreatedAt,
		SkillRevision: SkillRevision{shown.Skill, shown.Revision}, Warnings: warnings,
	}
}

func (v *viewer) answersFor(o *store.Operation) bool {
	return v.seesUnreleased(o.NamespaceID, o.Principal)
}

// seesOperation lets other readers follow an operation while it shows nothing
// that they could not read anyway.
func (v *viewer) seesOperation(o *store.Operation) bool {
	s, rev := o.Skill, o.Revision
	return v.answersFor(o) || s.DeletedAt == nil && v.seesSkill(s) && (rev == nil || rev.DeletedAt == nil && v.seesRevision(s, rev))
}

func operationsKeptSince() time.Time { return time.Now().Add(-operationLifetime) }

func (r *Registry) operationNamed(ctx context.Context, v *viewer, ns *skill.Namespace, id string) (*store.Operation, error) {
	absent := skill.Errorf(skill.ErrNotFound, "namespace %q has no operation %.80q; operations expire after %d days",
		ns.Name, id, operationLifetime/(24*time.Hour))
	parsed, err := uuid.Parse(id)
	if err != nil {
		return nil, absent
	}
	o, err := r.store.Operation(ctx, ns.ID, parsed.String(), operationsKeptSince())
	if errors.Is(err, store.ErrNoRow) || err == nil && !v.seesOperation(o) {
		return nil, absent
	}
	return o, err
}

// GetOperation returns an operation.
func (r *Registry) GetOperation(ctx context.Context, c Caller, namespace, id string) (*Operation, error) {
	v, ns, err := r.enter(ctx, c, namespace, skill.Reader)
	if err != nil {
		return nil, err
	}
	o, err := r.operationNamed(ctx, v, ns, id)
	if err != nil {
		return nil, err
	}
	return v.operation(o, o.Skill, o.Revision), nil
}

// ListOperations lists the caller's own operations, or for a maintainer
// everyone's, newest first.
func (r *Registry) ListOperations(ctx context.Context, c Caller, namespace string, page Page) (Listing[*Operation], error) {
	v, ns, err := r.enter(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return Listing[*Operation]{}, err
	}
	principal := v.principal
	if v.has(ns.ID, skill.Maintainer) {
		principal = ""
	}
	stored, err := pager[*store.Operation]{
		identity: []any{"operations", ns.UID},
		fetch: func(after cursor, limit int) ([]*store.Operation, error) {
			return r.store.Operations(ctx, ns.ID, principal, operationsKeptSince(), cmp.Or(after.ID, math.MaxInt64), limit)
		},
		key: func(o *store.Operation) cursor { return cursor{ID: o.Position} },
	}.page(r, page)
	listing := Listing[*Operation]{Next: stored.Next}
	for _, o := range stored.Items {
		listing.Items = append(listing.Items, v.operation(o, o.Skill, o.Revision))
	}
	return listing, err
}

// DeleteOperation forgets an operation. The write stands, and its request ID
// stays taken.
func (r *Registry) DeleteOperation(ctx context.Context, c Caller, namespace, id string) error {
	v, ns, err := r.enter(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return err
	}
	o, err := r.operationNamed(ctx, v, ns, id)
	if err != nil {
		return err
	}
	if !v.answersFor(o) {
		return skill.Errorf(skill.ErrDenied, "only its own principal or a maintainer can delete an operation")
	}
	return r.store.DeleteOperation(ctx, o.Position)
}
