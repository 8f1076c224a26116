package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// siblings returns the served skills of a scope that a revision mentions.
func (sv *Service) siblings(ctx context.Context, v *access.Viewer, namespace string, m store.Match) (found []skill.Sibling, err error) {
	if m.Revision.Capabilities == nil || len(m.Revision.Capabilities.Mentions) == 0 {
		return nil, nil
	}
	if !skill.IsSet(namespace) {
		namespace = cmp.Or(v.OnlySet(), namespace)
	}
	sc, err := v.Scope(namespace)
	if err != nil {
		return nil, err
	}
	index, err := sv.finder.IndexAt(ctx, m.CatalogStamp, sc.Set)
	if err != nil {
		return nil, err
	}
	mentions := m.Revision.Capabilities.Mentions
	for i, d := range index.Meant(ServedIn(sc), m.Revision.Origin, mentions...) {
		if d != nil && d.Name != m.Skill.Name && !slices.ContainsFunc(found, func(s skill.Sibling) bool { return s.Name == d.Name }) {
			found = append(found, skill.Sibling{Mention: mentions[i], Name: d.Name})
		}
	}
	return found, nil
}

// Unqualified turns a ref written as plugin:name into one for that skill's name here.
func (sv *Service) Unqualified(ctx context.Context, sc access.Scope, ref skill.Ref) (skill.Ref, error) {
	if ref.Qualified == "" {
		return ref, nil
	}
	index, err := sv.finder.IndexAt(ctx, store.Stamp{}, sc.Set)
	if err != nil {
		return ref, err
	}
	if d := index.Meant(ServedIn(sc), skill.Origin{}, ref.Qualified)[0]; d != nil {
		ref.Name = d.Name
	}
	return ref, nil
}
