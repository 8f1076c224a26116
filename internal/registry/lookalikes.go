package registry

import (
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

const maxNearDuplicates = 3

// NearestNames returns up to limit served skills' names that resemble name, for a model.
func (r *Registry) NearestNames(ctx context.Context, c access.Caller, namespace, name string, limit int) ([]string, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	sc, err := v.ScopeOrAll(namespace)
	if err != nil {
		return nil, err
	}
	index, err := r.finder.IndexOf(ctx, v.Head, sc.Set)
	if err != nil {
		return nil, err
	}
	filter := ServedIn(sc)
	filter.ForModel = true
	return index.NearestNames(filter, name, max(limit, 0)), nil
}

// nearDuplicates warns of the skills, among those that the publisher can read,
// that a package is nearly the same as.
func (r *Registry) nearDuplicates(ctx context.Context, v *access.Viewer, ns *skill.Namespace, pkg *skill.Package) (warnings []skill.Warning) {
	sc, err := v.Scope(ns.Name)
	if err != nil {
		return nil
	}
	for _, d := range r.finder.NearDuplicates(ctx, v.Head, ServedIn(sc), pkg, maxNearDuplicates) {
		warnings = append(warnings, skill.Warning{Code: "near-duplicate", Message: fmt.Sprintf(
			"the description is nearly that of %q in namespace %q, so agents will confuse them; improve that skill, or say how this one differs",
			d.Name, v.Namespace(d.NamespaceID).Name)})
	}
	return warnings
}
