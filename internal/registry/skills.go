package registry

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// SkillRevision is a revision with its skill, whose Default may not be read.
type SkillRevision struct {
	Skill    *skill.Skill
	Revision *skill.Revision
}

// GetSkill describes the skill that a name means in a namespace, in any state.
func (r *Registry) GetSkill(ctx context.Context, c access.Caller, namespace, name string) (*skill.Skill, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	s, err := r.skillNamed(ctx, v, namespace, name, false)
	if err != nil {
		return nil, err
	}
	return s, budget.HoldReply(ctx, v.ShareKey, s.RowBytes)
}

func (r *Registry) skillNamed(ctx context.Context, v *access.Viewer, namespace, name string, reviewing bool) (*skill.Skill, error) {
	sc, err := v.Scope(namespace)
	if err != nil {
		return nil, err
	}
	if ref, err := skill.ParseRef(name); err == nil && ref.Qualified != "" {
		if ref, err = r.unqualified(ctx, sc, ref); err != nil {
			return nil, err
		}
		name = ref.Name
	}
	var namesakes []*skill.Skill
	if sc.Set.Exists() {
		namesakes, err = r.store.MembersNamed(ctx, sc.Set, sc.IDs, name)
	} else {
		namesakes, err = r.store.SkillsNamed(ctx, sc.IDs, name)
	}
	if err != nil {
		return nil, err
	}
	i := v.ChooseNamesake(sc, namesakes, reviewing)
	if i < 0 {
		return nil, errNoSkill(namespace, name)
	}
	return v.WithNamespace(namesakes[i]), nil
}

// ListRequest selects skills to list.
type ListRequest struct {
	// Namespace may be any scope, or "-".
	Namespace string
	Page      page.Request
	Labels    map[string]string
	// States are by default the served ones, or all with Deleted.
	States []skill.State
	// OwnOnly leaves out included namespaces.
	OwnOnly bool
	// Deleted lists the skills that can be restored instead. For maintainers.
	Deleted bool
	// ForModel leaves out the skills that only a user may ask for.
	ForModel bool
	// Unused keeps only the skills that have never been loaded.
	Unused bool
	// Match, if set, is a further filter. MatchKey is its text, to which page
	// tokens are bound.
	Match    func(*skill.Skill) bool
	MatchKey string
	// Needs spare Match most skills: one that passes meets some condition of each list.
	Needs [][]skill.Condition
}

// ListSkills lists skills in order of name.
func (r *Registry) ListSkills(ctx context.Context, c access.Caller, req ListRequest) (page.Listing[*skill.Skill], error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	query, err := skillQuery(v, req)
	if err != nil {
		return page.Listing[*skill.Skill]{}, err
	}
	list := page.List[*skill.Skill]{
		Identity: []any{"skills", req.Namespace, req.Labels, req.States, req.OwnOnly, req.Deleted, req.Unused, req.ForModel, req.MatchKey},
		Fetch: func(after page.Cursor, limit int) (skills []*skill.Skill, err error) {
			query.AfterName, query.AfterID, query.Limit = after.Name, after.ID, limit
			if req.Match == nil {
				return r.store.Skills(ctx, query)
			}
			err = r.admission.scanStep(ctx, func() (err error) {
				skills, err = r.store.Skills(ctx, query)
				return err
			})
			return skills, err
		},
		Key: func(s *skill.Skill) page.Cursor { return page.Cursor{Name: s.Name, ID: s.ID} },
		Keep: func(s *skill.Skill) bool {
			if req.ForModel && s.Default != nil && s.Default.Frontmatter.Manual() {
				return false
			}
			return v.SeesSkill(v.WithNamespace(s)) && req.Deleted == restorable(s.DeletedAt) && (req.Match == nil || req.Match(s))
		},
		Size: func(s *skill.Skill) int { return s.RowBytes },
	}
	if req.Match == nil {
		return readPage(ctx, r, v, list, req.Page)
	}
	// The database cannot apply all of Match, so filling a page may take every skill.
	var listing page.Listing[*skill.Skill]
	err = r.admission.scan(ctx, v, req.Namespace, func() (err error) {
		listing, err = readPage(ctx, r, v, list, req.Page)
		return err
	})
	return listing, err
}

func skillQuery(v *access.Viewer, req ListRequest) (store.SkillQuery, error) {
	var (
		sc  access.Scope
		err error
	)
	switch {
	case req.Deleted:
		sc.IDs, err = v.NamespacesWith(req.Namespace, skill.Maintainer)
		if len(req.States) == 0 {
			req.States = skill.States()
		}
	default:
		if sc, err = v.ScopeOrAll(req.Namespace); req.OwnOnly && sc.Root != nil {
			sc.IDs = sc.IDs[:1]
		}
	}
	states, badState := checkStates(req.States)
	return store.SkillQuery{
		Namespaces: sc.IDs, Set: sc.Set, Layered: sc.Layered(), Deleted: req.Deleted, Unused: req.Unused, States: states, Labels: req.Labels, Needs: req.Needs,
	}, cmp.Or(err, badState, CheckLabels(req.Labels))
}

