package catalog

import (
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

const maxNearDuplicates = 3

// NearestNames returns up to limit served skills' names that resemble name, for a model.
func (sv *Service) NearestNames(ctx context.Context, c access.Caller, namespace, name string, limit int) ([]string, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	sc, err := v.ScopeOrAll(namespace)
	if err != nil {
		return nil, err
	}
	index, err := sv.finder.IndexOf(ctx, v.Head, sc.Set)
	if err != nil {
		return nil, err
	}
	filter := ServedIn(sc)
	filter.ForModel = true
	return index.NearestNames(filter, name, max(limit, 0)), nil
}

// NearDuplicates warns of the skills, among those that the publisher can read,
// that a package is nearly the same as.
func (sv *Service) NearDuplicates(
	ctx context.Context, v *access.Viewer, ns *skill.Namespace, pkg *skill.Package,
) (warnings []skill.Warning) {
	sc, err := v.Scope(ns.Name)
	if err != nil {
		return nil
	}
	for _, d := range sv.finder.NearDuplicates(ctx, v.Head, ServedIn(sc), pkg, maxNearDuplicates) {
		warnings = append(warnings, skill.Warning{Code: "near-duplicate", Message: fmt.Sprintf(
			"the description is nearly that of %q in namespace %q, so agents will confuse them; "+
				"improve that skill, or say how this one differs",
			d.Name, v.Namespace(d.NamespaceID).Name)})
	}
	return warnings
}

// HidesIncluded warns if a new skill of a namespace would hide one that it includes.
func (sv *Service) HidesIncluded(ctx context.Context, v *access.Viewer, ns *skill.Namespace, name string) []skill.Warning {
	holder := sv.IncludedNamesake(ctx, v, ns, name)
	if holder == "" {
		return nil
	}
	return []skill.Warning{{Code: skill.CodeHidesIncluded, Message: fmt.Sprintf(
		"this hides the skill %q of the included namespace %q from agents that use %q", name, holder, ns.Name)}}
}

// IncludedNamesake returns the included namespace whose skill agents get by a name while ns has none of
// its own, if the viewer may read it. It is only for advice, so after a failure it returns "" too.
func (sv *Service) IncludedNamesake(ctx context.Context, v *access.Viewer, ns *skill.Namespace, name string) string {
	sc, err := v.Scope(ns.Name)
	if err != nil || len(sc.IDs) == 1 {
		return ""
	}
	index, err := sv.finder.Index(ctx, v.Head)
	if err != nil {
		return ""
	}
	namesake := index.Named(sc.IDs[1:], name)
	if namesake == nil || !namesake.State.Served() || !v.Has(namesake.NamespaceID, skill.Reader) {
		return ""
	}
	return v.Namespace(namesake.NamespaceID).Name
}
