package catalog

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file decides which skill a name means, among those that have it and those that have had it.

// claim is one skill's hold on a name in a scope. The lowest wins.
type claim struct {
	store.Match
	// former is nil if the skill has the name now.
	former *skill.FormerName
	// rank is the place of the name's namespace in the scope.
	rank int
}

// meant returns the one of some matches that a ref means to the viewer, with its namespace filled in.
//
// A former name keeps its place among the scope's namespaces, so no included skill takes it over. A revision
// that it had is served under that name still, to whoever may read the namespace that it was in. For anything
// else the name leads to the present one, if the viewer may read that.
func meant(v *access.Viewer, sc access.Scope, ref skill.Ref, matches []store.Match, reviewing bool) (m store.Match, found bool) {
	claims := claimsOn(v, sc, ref, matches, reviewing)
	if len(claims) == 0 {
		return m, false
	}
	best := slices.MinFunc(claims, func(a, b claim) int { return a.rank - b.rank })
	m, asked := best.Match, best.Skill.Address()
	if f := best.former; f != nil {
		asked = f.Address
		if f.Had(ref.Number) && m.Revision != nil && m.Revision.Status.Released() {
			m.Skill.NamespaceID, m.Skill.Name = f.NamespaceID, f.Name
			m.Revision.ServeAs(f.Name, &m.Manifest)
		} else if !v.ReadsMembersOf(m.Skill.NamespaceID) {
			return store.Match{}, false
		}
	}
	if now := m.Skill.Present(); now != asked && v.ReadsMembersOf(now.NamespaceID) {
		m.Skill.Renamed = &skill.Renamed{From: v.FullName(asked), To: v.FullName(now)}
	}
	if v.WithNamespace(m.Skill).OutOfReach && !sc.Set.Exists() { // A set's member has these frozen.
		m.Skill.DefaultNumber, m.Skill.CustomDescription, m.Skill.CustomDisplayName = 0, "", ""
	}
	return m, true
}

// Meant returns the one of [store.Queries.ResolveEver]'s matches that a load of a ref would give the viewer, or nil.
func Meant(v *access.Viewer, sc access.Scope, ref skill.Ref, matches []store.Match) *store.Match {
	if m, found := meant(v, sc, ref, matches, false); found {
		return &m
	}
	return nil
}

// claimsOn returns the claims on a ref's name of the skills that the viewer can see. A skill that is only
// proposed must not hide an included one from agents, so it comes last unless the viewer is reviewing.
// In a set, a member that has the name comes before any that had it. Elsewhere, the claims of former
// names are listed first, so that an old pin wins over a later skill of the same name and namespace.
func claimsOn(v *access.Viewer, sc access.Scope, ref skill.Ref, matches []store.Match, reviewing bool) (claims []claim) {
	for _, m := range matches {
		s := m.Skill
		if rank := slices.Index(sc.IDs, s.NamespaceID); rank >= 0 && s.Name == ref.Name && v.SeesSkill(s) {
			switch {
			case sc.Set.Exists():
				rank = -1
			case s.Proposed() && !reviewing:
				rank += len(sc.IDs)
			}
			claims = append(claims, claim{Match: m, rank: rank})
		}
		for i, f := range s.FormerNames {
			if rank := slices.Index(sc.IDs, f.NamespaceID); rank >= 0 && f.Means(ref) {
				claims = slices.Insert(claims, 0, claim{Match: m, former: &s.FormerNames[i], rank: rank})
			}
		}
	}
	return claims
}

// PresentName returns the namespace and the ref that a former name in ns stands for today, if the viewer
// may read them. Otherwise it returns those that it was given. The caller has checked the viewer's role in ns.
func (sv *Service) PresentName(ctx context.Context, v *access.Viewer, ns *skill.Namespace, ref skill.Ref) (string, skill.Ref, error) {
	namespace := ns.Name
	s, err := sv.store.SkillOnceCalled(ctx, ns.ID, ref)
	if s != nil && v.Has(s.NamespaceID, skill.Reader) {
		namespace, ref.Name = v.Namespace(s.NamespaceID).Name, s.Name
	}
	return namespace, ref, err
}