// CountSkills returns, by name, how many served skills of its own each
// namespace that the caller may read has.
func (r *Registry) CountSkills(ctx context.Context, c access.Caller) (map[string]int, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	sc, err := v.ScopeOrAll(skill.AllNamespaces)
	if err != nil {
		return nil, err
	}
	byID, err := r.store.CountSkills(ctx, sc.IDs, skill.ServedStates())
	counts := make(map[string]int, len(byID))
	for id, n := range byID {
		counts[v.Namespace(id).Name] = n
	}
	return counts, err
}

// CountServed returns how many skills a namespace serves, with those that it includes.
func (r *Registry) CountServed(ctx context.Context, c access.Caller, namespace string) (int, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return 0, err
	}
	sc, err := v.Scope(namespace)
	if err != nil {
		return 0, err
	}
	index, err := r.finder.IndexOf(ctx, v.Head, sc.Set)
	if err != nil {
		return 0, err
	}
	return len(index.IDs(ServedIn(sc))), nil
}

// ListRevisions lists a skill's revisions, newest first. A set has only one.
func (r *Registry) ListRevisions(ctx context.Context, c access.Caller, namespace, name string, pageReq page.Request) (*skill.Skill, page.Listing[*skill.Revision], error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return nil, page.Listing[*skill.Revision]{}, err
	}
	s, err := r.skillNamed(ctx, v, namespace, name, true)
	if err != nil {
		return nil, page.Listing[*skill.Revision]{}, err
	}
	listing, err := readPage(ctx, r, v, page.List[*skill.Revision]{
		Identity: []any{"revisions", s.UID},
		Fetch: func(after page.Cursor, limit int) ([]*skill.Revision, error) {
			if isSet(namespace) {
				return []*skill.Revision{s.Default}, nil
			}
			return r.store.Revisions(ctx, s.ID, cmp.Or(int(after.ID), math.MaxInt32), limit)
		},
		Key:  func(rev *skill.Revision) page.Cursor { return page.Cursor{ID: int64(rev.Number)} },
		Keep: func(rev *skill.Revision) bool { return v.SeesRevision(s, rev) },
		Size: func(rev *skill.Revision) int { return rev.RowBytes },
	}, pageReq)
	return s, listing, err
}

// GetRevision describes a revision, whatever its status.
func (r *Registry) GetRevision(ctx context.Context, c access.Caller, namespace string, ref skill.Ref) (SkillRevision, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return SkillRevision{}, err
	}
	m, err := r.visibleRevision(ctx, v, Selector{Namespace: namespace, Ref: ref, Inspect: true}, false)
	if err != nil {
		return SkillRevision{}, err
	}
	if m.Revision.Siblings, err = r.siblings(ctx, v, namespace, m); err != nil {
		return SkillRevision{}, err
	}
	if err := attachRequest(ctx, &r.store.Queries, v, m.Skill, m.Revision); err != nil {
		return SkillRevision{}, err
	}
	if m.Revision.Waits() {
		if err := r.briefReviewer(ctx, v, SkillRevision{m.Skill, m.Revision}); err != nil {
			return SkillRevision{}, err
		}
	}
	return SkillRevision{m.Skill, m.Revision}, budget.HoldReply(ctx, v.ShareKey, m.Skill.RowBytes)
}

// OwnRevisionNumber checks that a namespace itself has, or lately had, what a ref names.
// It returns the number that the ref pins, or 0. It needs a maintainer.
func (r *Registry) OwnRevisionNumber(ctx context.Context, c access.Caller, namespace string, ref skill.Ref) (int, error) {
	_, ns, err := r.access.Authorize(ctx, c, namespace, skill.Maintainer)
	if err != nil {
		return 0, err
	}
	if ref.Number != 0 {
		if _, err = r.store.RevisionNumbered(ctx, ns.ID, ref.Name, ref.Number); errors.Is(err, store.ErrNoRow) {
			err = errNoRevision(ref)
		}
		return ref.Number, err
	}
	skills, err := r.store.SkillsNamed(ctx, []int64{ns.ID}, ref.Name)
	if err == nil && len(skills) == 0 {
		skills, err = r.store.DeletedSkills(ctx, ns.ID, ref.Name)
	}
	switch {
	case err != nil || len(skills) == 0:
		return 0, cmp.Or(err, errNoSkill(namespace, ref.Name))
	case ref.Pinned() && skills[0].Tags[ref.Tag] == 0:
		return 0, errNoRevision(ref)
	}
	return skills[0].Tags[ref.Tag], nil
}
