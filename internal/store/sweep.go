package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// notOnRecord keeps a skill while the policy requires its record of access, which would go with it.
const notOnRecord = `NOT ((SELECT record_access FROM policy) AND EXISTS (SELECT FROM holdings WHERE skill_id = skills.id))`

// EraseDeleted removes up to limit skills, and as many revisions, that were
// deleted before the given time. It reports how many it removed.
func (s *Store) EraseDeleted(ctx context.Context, before time.Time, limit int) (int, error) {
	erased := 0
	for _, of := range []struct{ table, column, erasable string }{{"revisions", "id", "true"}, {"skills", "skill_id", notOnRecord}} {
		err := s.InTx(ctx, func(q *Queries) error {
			ids, err := all(ctx, q, pgx.RowTo[int64],
				`SELECT id FROM `+of.table+` WHERE deleted_at < $1 AND `+of.erasable+` LIMIT $2 FOR UPDATE SKIP LOCKED`, before, limit)
			if err != nil || len(ids) == 0 {
				return err
			}
			erased += len(ids)
			if err := q.keepWithdrawals(ctx, of.column, ids); err != nil {
				return err
			}
			if of.table == "skills" {
				if err := q.retireNumbers(ctx, ids); err != nil {
					return err
				}
			}
			return q.exec(ctx, `DELETE FROM `+of.table+` WHERE id = ANY($1)`, ids)
		})
		if err != nil {
			return 0, err
		}
	}
	return erased, nil
}

// EraseTurnedDown removes up to limit revisions that were rejected or superseded before
// the given time, and the proposed skills that this leaves with none. It reports how
// many revisions it removed, and passes over the names that a write has locked.
func (s *Store) EraseTurnedDown(ctx context.Context, before time.Time, limit int) (erased int, err error) {
	err = s.InTx(ctx, func(q *Queries) error {
		ids, err := all(ctx, q, pgx.RowTo[int64], `SELECT r.id
			FROM revisions r JOIN skills s ON s.id = r.skill_id JOIN skill_names n USING (namespace_id, name)
			WHERE r.turned_down_at < $1 AND r.status IN `+turnedDown+` LIMIT $2 FOR UPDATE SKIP LOCKED`, before, limit)
		if err != nil || len(ids) == 0 {
			return err
		}
		erased = len(ids)
		if err := q.keepWithdrawals(ctx, "id", ids); err != nil {
			return err
		}
		skills, err := all(ctx, q, pgx.RowTo[int64], `DELETE FROM revisions WHERE id = ANY($1) RETURNING skill_id`, ids)
		if err != nil {
			return err
		}
		// No cache holds a skill that is only proposed, so none needs to hear of this.
		return q.exec(ctx, `DELETE FROM skills s
			WHERE id = ANY($1) AND proposers <> '{}' AND NOT EXISTS (SELECT FROM revisions WHERE skill_id = s.id)`, skills)
	})
	return erased, err
}
