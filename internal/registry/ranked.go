package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

// ListRanked is ListSkills for the skills that a search covers, with the highest
// score first. Every page scores every one of them, so it is for expressions that
// Search cannot answer. Match and score are given what a [Hit] holds, and MatchKey
// must identify score too.
func (r *Registry) ListRanked(ctx context.Context, c Caller, req ListRequest, score func(*skill.Skill) (int, bool)) (Listing[*skill.Skill], error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return Listing[*skill.Skill]{}, err
	}
	ranking, err := r.rankAll(ctx, v, req, score)
	if err != nil {
		return Listing[*skill.Skill]{}, err
	}
	page, err := pager[rankedSkill]{
		identity: []any{"ranked", req.Namespace, req.Labels, req.States, req.OwnOnly, req.MatchKey},
		fetch: func(after cursor, limit int) ([]rankedSkill, error) {
			start := 0
			if after.Name != "" {
				var found bool
				if start, found = slices.BinarySearchFunc(ranking, rankedSkill{score: after.ID, key: after.Name}, rankedSkill.compare); found {
					start++
				}
			}
			return ranking[start:min(start+limit, len(ranking))], nil
		},
		key: func(s rankedSkill) cursor { return cursor{ID: s.score, Name: s.key} },
	}.page(r, req.Page)
	if err != nil {
		return Listing[*skill.Skill]{}, err
	}
	ids := make([]int64, len(page.Items))
	for i, s := range page.Items {
		ids[i] = s.id
	}
	skills, err := r.readable(ctx, v, ids)
	return Listing[*skill.Skill]{Items: skills, Next: page.Next}, err
}

// rankedSkill is all that is kept of a match, since every skill may be one.
type rankedSkill struct {
	id, score int64
	key       string
}

func (a rankedSkill) compare(b rankedSkill) int {
	return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.key, b.key))
}

func (r *Registry) rankAll(ctx context.Context, v *viewer, req ListRequest, score func(*skill.Skill) (int, bool)) ([]rankedSkill, error) {
	query, err := v.skillQuery(req)
	if err != nil {
		return nil, err
	}
	index, err := r.finder.catalog.at(ctx, v.catalogSeq)
	if err != nil {
		return nil, err
	}
	if err := r.admission.scanning.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.admission.scanning.Release(1)
	var ranking []rankedSkill
	for _, doc := range index.Documents(search.Filter{Namespaces: query.Namespaces, Layered: query.Layered, States: query.States, Labels: query.Labels}) {
		s := v.place(doc.Listing())
		if req.Match != nil && !req.Match(s) {
			continue
		}
		if points, matches := score(s); matches {
			ranking = append(ranking, rankedSkill{id: s.ID, score: int64(points), key: s.Name + " " + s.Namespace})
		}
	}
	slices.SortFunc(ranking, rankedSkill.compare)
	return ranking, nil
}

// DescribeHits reads in full the skills of a search's hits, in their order.
func (r *Registry) DescribeHits(ctx context.Context, c Caller, hits []Hit) ([]*skill.Skill, error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(hits))
	for i, hit := range hits {
		ids[i] = hit.Skill.ID
	}
	return r.readable(ctx, v, ids)
}

// readable returns those of the skills that are live and the viewer's to see.
func (r *Registry) readable(ctx context.Context, v *viewer, ids []int64) ([]*skill.Skill, error) {
	skills, err := r.store.SkillsByID(ctx, ids...)
	return slices.DeleteFunc(skills, func(s *skill.Skill) bool {
		return s.DeletedAt != nil || !v.has(s.NamespaceID, skill.Reader) || !v.seesSkill(v.place(s))
	}), err
}
