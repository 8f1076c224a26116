package registry

import (
	"context"
	"strconv"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// RevisionFinding is Revision.Findings[Number-1].
type RevisionFinding struct {
	SkillRevision
	Number int
}

// ListFindings lists the findings in a namespace's own revisions, oldest first.
func (r *Registry) ListFindings(ctx context.Context, c Caller, namespace string, page Page) (Listing[RevisionFinding], error) {
	v, ns, err := r.enter(ctx, c, namespace, skill.Reader)
	if err != nil {
		return Listing[RevisionFinding]{}, err
	}
	rows, err := pager[store.FindingRow]{
		identity: []any{"findings", ns.UID},
		fetch: func(after cursor, limit int) ([]store.FindingRow, error) {
			number, _ := strconv.Atoi(after.Name) // The first page has none, and starts from 0.
			return r.store.Findings(ctx, ns.ID, after.ID, number, limit)
		},
		key:  func(f store.FindingRow) cursor { return cursor{ID: f.Revision.ID, Name: strconv.Itoa(f.Number)} },
		keep: func(f store.FindingRow) bool { return v.seesSkill(f.Skill) && v.seesRevision(f.Skill, f.Revision) },
	}.page(r, page)
	listing := Listing[RevisionFinding]{Next: rows.Next}
	for _, f := range rows.Items {
		listing.Items = append(listing.Items, RevisionFinding{SkillRevision{v.place(f.Skill), f.Revision}, f.Number})
	}
	return listing, err
}
