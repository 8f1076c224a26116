package catalog

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

// scanBatch is how many skills are scored before another list gets a turn.
const scanBatch = 64

// ListRanked is ListSkills for the skills that a search covers, with the highest
// score first. It is for expressions that Search cannot answer, and costs more: each page
// scores every skill that has the words (see [search.Index.WithWords]).
//
// req.Match and score are given only the fields that a [Hit] holds. req.MatchKey must
// identify score too.
func (sv *Service) ListRanked(
	ctx context.Context, c access.Caller, req ListRequest, words [][]string, score func(*skill.Skill) (int, bool),
) (page.Listing[*skill.Skill], error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	var ranking []rankedSkill
	err = sv.queues.Scan(ctx, v, req.Namespace, func() (err error) {
		ranking, err = sv.rankAll(ctx, v, req, words, score)
		return err
	})
	if err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	listed, err := page.List[rankedSkill]{
		Identity: []any{"ranked", req.Namespace, req.Labels, req.States, req.OwnOnly, req.MatchKey},
		Fetch: func(after page.Cursor, limit int) ([]rankedSkill, error) {
			start := 0
			if after.Name != "" {
				var found bool
				last := rankedSkill{score: after.ID, key: after.Name}
				if start, found = slices.BinarySearchFunc(ranking, last, rankedSkill.compare); found {
					start++
				}
			}
			return ranking[start:min(start+limit, len(ranking))], nil
		},
		Key: func(s rankedSkill) page.Cursor { return page.Cursor{ID: s.score, Name: s.key} },
	}.Page(sv.pages, req.Page)
	if err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	ids := make([]int64, len(listed.Items))
	for i, s := range listed.Items {
		ids[i] = s.id
	}
	skills, err := sv.readable(ctx, v, req.Namespace, ids)
	return page.Listing[*skill.Skill]{Items: skills, Next: listed.Next}, err
}

// rankedSkill is all that is kept of a match, since every skill may be one.
type rankedSkill struct {
	id, score  int64
	key        string
	deprecated bool
}

// ownPlace ends the key of a skill that stands where its own score puts it. A replacement takes
// the key of the skill that it replaces, with digits in place of this, which sort just before it.
const ownPlace = " ~"

func (a rankedSkill) compare(b rankedSkill) int {
	return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.key, b.key))
}

func (sv *Service) rankAll(
	ctx context.Context, v *access.Viewer, req ListRequest, words [][]string, score func(*skill.Skill) (int, bool),
) ([]rankedSkill, error) {
	query, err := skillQuery(v, req)
	if err != nil {
		return nil, err
	}
	index, err := sv.finder.IndexOf(ctx, v.Head, query.Set)
	if err != nil {
		return nil, err
	}
	var ranking []rankedSkill
	filter := search.Filter{
		Namespaces: query.Namespaces, Layered: query.Layered, States: query.States, Labels: query.Labels, ForModel: req.ForModel,
		Reach: replacementReach(v, req.Namespace),
	}
	documents, err := index.WithWords(ctx, filter, words)
	if err != nil {
		return nil, err
	}
	next, stop := iter.Pull(documents)
	defer stop()
	for doc, more := next(); more; {
		err := sv.queues.ScanStep(ctx, func() error {
			for n := 0; more && n < scanBatch; doc, more = next() {
				n++
				s := v.WithNamespace(doc.Listing())
				if req.Match != nil && !req.Match(s) {
					continue
				}
				if points, matches := score(s); matches {
					ranking = append(ranking, rankedSkill{
						id: s.ID, score: int64(points), key: s.Name + " " + s.Namespace + ownPlace, deprecated: s.State.HasDeprecation(),
					})
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(ranking, rankedSkill.compare)
	putReplacementsFirst(ranking, index, filter)
	return ranking, nil
}

// putReplacementsFirst moves each replacement in a sorted ranking up to just before the
// skill that it replaces. It adds none, since those that are missing do not match.
func putReplacementsFirst(ranking []rankedSkill, index *search.Index, filter search.Filter) {
	var deprecated []int64
	for _, s := range ranking {
		if s.deprecated {
			deprecated = append(deprecated, s.id)
		}
	}
	replacements := index.Replacements(filter, deprecated)
	if len(replacements) == 0 {
		return
	}
	places := make(map[int64]int, len(ranking))
	for i, s := range ranking {
		places[s.id] = i
	}
	for id, chain := range replacements {
		replaced := ranking[places[id]]
		for i, replacement := range chain {
			if place, matches := places[replacement]; matches && place > places[id] {
				ranking[place].score = replaced.score
				ranking[place].key = fmt.Sprintf("%s %09d", strings.TrimSuffix(replaced.key, ownPlace), len(chain)-i)
			}
		}
	}
	slices.SortFunc(ranking, rankedSkill.compare)
}

// DescribeHits reads in full the skills of a search's hits, in their order.
func (sv *Service) DescribeHits(ctx context.Context, c access.Caller, scope string, hits []Hit) ([]*skill.Skill, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(hits))
	for i, hit := range hits {
		ids[i] = hit.Skill.ID
	}
	return sv.readable(ctx, v, scope, ids)
}

// readable returns those of the skills that are live and the viewer's to see.
func (sv *Service) readable(ctx context.Context, v *access.Viewer, scope string, ids []int64) (skills []*skill.Skill, err error) {
	sc, err := v.ScopeOrAll(scope)
	if err != nil {
		return nil, err
	}
	err = sv.queues.ReadForReply(ctx, v, func() (size int, err error) {
		if sc.Set.Exists() {
			skills, err = sv.store.MembersByID(ctx, sc.Set, ids)
		} else {
			skills, err = sv.store.SkillsByID(ctx, ids...)
		}
		for _, s := range skills {
			size += s.RowBytes
		}
		return size, err
	})
	return slices.DeleteFunc(skills, func(s *skill.Skill) bool {
		return s.DeletedAt != nil || !v.ReadsMembersOf(s.NamespaceID) || !v.SeesSkill(v.WithNamespace(s))
	}), err
}
