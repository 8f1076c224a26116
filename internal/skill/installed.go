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
// A file with such keys was written for a lenient agent, so only its encoding
// can rule it out. displayName is the frontmatter's name, where that is not the
// skill's.
func InstalledRendering(name, displayName string, warnings []Warning) Rendering {
	ownKeys := warned(warnings, "unknown-keys") && !warned(warnings, "encoding")
	if !ownKeys && SomeAgentSkips(name, displayName, warnings) {
		return Portable
	}
	return Authored
}

// SomeAgentSkips reports whether a coding agent may be unable to read the
// author's SKILL.md.
func SomeAgentSkips(name, displayName string, warnings []Warning) bool {
	return displayName != "" || notText.MatchString(name) || warned(warnings, unreadable...)
}

func warned(warnings []Warning, codes ...string) bool {
	return slices.ContainsFunc(warnings, func(w Warning) bool { return slices.Contains(codes, w.Code) })
}
