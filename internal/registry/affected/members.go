package affected

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxGaps is how many missing siblings get a warning each.
const maxGaps = 20

// Gaps are the siblings that a set's members have in its namespace, and lack in the set. The zero Gaps has none.
type Gaps struct {
	namespace  string
	gaps       []*gap
	incomplete bool
}

type gap struct {
	sibling    party
	dependents []party
	// removed is true if the change takes the sibling out of the set.
	removed bool
}

// UnknownGaps stands for the gaps of a set whose members could not be read.
func UnknownGaps() Gaps { return Gaps{incomplete: true} }

// GapsIn finds the gaps that a set of a namespace has after its members change. It never fails, since
// nothing may stand in the way of a rollback.
func (sv *Service) GapsIn(ctx context.Context, v *access.Viewer, ns *skill.Namespace, before, after []store.Member) Gaps {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	gaps, err := sv.findGaps(ctx, v, ns, before, after)
	slices.SortFunc(gaps, func(a, b *gap) int {
		switch {
		case a.removed == b.removed:
			return strings.Compare(a.sibling.name, b.sibling.name)
		case a.removed:
			return -1
		}
		return 1
	})
	return Gaps{namespace: ns.Name, gaps: gaps, incomplete: err != nil}
}

func (sv *Service) findGaps(ctx context.Context, v *access.Viewer, ns *skill.Namespace, before, after []store.Member) ([]*gap, error) {
	var keys []store.SkillRevision
	// A member is named as it joined the set. Its skill may since have moved to where the viewer cannot read.
	named := map[int64]party{}
	for _, m := range after {
		if v.Has(m.NamespaceID, skill.Reader) {
			named[m.SkillID] = partyIn(v, m.NamespaceID, m.Name)
			keys = append(keys, store.SkillRevision{SkillID: m.SkillID, Number: m.Number})
		}
	}
	mentioners, err := sv.store.MentionersAmong(ctx, keys)
	if err != nil || len(mentioners) == 0 {
		return nil, err
	}
	index, err := sv.finder.Index(ctx, v.Head)
	if err != nil {
		return nil, err
	}
	scope, had, has := servedThrough(v, ns), servedOf(before), servedOf(after)
	var unlisted []store.SkillRevision
	for _, m := range before {
		if m.LeftOut == "" && !has.includes(m.SkillID, m.Name) && index.Get(scope, m.SkillID) == nil {
			unlisted = append(unlisted, store.SkillRevision{SkillID: m.SkillID, Number: m.Number})
		}
	}
	leaving, err := sv.asMembers(ctx, unlisted)
	if err != nil {
		return nil, err
	}
	leavingByWord := map[string][]*skill.Skill{}
	for _, m := range before {
		if s := leaving[store.SkillRevision{SkillID: m.SkillID, Number: m.Number}]; s != nil {
			s.NamespaceID, s.Name = m.NamespaceID, m.Name
			for _, word := range search.MentionsOf(s) {
				leavingByWord[word] = append(leavingByWord[word], s)
			}
		}
	}
	var gaps []*gap
	byName := map[string]*gap{}
	note := func(m store.Mentioner, sibling *skill.Skill) {
		g := byName[sibling.Name]
		if g == nil {
			g = &gap{sibling: partyIn(v, sibling.NamespaceID, sibling.Name), removed: had.includes(sibling.ID, sibling.Name)}
			byName[sibling.Name], gaps = g, append(gaps, g)
		}
		g.dependents = append(g.dependents, named[m.SkillID])
	}
	for _, m := range mentioners {
		for _, word := range m.Mentions {
			for _, s := range leavingByWord[word] {
				if search.MayMean(s, originOf(m), word) {
					note(m, s)
				}
			}
		}
		for _, d := range siblingsOf(index, scope, m) {
			if !has.includes(d.ID, d.Name) {
				note(m, &d.Skill)
			}
		}
	}
	return gaps, nil
}

// served is what a set serves. A sibling is there if its skill is, or another answers to its name.
type served struct {
	ids   map[int64]bool
	names map[string]bool
}

func servedOf(members []store.Member) served {
	s := served{map[int64]bool{}, map[string]bool{}}
	for _, m := range members {
		if m.LeftOut == "" {
			s.ids[m.SkillID], s.names[m.Name] = true, true
		}
	}
	return s
}

func (s served) includes(id int64, name string) bool { return s.ids[id] || s.names[name] }

// Warnings words the gaps for the caller, starting with those that the change makes by a removal.
func (g Gaps) Warnings() (warnings []skill.Warning) {
	for _, one := range g.gaps[:min(len(g.gaps), maxGaps)] {
		code, verb := skill.CodeMissingSibling, "lacks"
		if one.removed {
			code, verb = skill.CodeAffectsSkills, "loses"
		}
		warnings = append(warnings, skill.Warning{Code: code, Message: fmt.Sprintf("the set %s %s, on which these members depend: %s",
			verb, list([]party{one.sibling}, "/"), list(one.dependents, "/"))})
	}
	if more := len(g.gaps) - maxGaps; more > 0 {
		warnings = append(warnings, skill.Warning{
			Code: skill.CodeMissingSibling, Message: fmt.Sprintf("the set lacks %d more of its members' siblings", more),
		})
	}
	if g.incomplete {
		warnings = append(warnings, skill.Warning{
			Code: skill.CodeAffectsUnknown, Message: "the search for its members' siblings did not finish, so the set may lack some",
		})
	}
	return warnings
}

// AuditDetails returns the keys and values, alternating, that tell an audit event of the gaps. As
// [Report.Audit] does, it names only the skills of the set's own namespace.
func (g Gaps) AuditDetails() []string {
	var siblings, dependents []party
	for _, one := range g.gaps {
		if own := within(g.namespace, one.dependents); one.sibling.namespace == g.namespace && len(own) > 0 {
			siblings, dependents = append(siblings, one.sibling), append(dependents, own...)
		}
	}
	if siblings == nil {
		return nil
	}
	return []string{"missingSiblings", list(siblings, "/"), "dependents", list(dependents, "/")}
}
