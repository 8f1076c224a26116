package catalog

import (
	"context"
	"strconv"

	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// RevisionFinding is the finding of a revision that has that number.
type RevisionFinding struct {
	SkillRevision
	Number int
}

// ListFindings lists the findings in a namespace's own revisions, oldest first.
func (sv *Service) ListFindings(
	ctx context.Context, c access.Caller, namespace string, pageReq page.Request,
) (page.Listing[RevisionFinding], error) {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return page.Listing[RevisionFinding]{}, err
	}
	rows, err := admission.ReadPage(ctx, sv.queues, v, page.List[store.FindingRow]{
		Identity: []any{"findings", ns.UID},
		Fetch: func(after page.Cursor, limit int) ([]store.FindingRow, error) {
			number, _ := strconv.Atoi(after.Name) // The first page has none, and starts from 0.
			return sv.store.Findings(ctx, ns.ID, after.ID, number, limit)
		},
		Key: func(f store.FindingRow) page.Cursor {
			return page.Cursor{ID: f.Revision.ID, Name: strconv.Itoa(f.Number)}
		},
		Keep: func(f store.FindingRow) bool { return v.SeesSkill(f.Skill) && v.SeesRevision(f.Skill, f.Revision) },
		Size: func(f store.FindingRow) int { return f.Skill.RowBytes },
	}, pageReq)
	listing := page.Listing[RevisionFinding]{Next: rows.Next}
	for _, f := range rows.Items {
		listing.Items = append(listing.Items, RevisionFinding{SkillRevision{v.WithNamespace(f.Skill), f.Revision}, f.Number})
	}
	return listing, err
}
