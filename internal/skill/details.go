package skill

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ChangedDetails compares two lists of alternating keys and values, and returns
// the keys whose values differ, with the new values, as an audit event's details.
func ChangedDetails(before, after []string) (changed []string) {
	for i := 0; i < len(after); i += 2 {
		if before[i+1] != after[i+1] {
			changed = append(changed, after[i], after[i+1])
		}
	}
	return changed
}

// FormatMap writes a map as one value of an audit event's details.
func FormatMap(values map[string]string) string {
	var written []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		written = append(written, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return strings.Join(written, " ")
}
