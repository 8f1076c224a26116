package access

import (
	"cmp"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Scope is the skills that a read covers.
type Scope struct {
	// Root is the namespace asked for, or nil for all.
	Root *skill.Namespace
	// IDs are the namespaces, in order of precedence. With a root, an earlier
	// namespace's skill hides a later one's of the same name, unless it is only Proposed.
	IDs []int64
	// Set, if it exists, narrows the read to its members, which have no two of one name.
	Set skill.SetVersion
	// ServedBy, if it exists, narrows it to the revisions that a set has had up to that version. See [Viewer.PinScope].
	ServedBy skill.SetVersion
}

// Layered reports whether one of the scope's skills can hide another.
func (sc Scope) Layered() bool { return sc.Root != nil && !sc.Set.Exists() }

// Scope resolves a scope, as far as the viewer may read. That is a namespace with those
// that it includes, directly or through others, or else a version of a set.
func (v *Viewer) Scope(text string) (Scope, error) {
	scope, err := skill.ParseScope(text)
	if err != nil {
		return Scope{}, err
	}
	ns, err := v.requireScope(scope)
	if err != nil {
		return Scope{}, err
	}
	if scope.Set == "" {
		return Scope{Root: ns, IDs: v.Reachable(ns)}, nil
	}
	set := v.Set(ns, scope.Set)
	if set == nil {
		return Scope{}, skill.ErrNoSet(ns.Name, scope.Set)
	}
	number := cmp.Or(scope.Version, set.Version)
	if number < set.First || number > set.Version {
		return Scope{}, fault.Errorf(fault.ErrNotFound, "set %s has no version %d", scope.Current(), number).Because("SET_NOT_FOUND")
	}
	ids := []int64{ns.ID}
	for _, id := range set.Holders {
		if id != ns.ID && v.ReadsMembersOf(id) {
			ids = append(ids, id)
		}
	}
	return Scope{Root: ns, IDs: ids, Set: set.At(number)}, nil
}

// reach returns a namespace and those that it includes, by way of the admitted ones only.
func (v *Viewer) reach(ns *skill.Namespace, admit func(id int64) bool) []int64 {
	ids := []int64{ns.ID}
	if len(ns.Includes) == 0 {
		return ids
	}
	met := map[int64]bool{ns.ID: true}
	for i := 0; i < len(ids); i++ {
		for _, id := range v.byID[ids[i]].Includes {
			if !met[id] && admit(id) {
				ids, met[id] = append(ids, id), true
			}
		}
	}
	return ids
}

// Reachable returns a namespace and those that it includes, as far as the viewer may read.
func (v *Viewer) Reachable(ns *skill.Namespace) []int64 {
	return v.reach(ns, func(id int64) bool { return v.Has(id, skill.Reader) })
}

// ReachableByAll returns a namespace and the included ones that every one of its readers
// reaches, whatever other roles they have. Those are the public ones.
func (v *Viewer) ReachableByAll(ns *skill.Namespace) []int64 {
	return v.reach(ns, func(id int64) bool { return v.byID[id] != nil && v.byID[id].Public })
}

// Included returns a namespace and all that it includes. It checks no role.
func (v *Viewer) Included(ns *skill.Namespace) []int64 {
	return v.reach(ns, func(id int64) bool { return v.byID[id] != nil })
}

// ScopeOrAll is [Viewer.Scope] for a read that also takes "-", which means every
// namespace that the viewer may read.
func (v *Viewer) ScopeOrAll(namespace string) (Scope, error) {
	if namespace != skill.AllNamespaces {
		return v.Scope(namespace)
	}
	ids, err := v.NamespacesWith(namespace, skill.Reader)
	return Scope{IDs: ids}, err
}

// NamespacesWith returns the ID of a namespace in which the viewer needs a
// role or, for "-", the IDs of all in which it has that role.
func (v *Viewer) NamespacesWith(namespace string, role skill.Role) ([]int64, error) {
	if namespace != skill.AllNamespaces {
		ns, err := v.Require(namespace, role)
		if err != nil {
			return nil, err
		}
		return []int64{ns.ID}, nil
	}
	if role != skill.Reader && v.Principal == "" {
		return nil, errNoToken()
	}
	ids := []int64{}
	for _, ns := range v.namespaces {
		if v.role(ns).Covers(role) {
			ids = append(ids, ns.ID)
		}
	}
	return ids, v.RefuseSetToken()
}
