package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// SentForm is a form of the console's that some replica has begun to act on.
type SentForm struct {
	// Answer is nil until it has finished, and empty if its outcome is unknown.
	Answer []byte
	Age    time.Duration
}

// ClaimForm notes that a form is being acted on, unless it has been before.
func (s *Store) ClaimForm(ctx context.Context, id []byte) (claimed bool, err error) {
	err = s.InTx(ctx, func(q *Queries) error {
		rows, err := all(ctx, q, pgx.RowTo[bool], `INSERT INTO sent_forms (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING true`, id)
		claimed = len(rows) > 0
		return err
	})
	return claimed, err
}

// SentForm returns a claimed form, or [ErrNoRow].
func (q *Queries) SentForm(ctx context.Context, id []byte) (SentForm, error) {
	return one(ctx, q, pgx.RowToStructByPos[SentForm], `SELECT answer, now() - sent_at FROM sent_forms WHERE id = $1`, id)
}

// SettleForm stores a claimed form's answer or, given none, gives the claim up.
func (s *Store) SettleForm(ctx context.Context, id, answer []byte) error {
	if answer == nil {
		return s.execInTx(ctx, `DELETE FROM sent_forms WHERE id = $1`, id)
	}
	return s.execInTx(ctx, `UPDATE sent_forms SET answer = $2 WHERE id = $1`, id, answer)
}

// EraseForms forgets the forms that were sent before a time.
func (s *Store) EraseForms(ctx context.Context, before time.Time) error {
	return s.execInTx(ctx, `DELETE FROM sent_forms WHERE id IN (SELECT id FROM sent_forms WHERE sent_at < $1 FOR UPDATE SKIP LOCKED)`, before)
}
