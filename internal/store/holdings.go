package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Holder is a principal that has loaded, or else installed, a revision.
type Holder struct {
	SkillID   int64
	Revision  int
	Principal string
	Installed bool
}

// How returns "installed" or "loaded".
func (h Holder) How() string {
	if h.Installed {
		return "installed"
	}
	return "loaded"
}

// Holding says when a holder first and last had its revision.
type Holding struct {
	Holder
	PrincipalName string
	First, Last   time.Time
}

// addHoldings stores those whose namespaces still keep such a record.
func (q *Queries) addHoldings(ctx context.Context, holdings map[Holder]Holding) error {
	var rows []map[string]any
	for _, h := range holdings {
		rows = append(rows, map[string]any{
			"skill_id": h.SkillID, "revision": h.Revision, "principal": h.Principal, "installed": h.Installed,
			"principal_name": h.PrincipalName, "first_at": h.First, "last_at": h.Last,
		})
	}
	return q.exec(ctx, `INSERT INTO holdings AS h SELECT added.* FROM jsonb_populate_recordset(NULL::holdings, $1) added
		WHERE EXISTS (SELECT FROM skills s JOIN namespaces n ON n.id = s.namespace_id WHERE s.id = added.skill_id AND n.record_access)
		ORDER BY skill_id, revision, principal, installed
		ON CONFLICT (skill_id, revision, principal, installed) DO UPDATE
		SET first_at = least(h.first_at, excluded.first_at), last_at = greatest(h.last_at, excluded.last_at), principal_name = excluded.principal_name`, list(rows))
}

// Holdings lists those of any skill that has had a name, or with a number of that one
// revision, since a time. They go by revision, newest first, and start after a holder.
func (q *Queries) Holdings(ctx context.Context, namespace int64, name string, number int, since time.Time, after Holder, limit int) ([]Holding, error) {
	return all(ctx, q, pgx.RowToStructByPos[Holding], `SELECT * FROM holdings
		WHERE skill_id IN (`+everNamed+`) AND $3 IN (0, revision) AND last_at >= $4
			AND ($5 = 0 OR (-revision, principal, installed) > (-$5, $6, $7))
		ORDER BY revision DESC, principal, installed LIMIT $8`, namespace, name, number, since, after.Revision, after.Principal, after.Installed, limit)
}

// EraseHoldings removes those that were last seen before a time.
func (s *Store) EraseHoldings(ctx context.Context, before time.Time) error {
	return s.execInTx(ctx, `DELETE FROM holdings WHERE ctid IN (SELECT ctid FROM holdings WHERE last_at < $1 FOR UPDATE SKIP LOCKED)`, before)
}

// EraseHoldingsOf removes all of a namespace's.
func (q *Queries) EraseHoldingsOf(ctx context.Context, namespace int64) error {
	return q.exec(ctx, `DELETE FROM holdings WHERE ctid IN (SELECT ctid FROM holdings
		WHERE skill_id IN (SELECT id FROM skills WHERE namespace_id = $1) ORDER BY skill_id, revision, principal, installed FOR UPDATE)`, namespace)
}
