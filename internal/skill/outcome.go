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
	OutcomeRestored  = "restored"
	OutcomeUnchanged = "unchanged"
	OutcomeDuplicate = "duplicate"
	OutcomeExcluded  = "excluded"
	OutcomeRefused   = "refused"
	// These two are for skills that the source has lost. A withdrawn one had a revision waiting.
	OutcomeDeprecated = "deprecated"
	OutcomeWithdrawn  = "withdrawn"
)

// SyncOutcomes returns the outcomes of a sync, in the order that reports give them.
func SyncOutcomes() []string {
	return []string{
		OutcomePublished, OutcomePending, OutcomeRestored, OutcomeUnchanged, OutcomeDuplicate, OutcomeExcluded, OutcomeRefused,
		OutcomeDeprecated, OutcomeWithdrawn,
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
