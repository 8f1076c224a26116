package registry

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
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
	return cmp.Or(fault.CheckText("requestId", i.RequestID, fault.MaxShortText), fault.CheckText("the resource's name", i.Subject, fault.MaxLongText))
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

// findRepeat looks for an earlier write with the intent's request ID. If there is
// one, it copies that outcome into the change and returns errRepeat. The name is locked by
// now, so of two racing requests the second sees the first.
func (ch *change) findRepeat(ctx context.Context, intent *Intent) error {
	if err := intent.check(); err != nil || intent == nil || intent.RequestID == "" {
		return err
	}
	earlier, err := ch.q.OperationRequested(ctx, ch.ns.ID, ch.Principal, intent.RequestID)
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

// storeOperation stores the change's operation, if it is to have one.
func (ch *change) storeOperation(ctx context.Context, intent *Intent) (err error) {
	if intent == nil {
		return nil
	}
	ch.operation, err = ch.q.InsertOperation(ctx, store.Operation{
		NamespaceID: ch.ns.ID, Principal: ch.Principal, RequestID: intent.RequestID, Method: intent.Method, Subject: intent.Subject,
		Skill: ch.Skill, Revision: ch.Revision, Warnings: ch.Warnings,
	})
	if errors.Is(err, store.ErrDuplicate) { // By a racing write to another name.
		return errRequestIDTaken(intent)
	}
	return err
}

func errRequestIDTaken(intent *Intent) error {
	return fault.Errorf(fault.ErrInvalid, "requestId %q was used for a different call; give each write its own", intent.RequestID).
		Because("REQUEST_ID_REUSED")
}

// visibleOperation returns a stored operation as the viewer may see it.
func visibleOperation(v *access.Viewer, o *store.Operation, s *skill.Skill, rev *skill.Revision) *Operation {
	shown, warnings := Outcome{Skill: v.WithNamespace(s), Revision: rev}, o.Warnings
	if shown = hideOthersProposal(v, shown); rev != nil && rev.DeletedAt == nil {
		// These can quote the files, so they stay with the revision, where a purge erases them.
		warnings = slices.Concat(shown.Revision.Warnings, warnings)
	}
	return &Operation{
		ID: o.ID, Method: o.Method, Subject: o.Subject, Time: o.CreatedAt,
		SkillRevision: SkillRevision{shown.Skill, shown.Revision}, Warnings: warnings,
	}
}

// ownsOperation reports whether the viewer made the write, or maintains its namespace.
func ownsOperation(v *access.Viewer, o *store.Operation) bool {
	return v.SeesUnreleased(o.NamespaceID, o.Principal)
}

// seesOperation lets other readers follow an operation while it shows nothing
// that they could not read anyway.
func seesOperation(v *access.Viewer, o *store.Operation) bool {
	s, rev := o.Skill, o.Revision
	return ownsOperation(v, o) || s.DeletedAt == nil && v.SeesSkill(s) && (rev == nil || rev.DeletedAt == nil && v.SeesRevision(s, rev))
}

func operationsKeptSince() time.Time { return time.Now().Add(-operationLifetime) }

func (r *Registry) operationNamed(ctx context.Context, v *access.Viewer, ns *skill.Namespace, id string) (*store.Operation, error) {
	absent := fault.Errorf(fault.ErrNotFound, "namespace %q has no operation %.80q; operations expire after %d days",
		ns.Name, id, operationLifetime/(24*time.Hour))
	parsed, err := uuid.Parse(id)
	if err != nil {
		return nil, absent
	}
	o, err := r.store.Operation(ctx, ns.ID, parsed.String(), operationsKeptSince())
	if errors.Is(err, store.ErrNoRow) || err == nil && !seesOperation(v, o) {
		return nil, absent
	}
	return o, err
}

// GetOperation returns an operation.
func (r *Registry) GetOperation(ctx context.Context, c access.Caller, namespace, id string) (*Operation, error) {
	v, ns, err := r.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return nil, err
	}
	o, err := r.operationNamed(ctx, v, ns, id)
	if err != nil {
		return nil, err
	}
	return visibleOperation(v, o, o.Skill, o.Revision), nil
}

// ListOperations lists the caller's own operations, or for a maintainer
// everyone's, newest first.
func (r *Registry) ListOperations(ctx context.Context, c access.Caller, namespace string, pageReq page.Request) (page.Listing[*Operation], error) {
	v, ns, err := r.access.Authorize(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return page.Listing[*Operation]{}, err
	}
	principal := v.Principal
	if v.Has(ns.ID, skill.Maintainer) {
		principal = ""
	}
	stored, err := readPage(ctx, r, v, page.List[*store.Operation]{
		Identity: []any{"operations", ns.UID},
		Fetch: func(after page.Cursor, limit int) ([]*store.Operation, error) {
			return r.store.Operations(ctx, ns.ID, principal, operationsKeptSince(), cmp.Or(after.ID, math.MaxInt64), limit)
		},
		Key: func(o *store.Operation) page.Cursor { return page.Cursor{ID: o.Position} },
		Size: func(o *store.Operation) int {
			if o.Revision == nil {
				return o.Skill.RowBytes
			}
			return o.Skill.RowBytes + o.Revision.RowBytes
		},
	}, pageReq)
	listing := page.Listing[*Operation]{Next: stored.Next}
	for _, o := range stored.Items {
		listing.Items = append(listing.Items, visibleOperation(v, o, o.Skill, o.Revision))
	}
	return listing, err
}

// DeleteOperation forgets an operation. The write stands, and its request ID
// stays taken.
func (r *Registry) DeleteOperation(ctx context.Context, c access.Caller, namespace, id string) error {
	v, ns, err := r.access.Authorize(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return err
	}
	o, err := r.operationNamed(ctx, v, ns, id)
	if err != nil {
		return err
	}
	if !ownsOperation(v, o) {
		return fault.Errorf(fault.ErrDenied, "only its own principal or a maintainer can delete an operation")
	}
	return r.store.DeleteOperation(ctx, o.Position)
}
