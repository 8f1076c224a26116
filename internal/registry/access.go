package registry

import (
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// role returns the viewer's role in a namespace, which is nil if there is none
// of that name or ID.
func (v *viewer) role(ns *skill.Namespace) skill.Role {
	switch {
	case ns == nil:
		return ""
	case v.admin:
		return skill.Admin
	case v.grants[ns.ID] != "":
		return v.grants[ns.ID]
	case ns.Public && v.readsPublic:
		return skill.Reader
	}
	return ""
}

func (v *viewer) has(namespaceID int64, role skill.Role) bool {
	return v.role(v.byID[namespaceID]).Covers(role)
}

// require returns the namespace if the viewer has the role there. One that the
// viewer may not read gets the very answer that an absent one does.
func (v *viewer) require(namespace string, role skill.Role) (*skill.Namespace, error) {
	if role != skill.Reader && v.principal == "" {
		return nil, errNoToken()
	}
	if err := skill.CheckNamespace(namespace); err != nil {
		return nil, err
	}
	ns := v.byName[namespace]
	held := v.role(ns)
	if held == "" {
		return nil, errNoNamespace(namespace)
	}
	if !held.Covers(role) {
		return nil, skill.Errorf(skill.ErrDenied, "this needs the role %s in namespace %q, and the token has %s", role, namespace, held)
	}
	return ns, nil
}

func (v *viewer) requireToken() error {
	if v.principal == "" {
		return errNoToken()
	}
	return nil
}

func (v *viewer) requireAdmin() error {
	if err := v.requireToken(); err != nil || v.admin {
		return err
	}
	return skill.Errorf(skill.ErrDenied, "this needs a registry admin's token")
}

// scope is the namespaces that a read covers.
type scope struct {
	// root is the namespace asked for, or nil for all.
	root *skill.Namespace
	// ids are in order of precedence. With a root, an earlier namespace's skill
	// hides a later one's of the same name, unless it is only Proposed.
	ids []int64
}

// scope returns a namespace with those that it includes, directly or through
// others, as far as the viewer may read them.
func (v *viewer) scope(namespace string) (scope, error) {
	ns, err := v.require(namespace, skill.Reader)
	if err != nil {
		return scope{}, err
	}
	ids := []int64{ns.ID}
	for i := 0; i < len(ids); i++ {
		for _, id := range v.byID[ids[i]].Includes {
			if v.has(id, skill.Reader) && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return scope{root: ns, ids: ids}, nil
}

// scopeOrAll is scope for a read that also takes "-".
func (v *viewer) scopeOrAll(namespace string) (scope, error) {
	if namespace != skill.AllNamespaces {
		return v.scope(namespace)
	}
	ids, err := v.namespacesWith(namespace, skill.Reader)
	return scope{ids: ids}, err
}

// namespacesWith returns the ID of a namespace in which the viewer needs a
// role or, for "-", the IDs of all in which it has that role.
func (v *viewer) namespacesWith(namespace string, role skill.Role) ([]int64, error) {
	if namespace != skill.AllNamespaces {
		ns, err := v.require(namespace, role)
		if err != nil {
			return nil, err
		}
		return []int64{ns.ID}, nil
	}
	if role != skill.Reader && v.principal == "" {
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

// seesSkill reports whether a skill exists as far as the viewer can tell.
func (v *viewer) seesSkill(s *skill.Skill) bool {
	return !s.Proposed() || v.seesUnreleased(s.NamespaceID, s.Proposers...)
}

// seesRevision reports whether a revision exists as far as the viewer can tell.
func (v *viewer) seesRevision(s *skill.Skill, rev *skill.Revision) bool {
	return rev.Status.Released() || v.seesUnreleased(s.NamespaceID, rev.Author)
}

// seesUnreleased asks an author for the role too, because the reader's token
// that someone makes for an agent has their principal.
func (v *viewer) seesUnreleased(namespaceID int64, authors ...string) bool {
	return v.has(namespaceID, skill.Maintainer) || v.has(namespaceID, skill.Proposer) && slices.Contains(authors, v.principal)
}

// choose returns the index of the skill that a name means among namesakes in a
// scope, or -1. A mere proposal hides no included skill from agents, so it
// comes last unless the viewer is reviewing.
func (v *viewer) choose(sc scope, namesakes []*skill.Skill, reviewing bool) int {
	best, bestRank := -1, 0
	for i, s := range namesakes {
		rank := slices.Index(sc.ids, s.NamespaceID)
		if s.Proposed() && !reviewing {
			rank += len(sc.ids)
		}
		if v.seesSkill(s) && (best < 0 || rank < bestRank) {
			best, bestRank = i, rank
		}
	}
	return best
}

// place fills in the name of a stored skill's namespace.
func (v *viewer) place(s *skill.Skill) *skill.Skill {
	s.Namespace = v.byID[s.NamespaceID].Name
	return s
}

// named returns those of the grants whose namespaces the viewer may read.
func (v *viewer) named(grants map[int64]skill.Role) []Grant {
	var named []Grant
	for _, ns := range v.namespaces {
		if role := grants[ns.ID]; role != "" && v.has(ns.ID, skill.Reader) {
			named = append(named, Grant{Namespace: ns.Name, Role: role})
		}
	}
	return named
}

func errNoNamespace(name string) error {
	return skill.Errorf(skill.ErrNotFound, "namespace %q does not exist, or needs a token that may read it", name).Because("NAMESPACE_NOT_FOUND")
}

func errNoSkill(namespace, name string) error {
	return skill.Errorf(skill.ErrNotFound, "namespace %q has no skill %q", namespace, name).Because("SKILL_NOT_FOUND")
}

func errNoRevision(ref skill.Ref) error {
	if !ref.Pinned() {
		return skill.Errorf(skill.ErrPrecondition, "skill %q has no default revision", ref.Name).Because("NO_DEFAULT_REVISION")
	}
	return skill.Errorf(skill.ErrNotFound, "there is no revision %.160q", ref).Because("REVISION_NOT_FOUND")
}
