package skill

import (
	"regexp"
	"slices"
)

// unreadable are the warnings that mean some coding agent would skip the
// author's SKILL.md.
var unreadable = []string{"encoding", "loose-fence", "yaml-repaired", "duplicate-key", "name-from-folder", "name-missing", "description-too-long"}

// notText matches the names that YAML reads as something else, unless quoted.
var notText = regexp.MustCompile(`^(true|false|null|[0-9-]+)$`)

// InstalledRendering returns the rendering to put in a coding agent's folder.
// That is the author's wherever it can be, because the portable copy moves
// keys that such agents obey, like disable-model-invocation, under metadata.
// displayName is the frontmatter's name, where that is not the skill's.
func InstalledRendering(name, displayName string, warnings []Warning) Rendering {
	if displayName != "" || notText.MatchString(name) ||
		slices.ContainsFunc(warnings, func(w Warning) bool { return slices.Contains(unreadable, w.Code) }) {
		return Portable
	}
	return Authored
}
