package skilltx

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// HideOthersProposal cuts a publish's outcome down to what the viewer may see. If
// the same files are someone else's proposal, only its number and status are shown.
func HideOthersProposal(v *access.Viewer, o Outcome) Outcome {
	if rev := o.Revision; rev != nil && !v.SeesRevision(o.Skill, rev) {
		o.Revision = &skill.Revision{Number: rev.Number, Digest: rev.Digest, Status: rev.Status}
	}
	return o
}

// OperationLifetime is how long an operation can be read and its request ID is
// remembered. It is shorter than skill.RestoreWindow, so what an operation
// refers to is stored for as long as the operation is.
const OperationLifetime = 7 * 24 * time.Hour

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
	if err := fault.CheckText("requestId", i.RequestID, fault.MaxShortText); err != nil {
		return err
	}
	return fault.CheckText("the resource's name", i.Subject, fault.MaxLongText)
}

// Operation is a finished write, with its skill and revision as they now stand.
type Operation struct {
	ID              string
	Method, Subject string
	Time            time.Time
	Skill           *skill.Skill
	// Revision is nil if the write was about none.
	Revision *skill.Revision
	Warnings []skill.Warning
}

// errRepeat ends a change that an earlier request has already made.
var errRepeat = errors.New("repeated request")

// findRepeat looks for an earlier write with the intent's request ID. If there is
// one, it copies that outcome into the change and returns errRepeat. The name is locked by
// now, so of two racing requests the second sees the first.
func (ch *Change) findRepeat(ctx context.Context, intent *Intent) error {
	if err := intent.check(); err != nil || intent == nil || intent.RequestID == "" {
		return err
	}
	earlier, err := ch.Store.OperationRequested(ctx, ch.NS.ID, ch.Principal, intent.RequestID)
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
func (ch *Change) storeOperation(ctx context.Context, intent *Intent) (err error) {
	if intent == nil {
		return nil
	}
	ch.operation, err = ch.Store.InsertOperation(ctx, store.Operation{
		NamespaceID: ch.NS.ID, Principal: ch.Principal, RequestID: intent.RequestID, Method: intent.Method, Subject: intent.Subject,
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

// VisibleOperation returns a stored operation as the viewer may see it.
func VisibleOperation(v *access.Viewer, o *store.Operation, s *skill.Skill, rev *skill.Revision) *Operation {
	shown, warnings := Outcome{Skill: v.WithNamespace(s), Revision: rev}, o.Warnings
	if shown = HideOthersProposal(v, shown); rev != nil && rev.DeletedAt == nil {
		// These can quote the files, so they stay with the revision, where a purge erases them.
		warnings = slices.Concat(shown.Revision.Warnings, warnings)
	}
	return &Operation{
		ID: o.ID, Method: o.Method, Subject: o.Subject, Time: o.CreatedAt,
		Skill: shown.Skill, Revision: shown.Revision, Warnings: warnings,
	}
}

// OperationsKeptSince returns the time before which operations have expired.
func OperationsKeptSince() time.Time { return time.Now().Add(-OperationLifetime) }
