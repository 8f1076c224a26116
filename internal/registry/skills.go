package registry

import (
	"cmp"
	"context"
	"math"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// SkillRevision is a revision with its skill, whose Default may not be read.
type SkillRevision struct {
	Skill    *skill.Skill
	Revision *skill.Revision
}

// GetSkill describes the skill that a name means in a namespace, in any state.
func (r *Registry) GetSkill(ctx context.Context, c Caller, namespace, name string) (*skill.Skill, error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return nil, err
	}
	return r.skillNamed(ctx, v, namespace, name, false)
}

func (r *Registry) skillNamed(ctx context.Context, v *viewer, namespace, name string, reviewing bool) (*skill.Skill, error) {
	sc, err := v.scope(namespace)
	if err != nil {
		return nil, err
	}
	namesakes, err := r.store.SkillsNamed(ctx, sc.ids, name)
	if err != nil {
		return nil, err
	}
	i := v.choose(sc, namesakes, reviewing)
	if i < 0 {
		return nil, errNoSkill(namespace, name)
	}
	return v.place(namesakes[i]), nil
}

// ListRequest selects skills to list.
type ListRequest struct {
	// Namespace may be "-".
	Namespace string
	Page      Page
	Labels    map[string]string
	// States are by default the served ones, or all with Deleted.
	States []skill.State
	// OwnOnly leaves out included namespaces.
	OwnOnly bool
	// Deleted lists the skills that can be restored instead. For maintainers.
	Deleted bool
	// Unused keeps only the skills that have never been loaded.
	Unused bool
	// Match, if set, is a further filter. MatchKey is its text, to which page
	// tokens are bound.
	Match    func(*skill.Skill) bool
	MatchKey string
}

// ListSkills lists skills in order of name.
func (r *Registry) ListSkills(ctx context.Context, c Caller, req ListRequest) (Listing[*skill.Skill], error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return Listing[*skill.Skill]{}, err
	}
	query, err := v.skillQuery(req)
	if err != nil {
		return Listing[*skill.Skill]{}, err
	}
	return pager[*skill.Skill]{
		identity: []any{"skills", req.Namespace, req.Labels, req.States, req.OwnOnly, req.Deleted, req.Unused, req.MatchKey},
		fetch: func(after cursor, limit int) ([]*skill.Skill, error) {
			query.AfterName, query.AfterID, query.Limit = after.Name, after.ID, limit
			if req.Match != nil {
				return r.scanSkills(ctx, query)
			}
			return r.store.Skills(ctx, query)
		},
		key: func(s *skill.Skill) cursor { return cursor{Name: s.Name, ID: s.ID} },
		keep: func(s *skill.Skill) bool {
			return v.seesSkill(v.place(s)) && req.Deleted == restorable(s.DeletedAt) && (req.Match == nil || req.Match(s))
		},
	}.page(r, req.Page)
}

// scanSkills reads one batch for a filter that the database cannot apply.
func (r *Registry) scanSkills(ctx context.Context, query store.SkillQuery) ([]*skill.Skill, error) {
	if err := r.admission.scanning.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.admission.scanning.Release(1)
	return r.store.Skills(ctx, query)
}

func (v *viewer) skillQuery(req ListRequest) (store.SkillQuery, error) {
	var (
		sc  scope
		err error
	)
	switch {
	case req.Deleted:
		sc.ids, err = v.namespacesWith(req.Namespace, skill.Maintainer)
		if len(req.States) == 0 {
			req.States = skill.States()
		}
	case req.OwnOnly:
		sc.ids, err = v.namespacesWith(req.Namespace, skill.Reader)
	default:
		sc, err = v.scopeOrAll(req.Namespace)
	}
	states, badState := checkStates(req.States)
	return store.SkillQuery{
		Namespaces: sc.ids, Layered: sc.root != nil, Deleted: req.Deleted, Unused: req.Unused, States: states, Labels: req.Labels,
	}, cmp.Or(err, badState, checkLabels(req.Labels))
}

// CountSkills returns, by name, how many served skills of its own each
// namespace that the caller may read has.
func (r *Registry) CountSkills(ctx context.Context, c Caller) (map[string]int, error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return nil, err
	}
	sc, err := v.scopeOrAll(skill.AllNamespaces)
	if err != nil {
		return nil, err
	}
	byID, err := r.store.CountSkills(ctx, sc.ids, skill.ServedStates())
	counts := make(map[string]int, len(byID))
	for id, n := range byID {
		counts[v.byID[id].Name] = n
	}
	return counts, err
}

// ListRevisions lists a skill's revisions, newest first.
func (r *Registry) ListRevisions(ctx context.Context, c Caller, namespace, name string, page Page) (*skill.Skill, Listing[*skill.Revision], error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return nil, Listing[*skill.Revision]{}, err
	}
	s, err := r.skillNamed(ctx, v, namespace, name, true)
	if err != nil {
		return nil, Listing[*skill.Revision]{}, err
	}
	listing, err := pager[*skill.Revision]{
		identity: []any{"revisions", s.UID},
		fetch: func(after cursor, limit int) ([]*skill.Revision, error) {
			return r.store.Revisions(ctx, s.ID, cmp.Or(int(after.ID), math.MaxInt32), limit)
		},
		key:  func(rev *skill.Revision) cursor { return cursor{ID: int64(rev.Number)} },
		keep: func(rev *skill.Revision) bool { return v.seesRevision(s, rev) },
	}.page(r, page)
	return s, listing, err
}

// GetRevision describes a revision, whatever its status.
func (r *Registry) GetRevision(ctx context.Context, c Caller, namespace string, ref skill.Ref) (SkillRevision, error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return SkillRevision{}, err
	}
	m, err := r.match(ctx, v, Selector{Namespace: namespace, Ref: ref, Inspect: true}, false)
	return SkillRevision{m.Skill, m.Revision}, err
}
