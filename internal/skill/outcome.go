package skill

import (
	"fmt"
	"strings"
)

// What can become of a skill in an import or a sync.
const (
	OutcomePublished = "published"
	OutcomePending   = "pending"
	// OutcomeRestored means that an earlier revision is the default again, or a pruned skill is back.
	OutcomeRestored = "restored"
	// OutcomeRenamed means that an existing skill has taken its name, and its files if they differ.
	OutcomeRenamed   = "renamed"
	OutcomeUnchanged = "unchanged"
	OutcomeDuplicate = "duplicate"
	OutcomeExcluded  = "excluded"
	OutcomeRefused   = "refused"
	// These two are for skills that the source has lost. A withdrawn one had a revision waiting.
	OutcomeDeprecated = "deprecated"
	OutcomeWithdrawn  = "withdrawn"
)

// The outcomes that a source's report gives a skill whose upstream files are not what agents
// get, because of what has been done in the registry. A skill that is not served has its [State].
const (
	OutcomeRejected   = "rejected"
	OutcomeSuperseded = "superseded"
	// OutcomeRolledBack means that another revision is the default, or that none is.
	OutcomeRolledBack = "rolled-back"
	// OutcomeReplaced means that a later publish from elsewhere took its place.
	OutcomeReplaced    = "replaced"
	OutcomeYanked      = "yanked"
	OutcomeQuarantined = "quarantined"
	OutcomePurged      = Purged
	OutcomeDeleted     = "deleted"
	// OutcomeKept means that the source has dropped the skill, and it is active all the same.
	OutcomeKept = "kept"
)

// SyncOutcomes returns the outcomes of a sync, in the order that reports give them.
func SyncOutcomes() []string {
	return []string{
		OutcomePublished, OutcomePending, OutcomeRestored, OutcomeRenamed, OutcomeUnchanged, OutcomeDuplicate, OutcomeExcluded,
		OutcomeRefused, OutcomeDeprecated, OutcomeWithdrawn, OutcomeRejected, OutcomeSuperseded, OutcomeRolledBack, OutcomeReplaced,
		OutcomeYanked, OutcomeQuarantined, OutcomePurged, OutcomeDeleted, string(Draft), string(Disabled), string(Decommissioned),
		OutcomeKept,
	}
}

// Tally words the counts of a sync's outcomes, as in "2 published, 1 refused".
func Tally[N int | int32](counts map[string]N) string {
	var parts []string
	for _, outcome := range SyncOutcomes() {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return strings.Join(parts, ", ")
}
