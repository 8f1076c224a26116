package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Place is a set whose current version has a skill, whether or not it serves it.
type Place struct {
	SetNamespaceID int64
	SetName        string
	Follow         bool
	// Name is the one that the skill had when it joined.
	Name   string
	Number int
	// Total counts the places, with those beyond the limit.
	Total int
}

// Places returns, up to a limit, a skill's places in the sets of some namespaces, where it joined from one of those.
func (q *Queries) Places(ctx context.Context, namespaces []int64, skillID int64, limit int) ([]Place, error) {
	return all(ctx, q, pgx.RowToStructByPos[Place], `SELECT t.namespace_id, t.name, t.follow, m.name, m.number, count(*) OVER ()
		FROM set_members m `+joinCurrentSet+`
		WHERE m.skill_id = $2 AND t.namespace_id = ANY($1) AND m.namespace_id = ANY($1)
		ORDER BY t.namespace_id, t.name LIMIT $3`, list(namespaces), skillID, limit)
}
