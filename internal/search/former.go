package search

import (
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// A skill's former names are never searched or shown. The index knows them so that a name
// means the same skill here as it does in a load.

func (ix *Index) addFormerNames(e *entry) {
	for _, f := range e.FormerNames {
		ix.noteChange(f.NamespaceID)
		if !slices.Contains(ix.former[f.Name], e) {
			ix.former[f.Name] = append(ix.former[f.Name], e)
		}
	}
}

func (ix *Index) removeFormerNames(e *entry) {
	for _, f := range e.FormerNames {
		ix.noteChange(f.NamespaceID)
		ix.former[f.Name] = slices.DeleteFunc(ix.former[f.Name], func(other *entry) bool { return other == e })
		if len(ix.former[f.Name]) == 0 {
			delete(ix.former, f.Name)
		}
	}
}

// named returns the skill that a name means in the first namespace to have it. led is true if that is a former name.
func (ix *Index) named(namespaces []int64, name string) (e *entry, led bool) {
	for _, id := range namespaces {
		if s := ix.segments[id]; s != nil && s.byName[name] != nil {
			return s.byName[name], false
		}
		for _, e := range ix.former[name] {
			here := skill.Address{NamespaceID: id, Name: name}
			if slices.ContainsFunc(e.FormerNames, func(f skill.FormerName) bool { return f.Address == here && f.Leads() }) {
				return e, true
			}
		}
	}
	return nil, false
}
