package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// SkillRevision is a revision with its skill. Skill.Default is not always filled in.
type SkillRevision struct {
	Skill    *skill.Skill
	Revision *skill.Revision
}

// GetSkill describes the skill that a name means in a namespace, in any state.
func (sv *Service) GetSkill(ctx context.Context, c access.Caller, namespace, name string) (*skill.Skill, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	s, err := sv.skillNamed(ctx, v, namespace, name, false)
	if err != nil {
		return nil, err
	}
	for _, f := range s.FormerNames {
		if f.Leads() && f.Address != s.Address() && v.Has(f.NamespaceID, skill.Reader) {
			s.OldNames = append(s.OldNames, v.FullName(f.Address))
		}
	}
	return s, budget.HoldReply(ctx, v.ShareKey, s.RowBytes)
}

func (sv *Service) skillNamed(ctx context.Context, v *access.Viewer, namespace, name string, reviewing bool) (*skill.Skill, error) {
	sc, err := v.Scope(namespace)
	if err != nil {
		return nil, err
	}
	if ref, err := skill.ParseRef(name); err == nil && ref.Qualified != "" {
		if ref, err = sv.Unqualified(ctx, sc, ref); err != nil {
			return nil, err
		}
		name = ref.Name
	}
	var namesakes []*skill.Skill
	if sc.Set.Exists() {
		namesakes, err = sv.store.MembersEverCalled(ctx, sc.Set, sc.IDs, name)
	} else {
		namesakes, err = sv.store.SkillsEverCalled(ctx, sc.IDs, name)
	}
	if err != nil {
		return nil, err
	}
	matches := make([]store.Match, len(namesakes))
	for i, s := range namesakes {
		matches[i].Skill = s
	}
	m, found := meant(v, sc, skill.Ref{Name: name}, matches, reviewing)
	if !found {
		return nil, skill.ErrNoSkill(namespace, name)
	}
	return m.Skill, nil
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
	// Unused keeps only the skills that have had no use from the day UnusedSince on.
	Unused      bool
	UnusedSince time.Time
	// Match, if set, is a further filter. MatchKey is its text, to which page
	// tokens are bound.
	Match    func(*skill.Skill) bool
	MatchKey string
	// Needs let the database drop most skills before Match sees them. Any skill that
	// passes Match must meet at least one condition of each list.
	Needs [][]skill.Condition
}

// ListSkills lists skills in order of name.
func (sv *Service) ListSkills(ctx context.Context, c access.Caller, req ListRequest) (page.Listing[*skill.Skill], error) {
	v, err := sv.access.Authenticate(ctx, c)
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
				return sv.store.Skills(ctx, query)
			}
			err = sv.queues.ScanStep(ctx, func() (err error) {
				skills, err = sv.store.Skills(ctx, query)
				return err
			})
			return skills, err
		},
		Key: func(s *skill.Skill) page.Cursor { return page.Cursor{Name: s.Name, ID: s.ID} },
		Keep: func(s *skill.Skill) bool {
			if req.ForModel && s.Default != nil && s.Default.Frontmatter.Manual() {
				return false
			}
			return v.SeesSkill(v.WithNamespace(s)) && req.Deleted == skill.Restorable(s.DeletedAt) && (req.Match == nil || req.Match(s))
		},
		Size: func(s *skill.Skill) int { return s.RowBytes },
	}
	if req.Match == nil {
		return admission.ReadPage(ctx, sv.queues, v, list, req.Page)
	}
	// The database cannot apply all of Match, so filling a page may take every skill.
	var listing page.Listing[*skill.Skill]
	err = sv.queues.Scan(ctx, v, req.Namespace, func() (err error) {
		listing, err = admission.ReadPage(ctx, sv.queues, v, list, req.Page)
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
	if err != nil {
		return store.SkillQuery{}, err
	}
	states, err := checkStates(req.States)
	if err != nil {
		return store.SkillQuery{}, err
	}
	return store.SkillQuery{
		Namespaces: sc.IDs, Set: sc.Set, Layered: sc.Layered(),
		Deleted: req.Deleted, Unused: req.Unused, UnusedSince: req.UnusedSince, States: states, Labels: req.Labels, Needs: req.Needs,
	}, skill.CheckLabels(req.Labels)
}

// CountSkills returns, by name, how many served skills of its own each
// namespace that the caller may read has.
func (sv *Service) CountSkills(ctx context.Context, c access.Caller) (map[string]int, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	sc, err := v.ScopeOrAll(skill.AllNamespaces)
	if err != nil {
		return nil, err
	}
	byID, err := sv.store.CountSkills(ctx, sc.IDs, skill.ServedStates())
	counts := make(map[string]int, len(byID))
	for id, n := range byID {
		counts[v.Namespace(id).Name] = n
	}
	return counts, err
}

// CountServed returns how many skills a namespace serves, with those that it includes.
func (sv *Service) CountServed(ctx context.Context, c access.Caller, namespace string) (int, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return 0, err
	}
	sc, err := v.Scope(namespace)
	if err != nil {
		return 0, err
	}
	index, err := sv.finder.IndexOf(ctx, v.Head, sc.Set)
	if err != nil {
		return 0, err
	}
	return len(index.IDs(ServedIn(sc))), nil
}

// checkStates returns the states that a filter means: by default, the served.
func checkStates(states []skill.State) ([]skill.State, error) {
	if len(states) == 0 {
		return skill.ServedStates(), nil
	}
	for _, state := range states {
		if err := state.Check(); err != nil {
			return nil, err
		}
	}
	return states, nil
}

// RecentlyDeleted reports whether a namespace has a deleted skill of that name
// which can still be restored, and which the caller could see.
func (sv *Service) RecentlyDeleted(ctx context.Context, c access.Caller, namespace, name string) (bool, error) {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return false, err
	}
	deleted, err := sv.store.DeletedSkills(ctx, ns.ID, name)
	return slices.ContainsFunc(deleted, func(s *skill.Skill) bool { return skill.Restorable(s.DeletedAt) && v.SeesSkill(s) }), err
}
