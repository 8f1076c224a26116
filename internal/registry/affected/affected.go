// Package affected works out who relies on a skill that is about to be taken away: the sets that
// serve it, and the skills that have it as a sibling. Curation and sets tell people what it finds.
//
// Start at [Service.Withdrawing]. report.go words the answer, and members.go asks the same of a set.
package affected

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// Patience bounds how long a request waits to learn who is affected.
	Patience = 2 * time.Second
	// maxMentioners is how many revisions that mention one skill's name are looked at.
	maxMentioners = 2000
)

// Service finds who is affected. Its callers have checked the viewer's role. It looks only
// in the namespaces that the viewer may read.
type Service struct {
	store  *store.Store
	finder *finder.Finder
}

// New returns a service.
func New(s *store.Store, f *finder.Finder) *Service { return &Service{store: s, finder: f} }

// Withdrawing reports who would lose some revisions if they stopped being served. The number 0 stands for
// a whole skill. It never fails, since nothing may stand in the way of a recall: the report says if it is incomplete.
func (sv *Service) Withdrawing(ctx context.Context, v *access.Viewer, lost ...store.SkillRevision) Report {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	w := &withdrawal{Service: sv, v: v, report: Report{losses: map[int64]*loss{}}}
	w.readable, _ = v.NamespacesWith(skill.AllNamespaces, skill.Reader) // It cannot fail for a reader.
	if err := w.survey(ctx, lost); err != nil {
		w.report.incomplete = true
	}
	return w.report
}

// withdrawal is the state of one call of [Service.Withdrawing].
type withdrawal struct {
	*Service
	v        *access.Viewer
	readable []int64
	report   Report
}

func (w *withdrawal) survey(ctx context.Context, lost []store.SkillRevision) error {
	numbers := map[int64][]int{}
	for _, key := range lost {
		numbers[key.SkillID] = append(numbers[key.SkillID], key.Number)
	}
	memberships, err := w.store.Memberships(ctx, w.readable, lost)
	if err != nil {
		return err
	}
	places := map[int64][]store.Membership{}
	for _, m := range memberships {
		places[m.SkillID] = append(places[m.SkillID], m)
	}
	for _, id := range slices.Sorted(maps.Keys(numbers)) {
		if err := w.surveySkill(ctx, id, numbers[id], places[id]); err != nil {
			return err
		}
	}
	return nil
}

// surveySkill notes who loses some revisions of one skill. places are where sets serve those.
func (w *withdrawal) surveySkill(ctx context.Context, id int64, numbers []int, places []store.Membership) error {
	found, err := w.store.SkillsByID(ctx, id)
	if err != nil || len(found) == 0 || found[0].DeletedAt != nil {
		return err
	}
	s, l := found[0], &loss{}
	w.report.losses[id] = l
	next, err := w.nextDefault(ctx, s, numbers)
	if err != nil {
		return err
	}
	// A dependent misses the skill in each set that loses it and, if no default is left, everywhere.
	var losing []store.Membership
	for _, m := range places {
		set := partyIn(w.v, m.SetNamespaceID, m.SetName)
		if m.Follow && m.Number == s.DefaultNumber && next != 0 {
			set.name += fmt.Sprintf(" (unless it follows to revision %d)", next)
		} else {
			losing = append(losing, m)
		}
		l.sets = append(l.sets, set)
	}
	var namespaces []int64
	if next == 0 && s.Default != nil {
		namespaces = slices.DeleteFunc(slices.Clone(w.readable), func(ns int64) bool {
			return !slices.Contains(w.v.Reachable(w.v.Namespace(ns)), s.NamespaceID)
		})
	}
	if len(namespaces)+len(losing) == 0 {
		return nil
	}
	l.dependents, err = w.dependents(ctx, s, namespaces, losing)
	return err
}

// nextDefault returns the default revision that a skill would have without some revisions, or 0.
func (w *withdrawal) nextDefault(ctx context.Context, s *skill.Skill, without []int) (int, error) {
	if slices.Contains(without, 0) {
		return 0, nil
	}
	if !slices.Contains(without, s.DefaultNumber) {
		return s.DefaultNumber, nil
	}
	return w.store.Successor(ctx, s, without...)
}

