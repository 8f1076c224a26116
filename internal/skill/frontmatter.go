package skill

import (
	"encoding/json"
	"slices"
	"strings"
)

// Frontmatter is the whole YAML header of a SKILL.md, under the author's keys.
// A value is a string, a bool (true or false as written), nil, a []any or a
// map[string]any. Numbers and dates are strings holding the characters as
// written, so that 1.10 does not become 1.1.
//
// "name" is the skill's tidied name and "description" is trimmed; both are
// always present.
type Frontmatter map[string]any

// Text returns the value of key as text; lists and maps become JSON.
func (f Frontmatter) Text(key string) string { return asText(f[key]) }

// Lines returns the items of a list, or the lines of a text, that key has at the
// top level and under "metadata". They are trimmed, and none is blank.
func (f Frontmatter) Lines(key string) (lines []string) {
	add := func(line string) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	metadata, _ := f["metadata"].(map[string]any)
	for _, value := range []any{f[key], metadata[key]} {
		if items, isList := value.([]any); isList {
			for _, item := range items {
				add(asText(item))
			}
			continue
		}
		for line := range strings.Lines(asText(value)) {
			add(line)
		}
	}
	return lines
}

// Metadata returns the "metadata" map with each value as text.
func (f Frontmatter) Metadata() map[string]string {
	values, _ := f["metadata"].(map[string]any)
	if len(values) == 0 {
		return nil
	}
	flat := make(map[string]string, len(values))
	for key, value := range values {
		flat[key] = asText(value)
	}
	return flat
}

func asText(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	text, _ := json.Marshal(value) // The types that Frontmatter allows always marshal.
	return string(text)
}

// ManualKey is the key by which an author keeps a skill from being offered to models.
const ManualKey = "disable-model-invocation"

// Manual reports whether the skill is only for a user who asks for it by name.
func (f Frontmatter) Manual() bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(f.Text(ManualKey)))
}
