package skill

import (
	"slices"
	"strings"
)

// MaxPlugins is how many plugins one skill can be in.
const MaxPlugins = 100

// Plugins names the Claude Code plugins that have a skill, its own plugin first. The names are
// tidied, and joined by spaces so that a row and the index each keep them as one string.
type Plugins string

// PluginsOf tidies a skill's own plugin, which may be empty, and any others.
func PluginsOf(own string, others ...string) Plugins {
	var names []string
	seen := map[string]bool{"": true}
	for _, name := range append([]string{own}, others...) {
		if name = Tidy(name); !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return Plugins(strings.Join(names, " "))
}

// Names returns all of the plugins.
func (p Plugins) Names() []string { return strings.Fields(string(p)) }

// First returns the skill's own plugin, or "" if it is in none.
func (p Plugins) First() string {
	first, _, _ := strings.Cut(string(p), " ")
	return first
}

// Others returns the plugins after the first.
func (p Plugins) Others() []string {
	_, others, _ := strings.Cut(string(p), " ")
	return Plugins(others).Names()
}

// Has reports whether a tidied name is one of the plugins.
func (p Plugins) Has(name string) bool { return slices.Contains(p.Names(), name) }

// Meets reports whether two skills share a plugin, or are both in none.
func (p Plugins) Meets(other Plugins) bool {
	return p == other || slices.ContainsFunc(other.Names(), p.Has)
}

func (p Plugins) String() string { return strings.Join(p.Names(), ", ") }
