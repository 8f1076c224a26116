package access

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// maxConflictChanges is how many of the changes behind a conflict are told.
	maxConflictChanges = 10
	// conflictEvents is how far back in the log they are looked for.
	conflictEvents = 200
)

// Subject is something in a namespace that has an ETag.
type Subject struct {
	Namespace string
	// Kind is "namespace", "skill", "set" or "source".
	Kind, Name string
}

// unreleasedActions tell of revisions that only their authors and maintainers may know of.
var unreleasedActions = []string{"skill.propose", "revision.reject", "revision.supersede", "revision.alias", "revision.describe",
	"revision.delete", "revision.undelete", "revision.purge", "finding.waive"}

// ChangesBetween says who did what to a subject between two of its ETags, newest first.
// It is for anyone whose write to it can be refused as stale, so the events have no details.
func (a *Service) ChangesBetween(ctx context.Context, c Caller, subject Subject, then, now string) (changes []skill.AuditEvent, _ error) {
	v, ns, err := a.Authorize(ctx, c, subject.Namespace, skill.Proposer)
	if err != nil {
		return nil, err
	}
	filter, role := AuditFilter{Action: subject.Kind + ".update"}, skill.Maintainer
	switch subject.Kind {
	case "skill":
		filter, role = AuditFilter{Skill: subject.Name}, skill.Proposer
	case "set":
		filter, role = AuditFilter{Action: "set"}, skill.Publisher
	}
	if !v.Has(ns.ID, role) {
		return nil, nil
	}
	events, err := a.store.AuditEvents(ctx, []int64{ns.ID}, filter, 0, conflictEvents)
	// Each version is one transaction, whose events all have the same time.
	left, last := min(max(1, skill.VersionOf(now)-skill.VersionOf(then)), maxConflictChanges), time.Time{}
	for _, e := range events {
		if name, named := e.Details[subject.Kind]; named && name != subject.Name || strings.HasSuffix(e.Action, "bar") {
			continue
		}
		if !e.Time.Equal(last) {
			if left--; left < 0 {
				break
			}
			last = e.Time
		}
		if v.Has(ns.ID, skill.Maintainer) || !slices.Contains(unreleasedActions, e.Action) {
			changes = append(changes, skill.AuditEvent{Time: e.Time, Principal: e.Principal, PrincipalName: e.PrincipalName, Action: e.Action, Revision: e.Revision})
		}
	}
	return changes, err
}
