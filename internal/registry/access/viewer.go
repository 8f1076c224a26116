package access

import (
	"maps"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Viewer is an authenticated caller, with the namespaces and roles as they
// stood when its request began. Use cases ask it what the caller may do and see.
type Viewer struct {
	*snapshot
	// Head is the database's head at the start of the request, or soon after. For a
	// viewer from [Service.AuthenticateCached] it can be older.
	Head store.Head
	// Principal is empty for an anonymous caller.
	Principal string
	// ShareKey says whose share of a queue or of memory the request uses: the
	// principal's or, without one, the address's.
	ShareKey string

	// name is what the OIDC provider calls the person behind Principal, if anything.
	name string
	// token is nil unless the caller sent one of the registry's own.
	token *skill.Token
	// identity is nil unless it sent an OIDC token.
	identity    *skill.Identity
	admin       bool
	grants      skill.Grants
	readsPublic bool
	// maker is nil unless the token is for one set. See settoken.go.
	maker *Viewer
}

// Namespace returns the namespace with that ID, or nil. It checks no role.
func (v *Viewer) Namespace(id int64) *skill.Namespace { return v.byID[id] }

// role returns the viewer's roles in a namespace. A nil namespace, as from a
// lookup that missed, gives none.
func (v *Viewer) role(ns *skill.Namespace) skill.Roles {
	switch {
	case ns == nil:
		return 0
	case v.admin:
		return skill.Admin.Roles()
	case ns.Public && v.readsPublic:
		return v.grants.In(ns.ID) | skill.Reader.Roles()
	}
	return v.grants.In(ns.ID)
}

// Has reports whether the viewer can do all that a role can in a namespace.
func (v *Viewer) Has(namespaceID int64, role skill.Role) bool {
	return v.role(v.byID[namespaceID]).Covers(role)
}

// HasEverywhere reports whether the viewer has a role over the whole registry, and so in later namespaces too.
func (v *Viewer) HasEverywhere(role skill.Role) bool {
	return v.admin || v.grants[skill.Everywhere].Covers(role)
}

// CheckerOf says where the viewer's verdict on a check counts: everywhere, or else in those
// namespaces. A team does not vouch for itself on a check that the policy requires, so only
// a checker whom an admin appointed counts for one.
func (v *Viewer) CheckerOf(check string) (everywhere bool, namespaces []int64) {
	if v.HasEverywhere(skill.Checker) {
		return true, nil
	}
	for _, ns := range v.namespacesOf(v.grants) {
		if held := v.role(ns); held.Covers(skill.Checker) && (held.Appointed() || !slices.Contains(ns.Policy.RequiredChecks, check)) {
			namespaces = append(namespaces, ns.ID)
		}
	}
	return false, namespaces
}

// IsAppointedChecker reports whether the viewer is a checker in a namespace by an admin's choice.
func (v *Viewer) IsAppointedChecker(namespaceID int64) bool {
	return v.role(v.byID[namespaceID]).Appointed()
}

// MayNotRead reports whether a namespace exists and the viewer may not read a set's members from it.
func (v *Viewer) MayNotRead(namespaceID int64) bool {
	return v.byID[namespaceID] != nil && !v.ReadsMembersOf(namespaceID)
}

// Require returns the namespace if the viewer has the role there. One in which the
// viewer has no role gives the same error as one that does not exist.
func (v *Viewer) Require(namespace string, role skill.Role) (*skill.Namespace, error) {
	if role != skill.Reader && v.Principal == "" {
		return nil, errNoToken()
	}
	if scope, err := skill.ParseScope(namespace); err != nil {
		return nil, err
	} else if err := v.RefuseSetToken(); err != nil {
		return nil, err
	} else if scope.Set != "" {
		return nil, fault.Errorf(fault.ErrInvalid,
			"%q is a set, through which skills can only be searched, listed and loaded; use its namespace, %q",
			namespace, scope.Namespace).Because("SET_IS_READ_ONLY")
	}
	ns := v.byName[namespace]
	held := v.role(ns)
	if held == 0 {
		return nil, ErrNoNamespace(namespace)
	}
	if !held.Covers(role) {
		advice := ""
		if !held.Covers(skill.Reader) {
			advice = "; a checker only reads what awaits a check and reports on it: see skillctl check list"
		}
		return nil, fault.Errorf(fault.ErrDenied, "this needs the role %s in namespace %q, and the token has %s%s",
			role, namespace, held, advice)
	}
	return ns, nil
}

// RequireSomewhere fails unless the viewer has the role in at least one namespace.
func (v *Viewer) RequireSomewhere(role skill.Role) error {
	if err := v.requireToken(); err != nil || v.HasEverywhere(role) {
		return err
	}
	for id := range v.grants {
		if v.Has(id, role) {
			return nil
		}
	}
	return fault.Errorf(fault.ErrDenied, "a request of this size needs the role %s in a namespace", role)
}

func (v *Viewer) requireToken() error {
	if v.Principal == "" {
		return errNoToken()
	}
	return nil
}

func (v *Viewer) requireAdmin() error {
	if err := v.requireToken(); err != nil || v.admin {
		return err
	}
	return fault.Errorf(fault.ErrDenied, "this needs a registry admin's token")
}

// WithNamespace fills in s.Namespace and s.Signers, which the store leaves empty, and returns s. For a token
// for one set, it also drops the tags of other revisions than the member.
//
// An old pin or a set's member can be of a skill that has since moved where the viewer may not read.
// What is set on the skill is then that namespace's, so it is dropped too.
func (v *Viewer) WithNamespace(s *skill.Skill) *skill.Skill {
	ns := v.byID[s.NamespaceID]
	s.Namespace, s.Signers = ns.Name, ns.Signers
	if now := s.Present().NamespaceID; now != s.NamespaceID && !v.ReadsMembersOf(now) {
		s.OutOfReach, s.Labels, s.Attributes, s.Tags, s.Deprecation = true, nil, nil, nil, skill.Deprecation{}
	}
	if v.maker != nil {
		s.Tags = maps.Clone(s.Tags)
		maps.DeleteFunc(s.Tags, func(_ string, number int) bool { return number != s.DefaultNumber })
	}
	return s
}

// FullName names an address's namespace. It checks no role.
func (v *Viewer) FullName(a skill.Address) skill.FullName {
	return skill.FullName{Namespace: v.byID[a.NamespaceID].Name, Name: a.Name}
}

// knownGrants names the grants, but for those in namespaces that are hidden from the viewer.
func (v *Viewer) knownGrants(grants skill.Grants) []Grant {
	var named []Grant
	add := func(namespace string, roles skill.Roles) {
		for _, role := range roles.Names() {
			named = append(named, Grant{Namespace: namespace, Role: role})
		}
	}
	add(skill.AllNamespaces, grants[skill.Everywhere])
	for _, ns := range v.namespacesOf(grants) {
		if v.role(ns) != 0 {
			add(ns.Name, grants[ns.ID])
		}
	}
	return named
}

// grantedIn returns the key under which the viewer may give a role in a namespace or, for "-", in all.
func (v *Viewer) grantedIn(namespace string, role, needed skill.Role) (int64, error) {
	if namespace != skill.AllNamespaces {
		ns, err := v.Require(namespace, needed)
		if err != nil {
			return 0, err
		}
		return ns.ID, role.Check()
	}
	if !v.admin {
		return 0, fault.Errorf(fault.ErrDenied, "only a registry admin can give a role in all namespaces")
	}
	if role != skill.Auditor && role != skill.Checker {
		return 0, fault.Errorf(fault.ErrInvalid, "only the roles auditor and checker can be given in all namespaces, and not %.40q", role)
	}
	return skill.Everywhere, nil
}

// namespacesOf returns the namespaces of some grants that still exist, in order of name.
func (v *Viewer) namespacesOf(grants skill.Grants) (found []*skill.Namespace) {
	for id := range grants {
		if ns := v.byID[id]; ns != nil {
			found = append(found, ns)
		}
	}
	slices.SortFunc(found, func(a, b *skill.Namespace) int { return strings.Compare(a.Name, b.Name) })
	return found
}

// ErrNoNamespace is the error for a namespace that is absent, or hidden from the caller.
func ErrNoNamespace(name string) error {
	return fault.Errorf(fault.ErrNotFound, "namespace %q does not exist, or needs a token that may read it", name).
		Because("NAMESPACE_NOT_FOUND")
}

// PrincipalName is what an OIDC provider calls the person behind the principal, if anything.
func (v *Viewer) PrincipalName() string { return v.name }

// AuditEvent describes something that the viewer did in a namespace or, if ns is
// nil, to the registry as a whole. details alternate keys and values.
func (v *Viewer) AuditEvent(action string, ns *skill.Namespace, details ...string) skill.AuditEvent {
	e := skill.AuditEvent{Principal: v.Principal, PrincipalName: v.name, Action: action, Details: map[string]string{}}
	if v.token != nil {
		e.TokenID = v.token.ID
	}
	if ns != nil {
		e.NamespaceID, e.Namespace = ns.ID, ns.Name
	}
	for i := 0; i < len(details); i += 2 {
		e.Details[details[i]] = details[i+1]
	}
	return e
}

// IsAdmin reports whether the viewer is a registry admin.
func (v *Viewer) IsAdmin() bool { return v.admin }
