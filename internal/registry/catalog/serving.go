package catalog

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxServingSets is how many sets an answer to "what do agents get?" lists.
const maxServingSets = 50

// Serving says what agents get of the skill that a name means in a scope.
func (sv *Service) Serving(ctx context.Context, c access.Caller, scope, name string) (skill.Serving, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return skill.Serving{}, err
	}
	s, err := sv.skillNamed(ctx, v, scope, name, true)
	if err != nil {
		return skill.Serving{}, err
	}
	if skill.IsSet(scope) {
		return skill.Serving{Name: s.Name, Through: scope, State: s.TargetState, Current: s.DefaultNumber}, nil
	}
	return sv.serving(ctx, v, s, nil)
}

// ServingWithout says what agents would get if the revision that ref pins were yanked or quarantined.
func (sv *Service) ServingWithout(
	ctx context.Context, c access.Caller, namespace string, ref skill.Ref, as skill.Status,
) (skill.Serving, error) {
	v, _, err := sv.access.Authorize(ctx, c, namespace, skill.Publisher)
	if err != nil {
		return skill.Serving{}, err
	}
	m, err := sv.visibleRevision(ctx, v, Selector{Namespace: namespace, Ref: ref, Inspect: true}, false)
	if err != nil {
		return skill.Serving{}, err
	}
	copies, err := sv.store.Copies(ctx, []int64{m.Skill.NamespaceID}, m.Revision.Digest)
	if err != nil {
		return skill.Serving{}, err
	}
	// A skill that was renamed can have the same files twice, once under each name. A quarantine
	// reaches both, and after a yank of the later one the earlier one does not take its place.
	s, changed, passedOver := *m.Skill, map[int]skill.Status{m.Revision.Number: as}, []int{m.Revision.Number}
	for _, twin := range copies {
		if twin.SkillID != s.ID || !twin.Live || !skill.Loads(skill.Active, skill.Status(twin.Status)) {
			continue
		}
		if as == skill.Quarantined {
			changed[twin.Number] = as
		}
		if as == skill.Quarantined || twin.Number < m.Revision.Number {
			passedOver = append(passedOver, twin.Number)
		}
	}
	if changed[s.DefaultNumber] != "" {
		if s.DefaultNumber, err = sv.store.Successor(ctx, m.Skill, passedOver...); err != nil {
			return skill.Serving{}, err
		}
	}
	return sv.serving(ctx, v, &s, changed)
}

// ServingOf says what agents get of a skill that the caller has just read or written. After a dry run, the
// skill and the revision that it changed are as the write would have left them. changed may be nil.
func (sv *Service) ServingOf(ctx context.Context, c access.Caller, s *skill.Skill, changed *skill.Revision) (skill.Serving, error) {
	v, err := sv.access.Authenticate(ctx, c.Counted())
	if err != nil {
		return skill.Serving{}, err
	}
	if changed == nil {
		return sv.serving(ctx, v, s, nil)
	}
	return sv.serving(ctx, v, s, map[int]skill.Status{changed.Number: changed.Standing()})
}

// serving describes a skill as it is given, which a dry run may not have stored. changed has, by number,
// the standings that take the place of stored ones.
func (sv *Service) serving(ctx context.Context, v *access.Viewer, s *skill.Skill, changed map[int]skill.Status) (skill.Serving, error) {
	if s.OutOfReach || !v.Has(s.NamespaceID, skill.Reader) {
		return skill.Serving{}, skill.ErrNoSkill(s.Namespace, s.Name)
	}
	answer := skill.Serving{Name: s.Name, State: s.TargetState, Current: s.DefaultNumber, Unreleased: s.Proposed()}
	if s.Proposed() { // It hides no included skill yet.
		answer.Included = sv.IncludedNamesake(ctx, v, v.Namespace(s.NamespaceID), s.Name)
	}
	for _, tag := range slices.Sorted(maps.Keys(s.Tags)) {
		answer.Tags = append(answer.Tags, skill.Way{Name: skill.Ref{Name: s.Name, Tag: tag}.String(), Revision: s.Tags[tag]})
	}
	var err error
	if answer.Sets, answer.MoreSets, err = sv.setsThatHave(ctx, v, s); err != nil {
		return answer, err
	}
	if s.DefaultNumber == 0 {
		if answer.Withdrawn.Revision, err = sv.store.NewestRevision(ctx, s.ID, math.MaxInt32, skill.Yanked, skill.Quarantined); err != nil {
			return answer, err
		}
		for number, standing := range changed {
			if standing == skill.Yanked || standing == skill.Quarantined {
				answer.Withdrawn.Revision = max(answer.Withdrawn.Revision, number)
			}
		}
	}
	return answer, sv.fillStandings(ctx, s, changed, &answer)
}

// setsThatHave returns a skill's sets among the namespaces that the viewer may read, and counts those that do not fit.
func (sv *Service) setsThatHave(ctx context.Context, v *access.Viewer, s *skill.Skill) (sets []skill.Way, more int, err error) {
	readable, _ := v.NamespacesWith(skill.AllNamespaces, skill.Reader) // It cannot fail for a reader.
	places, err := sv.store.Places(ctx, readable, s.ID, maxServingSets)
	for _, p := range places {
		set := skill.Scope{Namespace: v.Namespace(p.SetNamespaceID).Name, Set: p.SetName}
		way := skill.Way{Name: set.String(), Revision: p.Number, Follows: p.Follow}
		if p.Name != s.Name {
			way.OldName = p.Name
		}
		sets, more = append(sets, way), p.Total-len(places)
	}
	slices.SortFunc(sets, func(a, b skill.Way) int { return strings.Compare(a.Name, b.Name) })
	return sets, more, err
}

// fillStandings reads, in one query, the standing of each revision that an answer names.
func (sv *Service) fillStandings(ctx context.Context, s *skill.Skill, changed map[int]skill.Status, answer *skill.Serving) error {
	var ways []*skill.Way
	for _, list := range [][]skill.Way{answer.Tags, answer.Sets} {
		for i := range list {
			ways = append(ways, &list[i])
		}
	}
	if answer.Withdrawn.Revision != 0 {
		ways = append(ways, &answer.Withdrawn)
	}
	if len(ways) == 0 {
		return nil
	}
	keys := make([]store.SkillRevision, len(ways))
	for i, w := range ways {
		keys[i] = store.SkillRevision{SkillID: s.ID, Number: w.Revision}
	}
	stored, err := sv.store.Standings(ctx, keys)
	standings := map[int]skill.Status{}
	for _, one := range stored {
		standings[one.Number] = one.Status()
	}
	maps.Copy(standings, changed)
	for _, w := range ways {
		w.Standing = cmp.Or(standings[w.Revision], skill.Deleted) // It has been erased.
	}
	return err
}
