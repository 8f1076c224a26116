package access

import (
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// A token for one set has no role anywhere, not even in a public namespace, so a use case that
// knows nothing of such tokens refuses them. Only [Viewer.Scope], [Viewer.PinScope] and
// [Viewer.ReadsMembersOf] let one in.

// limitToSet makes a new token one for the set that a scope names.
func (v *Viewer) limitToSet(t *skill.Token, text string) error {
	scope, err := skill.ParseScope(text)
	if err != nil {
		return err
	}
	if scope.Set == "" || scope.Version != 0 {
		return fault.Errorf(fault.ErrInvalid, "%q must name a set with no version, such as payments.prod", text)
	}
	ns, err := v.Require(scope.Namespace, skill.Maintainer)
	if err != nil {
		return err
	}
	set := v.Set(ns, scope.Set)
	if set == nil {
		return skill.ErrNoSet(ns.Name, scope.Set)
	}
	t.Set = &skill.SetLimit{NamespaceID: ns.ID, Scope: scope.String(), First: set.First, MakerAdmin: v.admin, MakerGrants: v.grants}
	return nil
}

// makerOf returns the maker of a token for one set, with the roles that the snapshot leaves to them.
func (a *Service) makerOf(known *snapshot, t *skill.Token, allowAnonymous bool) *Viewer {
	roles := a.rolesOfToken(known, &skill.Token{ID: "maker of " + t.ID, Admin: t.Set.MakerAdmin, Grants: t.Set.MakerGrants, Basis: t.Basis})
	return &Viewer{snapshot: known, admin: roles.admin, grants: roles.grants, readsPublic: roles.readPublic(t, allowAnonymous)}
}

// setOf returns the set that a token is for, or nil if that has been deleted. A set that has been
// made again under its name is another set.
func (v *Viewer) setOf(limit *skill.SetLimit) *skill.Set {
	ns := v.byID[limit.NamespaceID]
	if ns == nil {
		return nil
	}
	_, name, _ := strings.Cut(limit.Scope, ".")
	if set := v.Set(ns, name); set != nil && set.First == limit.First {
		return set
	}
	return nil
}

// OnlySet returns the scope of the one set that the viewer's token is for, or "" if it is not such a token.
func (v *Viewer) OnlySet() string {
	if v.maker == nil {
		return ""
	}
	return v.token.Set.Scope
}

// RefuseSetToken fails if the viewer's token is for one set.
func (v *Viewer) RefuseSetToken() error {
	if v.maker == nil {
		return nil
	}
	return fault.Errorf(fault.ErrDenied, "this token only searches and loads through the set %s; give %[1]s as the namespace", v.OnlySet()).
		Because("TOKEN_FOR_ONE_SET")
}

// requireScope returns the namespace of a scope that the viewer may read through.
func (v *Viewer) requireScope(scope skill.Scope) (*skill.Namespace, error) {
	if scope.Current().String() != v.OnlySet() {
		return v.Require(scope.Namespace, skill.Reader)
	}
	limit := v.token.Set
	if !v.ReadsMembersOf(limit.NamespaceID) && v.byID[limit.NamespaceID] != nil {
		return nil, fault.Errorf(fault.ErrDenied, "this token is for the set %s, which its maker may no longer read", limit.Scope).
			Because("TOKEN_FOR_ONE_SET")
	}
	if v.setOf(limit) == nil {
		return nil, fault.Errorf(fault.ErrDenied, "this token was for the set %s, which has been deleted; "+
			"a new set of that name needs a new token", limit.Scope).Because("TOKEN_FOR_ONE_SET")
	}
	return v.byID[limit.NamespaceID], nil
}

// ReadsMembersOf reports whether the viewer, reading through a set, gets its members from a namespace.
func (v *Viewer) ReadsMembersOf(namespaceID int64) bool {
	if v.maker != nil {
		return v.maker.Has(namespaceID, skill.Reader)
	}
	return v.Has(namespaceID, skill.Reader)
}

// PinScope is [Viewer.Scope] for a read of the one revision that a ref selects.
//
// Clients ask the namespace that holds a skill for a revision by its number, so that they keep it
// when the set moves on. A token for one set may do that too. The scope then has ServedBy, which
// the use case must check, and no IDs if the namespace is absent or hidden.
func (v *Viewer) PinScope(text string, ref skill.Ref) (Scope, error) {
	if v.maker == nil || ref.Number == 0 || ref.Qualified != "" || skill.CheckNamespace(text) != nil {
		return v.Scope(text)
	}
	own, err := v.Scope(v.OnlySet())
	if err != nil {
		return Scope{}, err
	}
	sc := Scope{Root: own.Root, IDs: []int64{}, ServedBy: own.Set}
	if id := v.MembersNamespace(text); id != 0 {
		sc.IDs = append(sc.IDs, id)
	}
	return sc, nil
}

// MembersNamespace returns the ID of a namespace for which [Viewer.ReadsMembersOf] holds, or 0.
func (v *Viewer) MembersNamespace(name string) int64 {
	if ns := v.byName[name]; ns != nil && v.ReadsMembersOf(ns.ID) {
		return ns.ID
	}
	return 0
}
