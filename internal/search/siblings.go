package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// ownName is the name that its author gave the skill, before any prefix or rename.
func (d *Document) ownName() string { return cmp.Or(skill.Tidy(d.RevisionDisplayName), d.Name) }

// MentionsOf returns every name by which [Index.Meant] can mean a skill that has a default revision.
func MentionsOf(s *skill.Skill) []string {
	d := Document{Skill: *s, RevisionDisplayName: s.Default.DisplayName}
	names := []string{d.Name, d.ownName()}
	for _, former := range s.FormerNames {
		names = append(names, former.Name)
	}
	bare := slices.Clone(names)
	for _, plugin := range s.Default.Origin.Plugins.Names() {
		for _, name := range bare {
			names = append(names, plugin+":"+name)
		}
	}
	return names
}

// MayMean reports whether [Index.Meant] could answer a name with a skill, if the index had its default revision.
func MayMean(s *skill.Skill, from skill.Origin, name string) bool {
	return slices.Contains(MentionsOf(s), name) &&
		(strings.Contains(name, ":") || skill.RepositoryKey(from.Repository) == skill.RepositoryKey(s.Default.Origin.Repository))
}

// Meant returns the skill that the instructions of a skill from an origin mean by
// each of some names, or nil. "plugin:name" means that plugin's skill. A bare name
// means a skill of the same repository, and best of the same plugin.
func (ix *Index) Meant(f Filter, from skill.Origin, names ...string) []*Document {
	meant := make([]*Document, len(names))
	ix.read(f, func(v *view) {
		for i, name := range names {
			meant[i] = v.meant(from, name)
		}
	})
	return meant
}

func (v *view) meant(from skill.Origin, name string) *Document {
	repository := skill.RepositoryKey(from.Repository)
	plugin, own, qualified := strings.Cut(name, ":")
	plugins := skill.Plugins(plugin)
	if !qualified {
		plugins, own = from.Plugins, name
	}
	var candidates []*entry
	if e, led := v.index.named(v.Namespaces, own); led {
		candidates = append(candidates, e)
	}
	for _, s := range v.segments {
		candidates = append(append(candidates, s.byName[own]), s.renamed[own]...)
	}
	var fit []*Document
	for _, e := range candidates {
		if e == nil || !v.admits(e) {
			continue
		}
		if d := e.document(); qualified && d.Plugins.Meets(plugins) || !qualified && d.Repository == repository {
			fit = append(fit, d)
		}
	}
	if len(fit) == 0 {
		return nil
	}
	return slices.MinFunc(fit, func(a, b *Document) int {
		return cmp.Or(trueFirst(a.Plugins.Meets(plugins), b.Plugins.Meets(plugins)),
			trueFirst(a.Repository == repository, b.Repository == repository),
			cmp.Compare(v.order[v.entry(a.ID).segment], v.order[v.entry(b.ID).segment]),
			trueFirst(a.State == skill.Active, b.State == skill.Active), strings.Compare(a.Name, b.Name))
	})
}
