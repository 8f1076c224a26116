package skilltx

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Outcome is a skill as a write left it.
type Outcome struct {
	Skill *skill.Skill
	// Revision is the one that the write was about, if any.
	Revision *skill.Revision
	Warnings []skill.Warning
	// Changed is false if the write found nothing to change.
	Changed bool
	// Operation is set for a write that had an Intent.
	Operation *Operation
}

// Warn adds a warning for the caller.
func (o *Outcome) Warn(code, message string) {
	o.Warnings = append(o.Warnings, skill.Warning{Code: code, Message: message})
}

// Change is one transaction on the skills of one name. A use case alters Skill in memory
// and records audit events. If it recorded any, the skill and the events are saved before
// the commit.
type Change struct {
	// Viewer is the caller.
	*access.Viewer
	Outcome
	// Store runs queries inside the transaction.
	Store *store.Queries
	// NS is the namespace that is written to.
	NS *skill.Namespace
	// Name is the locked row of the skill's name. It is saved if it has changed.
	Name store.NameRecord
	// Vouched is true if a maintainer chose the text that the change sets.
	Vouched bool

	events []skill.AuditEvent
	// left is the namespace that a moved skill was in.
	left *skill.Namespace
	// unpacking bounds how many archives are worked on at once.
	unpacking *budget.Pool
	// admitted is the digest of the files that the change stores or releases, if any.
	admitted string
	// lastChecks must all pass just before the commit.
	lastChecks []func() error
	// operation is the stored record of the change, if it has one.
	operation *store.Operation
}

// Record notes a change for the audit log. details alternate keys and values.
func (ch *Change) Record(action string, revision int, details ...string) {
	event := ch.AuditEvent(action, ch.NS, details...)
	event.Skill, event.Revision = ch.Name.Name, revision
	ch.events = append(ch.events, event)
}

// AddDetail adds a detail to the first event that the change has recorded. It does nothing if
// there is none, or the value is empty.
func (ch *Change) AddDetail(key, value string) {
	if len(ch.events) > 0 && value != "" {
		ch.events[0].Details[key] = value
	}
}

// CheckNowAndAtCommit runs a check of rows that the name's lock does not cover. It runs
// it again under the head's lock, when no write to another skill can still come first.
func (ch *Change) CheckNowAndAtCommit(check func() error) error {
	ch.lastChecks = append(ch.lastChecks, check)
	return check()
}

// FindRevision returns the revision of the change's skill that ref selects.
func (ch *Change) FindRevision(ctx context.Context, ref skill.Ref) (*skill.Revision, error) {
	ref.Name = ch.Skill.Name
	matches, err := ch.Store.Resolve(ctx, []int64{ch.NS.ID}, ref, false)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 || matches[0].Revision == nil || !ch.SeesRevision(ch.Skill, matches[0].Revision) {
		return nil, skill.ErrNoRevision(ref)
	}
	return matches[0].Revision, nil
}

// AvailableRevision returns the revision, or an error if its status bars tagging
// it or making it the default.
func (ch *Change) AvailableRevision(ctx context.Context, ref skill.Ref) (*skill.Revision, error) {
	rev, err := ch.FindRevision(ctx, ref)
	if err != nil {
		return nil, err
	}
	if rev.PurgedAt != nil {
		return nil, skill.ErrPurged(ch.Skill, rev)
	}
	if rev.Status != skill.Available {
		return nil, fault.Errorf(fault.ErrPrecondition, "revision %d of %q is %s; only an available one can be tagged or made current",
			rev.Number, ch.Skill.Name, rev.Status).Because("NOT_AVAILABLE")
	}
	return rev, nil
}
