package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// TakeLease gives the lease on a source to id, unless another has one that has not
// expired. Taking one over waits for its holder's writes under way.
func (q *Queries) TakeLease(ctx context.Context, namespace int64, source, id string, term time.Duration) (bool, error) {
	return found(one(ctx, q, pgx.RowTo[string], `INSERT INTO import_leases AS l VALUES ($1, $2, $3, clock_timestamp() + $4)
		ON CONFLICT (namespace_id, source) DO UPDATE SET id = $3, expires_at = excluded.expires_at
		WHERE l.expires_at < clock_timestamp() RETURNING id`, namespace, source, id, term))
}

// ExtendLease reports whether id still had its lease. A term of 0 gives it up.
func (q *Queries) ExtendLease(ctx context.Context, namespace int64, id string, term time.Duration) (bool, error) {
	return found(one(ctx, q, pgx.RowTo[string], `UPDATE import_leases SET expires_at = clock_timestamp() + $3
		WHERE namespace_id = $1 AND id = $2 RETURNING id`, namespace, id, term))
}

// HoldsLease reports whether id still has its lease, and keeps another from taking
// it over until the transaction ends.
func (q *Queries) HoldsLease(ctx context.Context, namespace int64, id string) (bool, error) {
	return found(one(ctx, q, pgx.RowTo[string], `SELECT id FROM import_leases WHERE namespace_id = $1 AND id = $2 FOR KEY SHARE`,
		namespace, id))
}

// CountLiveLeases counts those of some leases that have neither expired nor been given up.
func (q *Queries) CountLiveLeases(ctx context.Context, ids []string) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) FROM import_leases WHERE id = ANY($1) AND expires_at > clock_timestamp()`, ids)
}

// ChangedUnderLease returns, by skill, the lease under which each was last changed, for the leases
// in some namespaces that had not ended at a time.
func (q *Queries) ChangedUnderLease(ctx context.Context, namespaces []int64, at time.Time) (map[int64]string, error) {
	return one(ctx, q, pgx.RowTo[map[int64]string], `SELECT coalesce(jsonb_object_agg(s.id, l.id), '{}')
		FROM import_leases l JOIN skills s ON s.import_lease = l.id AND s.import_lease <> ''
		WHERE l.namespace_id = ANY($1) AND l.expires_at > $2`, namespaces, at)
}

// LeasesOfChanges returns the leases under which the skills that have changed since a count of the catalogue's were
// last changed. "" stands for none, and for a skill whose member of a set is yanked or left out.
func (q *Queries) LeasesOfChanges(ctx context.Context, after int64, set skill.SetVersion) ([]string, error) {
	return all(ctx, q, pgx.RowTo[string], `SELECT DISTINCT CASE WHEN EXISTS (SELECT FROM set_members m`+joinPinned+`
			WHERE m.skill_id = changed.id AND m.set_id = $2 AND m.until > $3 AND (r.status = 'yanked' OR `+leftOut+` <> '') OFFSET 0)
		THEN '' ELSE import_lease END FROM skills changed WHERE change_seq > $1`, plannedAfresh, after, set.SetID, set.Number)
}

// BreakLease ends the lease on a source, whoever has it.
func (q *Queries) BreakLease(ctx context.Context, namespace int64, source string) error {
	return q.exec(ctx, `DELETE FROM import_leases WHERE namespace_id = $1 AND source = $2`, namespace, source)
}

// EraseLeases removes up to limit leases that expired before the given time.
func (s *Store) EraseLeases(ctx context.Context, before time.Time, limit int) (int, error) {
	return s.eraseInTx(ctx, `DELETE FROM import_leases WHERE id IN (
		SELECT id FROM import_leases WHERE expires_at < $1 LIMIT $2 FOR UPDATE SKIP LOCKED) RETURNING namespace_id`, before, limit)
}

func found[T any](_ T, err error) (bool, error) {
	if errors.Is(err, ErrNoRow) {
		return false, nil
	}
	return err == nil, err
}
