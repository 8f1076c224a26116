package catalog

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Conversations name a revision by the namespace that holds it. This file keeps a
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
		"this access token reads only what the set %s has served, and the set has not served %q from that namespace", v.OnlySet(), ref).
		Because("REVISION_NOT_FOUND")
}
