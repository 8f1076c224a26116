package access

import (
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

// SeesSkill reports whether a skill exists as far as the viewer can tell.
func (v *Viewer) SeesSkill(s *skill.Skill) bool {
	return !s.Proposed() || v.SeesUnreleased(s.NamespaceID, s.Proposers...)
}

// SeesRevision reports whether a revision exists as far as the viewer can tell.
func (v *Viewer) SeesRevision(s *skill.Skill, rev *skill.Revision) bool {
	return rev.Status.Released() || v.SeesUnreleased(s.NamespaceID, rev.Author)
}

// SeesUnreleased reports whether the viewer may see work that review has not
// released: a maintainer may, and so may its authors. An author also needs the
// role proposer, because the read-only token that someone makes for an agent
// carries their principal, and that agent must not get unreviewed text.
func (v *Viewer) SeesUnreleased(namespaceID int64, authors ...string) bool {
	return v.Has(namespaceID, skill.Maintainer) || v.Has(namespaceID, skill.Proposer) && slices.Contains(authors, v.Principal)
}
