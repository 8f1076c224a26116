package access

import (
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// Scope is the namespaces that a read covers.
type Scope struct {
	// Root is the namespace asked for, or nil for all.
	Root *skill.Namespace
	// IDs are in order of precedence. With a root, an earlier namespace's skill
	// hides a later one's of the same name, unless it is only Proposed.
	IDs []int64
}

// Scope returns a namespace with those that it includes, directly or through
// others, as far as the viewer may read them.
func (v *Viewer) Scope(namespace string) (Scope, error) {
	ns, err := v.Require(namespace, skill.Reader)
	if err != nil {
		return Scope{}, err
	}
	ids := []int64{ns.ID}
	for i := 0; i < len(ids); i++ {
		for _, id := range v.byID[ids[i]].Includes {
			if v.Has(id, skill.Reader) && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return Scope{Root: ns, IDs: ids}, nil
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
	return ids, nil
}
