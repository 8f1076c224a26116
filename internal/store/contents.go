package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Contents is what a revision holds.
type Contents struct {
	RevisionID int64
	Manifest   skill.Manifest
	// Portable is the portable SKILL.md, if it was asked for.
	Portable []byte
}

// Contents reads many revisions at once, in no order. It leaves out those that
// are no longer available.
func (q *Queries) Contents(ctx context.Context, revisions []int64, portable bool) ([]Contents, error) {
	return all(ctx, q, pgx.RowToStructByPos[Contents], `
		SELECT r.id, r.manifest, CASE WHEN $2 THEN (
			SELECT content FROM blobs WHERE sha256 = coalesce(
				r.manifest #>> '{portable,sha256}',
				jsonb_path_query_first(r.manifest, '$.files[*] ? (@.path == "SKILL.md")') ->> 'sha256')) END
		FROM revisions r WHERE r.id = ANY($1) AND r.status = 'available' AND r.purged_at IS NULL`, revisions, portable)
}
