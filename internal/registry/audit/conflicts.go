package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxConflictChanges is how many of the changes behind a conflict are told.
const maxConflictChanges = 20

// Subject is something in a namespace that has an ETag.
type Subject struct {
	Namespace string
	// Kind is "namespace", "skill", "set" or "source".
	Kind, Name string
}

// unreleasedActions tell of revisions that only their authors and maintainers may know of.
var unreleasedActions = []string{"skill.propose", "revision.reject", "revision.supersede", "revision.alias", "revision.describe",
	"revision.delete", "revision.undelete", "revision.purge", "finding.waive"}

// proposalActions concern what waits for a set, and do not change the set itself.
var proposalActions = []string{"set.propose", "set.approve", "set.reject", "set.supersede"}

// Change is an audit event without its details.
type Change = store.LoggedChange

// ChangesBetween says who did what to a subject between two of its ETags, newest first.
// It is for anyone whose write to it can be refused as stale.
func (sv *Service) ChangesBetween(ctx context.Context, c access.Caller, subject Subject, then, now string) (changes []Change, _ error) {
	v, ns, err := sv.access.Authorize(ctx, c, subject.Namespace, skill.Proposer)
	if err != nil {
		return nil, err
	}
	actions, role := []string{subject.Kind + ".update"}, skill.Maintainer
	switch subject.Kind {
	case "skill": // A bar names the skill, but does not change it.
		actions = slices.DeleteFunc(skill.Actions(), func(action string) bool { return strings.HasSuffix(action, "bar") })
		role = skill.Proposer
	case "set":
		actions = slices.DeleteFunc(skill.Actions(), func(action string) bool {
			return !strings.HasPrefix(action, "set.") || slices.Contains(proposalActions, action)
		})
		role = skill.Publisher
	}
	if !v.Has(ns.ID, role) {
		return nil, nil
	}
	logged, err := sv.store.ChangesTo(ctx, ns.ID, subject.Kind, subject.Name, actions, maxConflictChanges)
	versions := max(1, skill.VersionOf(now)-skill.VersionOf(then))
	for i, change := range logged {
		if i > 0 && change.Transaction != logged[i-1].Transaction {
			if versions--; versions == 0 {
				break
			}
		}
		if v.Has(ns.ID, skill.Maintainer) || !slices.Contains(unreleasedActions, change.Action) {
			changes = append(changes, change)
		}
	}
	return changes, err
}
