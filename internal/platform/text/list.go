package text

import (
	"fmt"
	"strings"
)

// FirstFew joins at most so many items for a message, and counts the rest.
func FirstFew(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s, and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
