package catalog

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Conversations and installs name a revision by the namespace that holds it. This file keeps a
// token for one set to those revisions that some version of its set has had.

// servedPin returns the one of the matches for a numbered ref that the set sc.ServedBy has had.
// Its refusal is the same whether or not the namespace, the skill or the revision exists.
func (sv *Service) servedPin(
	ctx context.Context, v *access.Viewer, sc access.Scope, ref skill.Ref, matches []store.Match,
) (store.Match, error) {
	for i := range matches {
		m, found := meant(v, sc, ref, matches[i:i+1], false)
		if !found || m.Revision == nil || !v.ReadsMembersOf(m.Skill.NamespaceID) || !v.SeesRevision(m.Skill, m.Revision) {
			continue
		}
		had, err := sv.store.EverMember(ctx, sc.ServedBy, store.SkillRevision{SkillID: m.Skill.ID, Number: m.Revision.Number})
		if err != nil {
			return store.Match{}, err
		}
		if had {
			// What is set on the skill now may be about a later revision.
			m.Skill = new(*m.Skill)
			m.Skill.DefaultNumber, m.Skill.CustomDescription, m.Skill.CustomDisplayName = m.Revision.Number, "", ""
			v.WithNamespace(m.Skill)
			return m, nil
		}
	}
	// A denial would make a client drop all that it has loaded.
	return store.Match{}, fault.Errorf(fault.ErrNotFound,
		"this token reads only what the set %s has served, and that namespace has no such revision %q", v.OnlySet(), ref).
		Because("REVISION_NOT_FOUND")
}

// keepServed makes the installs that the set of the viewer's token has never had look like those
// of a namespace that it cannot read. It returns a test of whether the set has had a revision.
func (sv *Service) keepServed(ctx context.Context, v *access.Viewer, keys []installKey) (func(store.Copy) bool, error) {
	if v.OnlySet() == "" {
		return func(store.Copy) bool { return true }, nil
	}
	sc, err := v.Scope(v.OnlySet())
	if err != nil {
		return nil, err
	}
	digests := make([]string, len(keys))
	for i, key := range keys {
		digests[i] = key.digest
	}
	had, err := sv.store.EverMembersByDigest(ctx, sc.Set, digests)
	for i, key := range keys {
		if len(had[key.digest]) == 0 {
			keys[i].namespace = 0
		}
	}
	return func(cp store.Copy) bool {
		return slices.Contains(had[cp.Digest], store.SkillRevision{SkillID: cp.SkillID, Number: cp.Number})
	}, err
}
