package skill

import (
	"regexp"
	"slices"
)

// unreadable are the warnings that mean some coding agent would skip the
// author's SKILL.md.
var unreadable = []string{
	"encoding", "loose-fence", "yaml-repaired", "duplicate-key", "name-from-folder", "name-missing", "description-too-long",
	CodeOtherName,
}

// notText matches the names that YAML reads as something else, unless quoted.
var notText = regexp.MustCompile(`^(true|false|null|[0-9-]+)$`)

// harmless are the top-level keys that the portable copy leaves in place, or
// that only describe a skill. Any other may be one that an agent obeys.
var harmless = []string{
	"name", "description", "license", "compatibility", "allowed-tools", "metadata",
	"argument-hint", "author", "category", "homepage", "source", "tags", "version",
}

// InstalledRendering returns the rendering to put in a coding agent's folder.
// That is the author's wherever it can be, because the portable copy moves
// keys that such agents obey, like disable-model-invocation, under metadata.
// A skill that some agents skip is better than one that runs unasked, so an author's
// file with such keys is replaced only if its encoding is wrong. A signed one is never
// replaced, since that would break its signature. displayName is the
// frontmatter's name, where that is not the skill's.
func InstalledRendering(name, displayName string, frontmatter Frontmatter, warnings []Warning, signed bool) Rendering {
	ownKeys := false
	for key := range frontmatter {
		ownKeys = ownKeys || !slices.Contains(harmless, key)
	}
	if !signed && (!ownKeys || warned(warnings, "encoding")) && SomeAgentSkips(name, displayName, warnings) {
		return Portable
	}
	return Authored
}

// InstalledAs is the [InstalledRendering] of a revision that is served under that name.
func (r *Revision) InstalledAs(name string) Rendering {
	return InstalledRendering(name, r.DisplayName, r.Frontmatter, r.Warnings, r.Signature != nil)
}

// SomeAgentSkips reports whether a coding agent may be unable to read the
// author's SKILL.md.
func SomeAgentSkips(name, displayName string, warnings []Warning) bool {
	return displayName != "" || notText.MatchString(name) || warned(warnings, unreadable...)
}

func warned(warnings []Warning, codes ...string) bool {
	return slices.ContainsFunc(warnings, func(w Warning) bool { return slices.Contains(codes, w.Code) })
}
