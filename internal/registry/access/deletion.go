package access

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxNamedObstacles is how many things of one kind a refused deletion names.
const maxNamedObstacles = 100

// DeleteNamespace removes a namespace that holds no skill, live or restorable, and that nothing
// depends on. Its role bindings go with it, since they can give no role anywhere else.
func (a *Service) DeleteNamespace(ctx context.Context, c Caller, name string) error {
	return a.change(ctx, c, needsRole(name, skill.Admin), func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		ns := v.byName[name]
		if name == skill.DefaultNamespace {
			return nil, fault.Errorf(fault.ErrPrecondition, "namespace %q cannot be deleted, though it can be made private", name)
		}
		if err := v.checkUnused(ctx, q, ns); err != nil {
			return nil, err
		}
		err := q.DeleteNamespace(ctx, ns.ID)
		if errors.Is(err, store.ErrReferenced) { // A publish was under way.
			return nil, errHoldsSkills(name)
		}
		if err != nil {
			return nil, err
		}
		var events []skill.AuditEvent
		for _, b := range v.bindings {
			if b.NamespaceID == ns.ID {
				events = append(events, v.bindingEvents("binding.delete", b)...)
			}
		}
		return append(events, v.AuditEvent("namespace.delete", ns)), nil
	})
}

func errHoldsSkills(namespace string) error {
	return fault.Errorf(fault.ErrPrecondition, "namespace %q holds skills, or deleted ones that can still be restored", namespace)
}

// checkUnused names all that deleting a namespace would take with it. It runs under the
// access lock, which every change to sets, sources, webhooks and includes also takes.
func (v *Viewer) checkUnused(ctx context.Context, q *store.Queries, ns *skill.Namespace) error {
	held, err := q.NamespaceContents(ctx, ns.ID)
	if err != nil {
		return err
	}
	if held.Skills {
		return errHoldsSkills(ns.Name)
	}
	var obstacles []string
	note := func(what string, names []string) {
		if len(names) > 0 {
			obstacles = append(obstacles, what+": "+text.FirstFew(names, maxNamedObstacles))
		}
	}
	var sets []string
	for _, set := range v.Sets(ns) {
		sets = append(sets, set.Name)
	}
	note("delete its sets", sets)
	note("delete its sources", held.Sources)
	note("delete its webhooks", held.Webhooks)
	note("change the includes of the namespaces that reach others through it", v.reachingThrough(ns))
	note("free the old names of the skills that have moved", held.FormerNames)
	if len(obstacles) == 0 {
		return nil
	}
	refusal := fault.Errorf(fault.ErrPrecondition, "namespace %q is still in use; first %s", ns.Name, strings.Join(obstacles, "; "))
	if len(held.FormerNames) > 0 {
		refusal = refusal.WithCommand("skillctl rename --free NAME -n %s", ns.Name)
	}
	return refusal.Because("NAMESPACE_IN_USE")
}

// reachingThrough names the namespaces that include ns, and would lose another namespace without it.
func (v *Viewer) reachingThrough(ns *skill.Namespace) (names []string) {
	remains := func(id int64) bool { return id != ns.ID && v.byID[id] != nil }
	for _, other := range v.namespaces {
		if slices.Contains(other.Includes, ns.ID) && len(v.reach(other, remains)) < len(v.Included(other))-1 {
			names = append(names, other.Name)
		}
	}
	return names
}
