package catalog

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

// Contents is a skill's default revision with the list of its files.
type Contents struct {
	SkillRevision
	Manifest skill.Manifest
	// Portable is the portable SKILL.md, if it was asked for.
	Portable []byte
}

// ListContents is ListSkills for indexes that name every file, and so would
// otherwise load each skill. It lists the served skills with portable names,
// since no such index can hold another, and counts as no load.
func (sv *Service) ListContents(
	ctx context.Context, c access.Caller, namespace string, pageReq page.Request, portable bool,
) (page.Listing[Contents], error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return page.Listing[Contents]{}, err
	}
	query, err := skillQuery(v, ListRequest{Namespace: namespace})
	if err != nil {
		return page.Listing[Contents]{}, err
	}
	return admission.ReadPage(ctx, sv.queues, v, page.List[Contents]{
		Identity: []any{"contents", namespace},
		Fetch: func(after page.Cursor, limit int) (items []Contents, err error) {
			query.AfterName, query.AfterID, query.Limit = after.Name, after.ID, limit
			rows, err := sv.store.Contents(ctx, query, portable)
			for _, row := range rows {
				items = append(items, Contents{SkillRevision{v.WithNamespace(row.Skill), row.Skill.Default}, row.Manifest, row.Portable})
			}
			return items, err
		},
		Key: func(item Contents) page.Cursor { return page.Cursor{Name: item.Skill.Name, ID: item.Skill.ID} },
		Keep: func(item Contents) bool {
			return item.Revision != nil && v.SeesSkill(item.Skill) && skill.PortableName(item.Skill.Name)
		},
		Size: func(item Contents) int { return item.Skill.RowBytes },
	}, pageReq)
}

// Generation identifies one state of a scope's skills, as the key of a cache.
type Generation struct {
	skills search.Generation
	set    skill.SetVersion
}

// Generation checks that the caller may read a scope. What the caller has
// listed there since an earlier call still holds if the two return the same.
func (sv *Service) Generation(ctx context.Context, c access.Caller, scope string) (Generation, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return Generation{}, err
	}
	sc, err := v.Scope(scope)
	if err != nil {
		return Generation{}, err
	}
	index, err := sv.finder.Index(ctx, v.Head)
	if err != nil {
		return Generation{}, err
	}
	return Generation{index.Generation(sc.IDs), sc.Set}, nil
}
