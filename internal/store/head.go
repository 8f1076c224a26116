package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Head counts the committed changes of each kind, in commit order.
type Head struct {
	// Catalog counts changes to skills and revisions.
	Catalog int64
	// Access counts changes to namespaces, tokens and role bindings.
	Access int64
}

// Head reads the counters.
func (q *Queries) Head(ctx context.Context) (Head, error) {
	return first(allWithin(ctx, q, probeTimeout, pgx.RowToStructByPos[Head], `SELECT catalog_seq, access_seq FROM head`))
}

// Secret returns the random bytes that all replicas share.
func (q *Queries) Secret(ctx context.Context) ([]byte, error) {
	return one(ctx, q, pgx.RowTo[[]byte], `SELECT secret FROM head`)
}

// AdvanceAccess counts a change to namespaces, tokens or role bindings, and
// holds off every other write until the transaction ends.
func (q *Queries) AdvanceAccess(ctx context.Context) (int64, error) {
	return one(ctx, q, pgx.RowTo[int64], `UPDATE head SET access_seq = access_seq + 1 RETURNING access_seq`)
}
