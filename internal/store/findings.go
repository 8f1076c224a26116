package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// FindingRow is one finding of a revision. Skill.Default is not read.
type FindingRow struct {
	Skill    *skill.Skill
	Revision *skill.Revision
	// Number is that of one of Revision.Findings.
	Number int
}

// Findings lists the findings in a namespace's live revisions, oldest first,
// starting after the one with the given revision ID and number.
func (q *Queries) Findings(ctx context.Context, namespace, revision int64, number, limit int) ([]FindingRow, error) {
	scan := func(row pgx.CollectableRow) (FindingRow, error) {
		r, err := scanNamed[struct {
			matchRow
			Finding int
		}](row)
		s := r.skill()
		s.RowBytes = rowBytes(row)
		return FindingRow{Skill: s, Revision: r.revision(), Number: r.Finding}, err
	}
	return onePage(ctx, q, scan, selectSkills+`, n AS finding FROM revisions r JOIN skills s ON s.id = r.skill_id,
			jsonb_array_elements(r.findings) WITH ORDINALITY AS f (finding, place),
			coalesce((f.finding ->> 'number')::integer, f.place::integer) AS n
		WHERE r.findings <> '[]' AND r.id >= $2 AND (r.id > $2 OR n > $3) AND r.deleted_at IS NULL
			AND s.namespace_id = $1 AND s.deleted_at IS NULL
		ORDER BY r.id, n LIMIT $4`, namespace, revision, number, limit)
}