// dependents returns the skills that have s as a sibling, among those of some namespaces and of the sets in which it has some places.
func (w *withdrawal) dependents(
	ctx context.Context, s *skill.Skill, namespaces []int64, places []store.Membership,
) (found []party, err error) {
	placeIn, keys := map[int64]store.Membership{}, map[store.SkillRevision]bool{}
	for _, m := range places {
		placeIn[m.SetID], keys[m.SkillRevision] = m, true
	}
	members, err := w.asMembers(ctx, slices.Collect(maps.Keys(keys)))
	if err != nil {
		return nil, err
	}
	var words []string
	if s.Default != nil {
		words = search.MentionsOf(s)
	}
	for _, member := range members {
		words = append(words, search.MentionsOf(member)...)
	}
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	mentioners, err := w.store.Mentioners(ctx, words, namespaces, slices.Collect(maps.Keys(placeIn)), maxMentioners)
	if err != nil || len(mentioners) == 0 {
		return nil, err
	}
	w.report.incomplete = w.report.incomplete || len(mentioners) == maxMentioners
	index, err := w.finder.Index(ctx, w.v.Head)
	if err != nil {
		return nil, err
	}
	for _, m := range mentioners {
		if !w.v.Has(m.NamespaceID, skill.Reader) { // It may have moved there since it joined a set.
			m.NamespaceID, m.Name = m.MemberNamespaceID, m.MemberName
		}
		if m.SkillID == s.ID || !w.v.Has(m.NamespaceID, skill.Reader) {
			continue
		}
		m.Mentions = slices.DeleteFunc(m.Mentions, func(word string) bool { return !slices.Contains(words, word) })
		place := placeIn[m.SetID]
		scope := servedThrough(w.v, w.v.Namespace(cmp.Or(place.SetNamespaceID, m.NamespaceID)))
		depends := slices.ContainsFunc(siblingsOf(index, scope, m), func(d *search.Document) bool { return d.ID == s.ID })
		if member := members[place.SkillRevision]; member != nil && index.Get(scope, s.ID) == nil {
			depends = slices.ContainsFunc(m.Mentions, func(word string) bool { return search.MayMean(member, originOf(m), word) })
		}
		if depends {
			found = append(found, partyIn(w.v, m.NamespaceID, m.Name))
		}
	}
	return found, nil
}

// asMembers returns the skills of some revisions as a set has them, each with that revision as its default.
// A set can serve a skill that its namespace's index does not: one that has no default, or that another hides.
func (sv *Service) asMembers(ctx context.Context, keys []store.SkillRevision) (map[store.SkillRevision]*skill.Skill, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	matches, err := sv.store.MatchesByKey(ctx, keys)
	members := map[store.SkillRevision]*skill.Skill{}
	for i, m := range matches {
		if m.Skill != nil && m.Revision != nil {
			member := new(*m.Skill)
			member.Default = m.Revision
			members[keys[i]] = member
		}
	}
	return members, err
}

func partyIn(v *access.Viewer, namespaceID int64, name string) party {
	return party{namespace: v.Namespace(namespaceID).Name, name: name}
}

func servedThrough(v *access.Viewer, ns *skill.Namespace) search.Filter {
	return catalog.ServedIn(access.Scope{Root: ns, IDs: v.Reachable(ns)})
}

func originOf(m store.Mentioner) skill.Origin {
	return skill.Origin{Repository: m.Repository, Plugins: m.Plugins}
}

// siblingsOf returns the skills that a load of a revision through a namespace lists as its siblings.
func siblingsOf(index *search.Index, scope search.Filter, m store.Mentioner) []*search.Document {
	meant := index.Meant(scope, originOf(m), m.Mentions...)
	return slices.DeleteFunc(meant, func(d *search.Document) bool { return d == nil || d.Name == m.Name })
}
