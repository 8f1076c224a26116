package store

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// ClaimForm notes that one of the console's forms is being acted on, unless it has been before.
func (s *Store) ClaimForm(ctx context.Context, id []byte) (claimed bool, err error) {
	err = s.InTx(ctx, func(q *Queries) error {
		rows, err := all(ctx, q, pgx.RowTo[bool], `INSERT INTO sent_forms (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING true`, id)
		claimed = len(rows) > 0
		return err
	})
	return claimed, err
}

// FormAnswer returns a form's answer and how long ago the form was claimed. The answer
// is nil until the form's action has finished, and empty if its outcome is unknown.
func (q *Queries) FormAnswer(ctx context.Context, id []byte) (answer []byte, age time.Duration, claimed bool, err error) {
	type sentForm struct {
		Answer []byte
		Age    time.Duration
	}
	forms, err := all(ctx, q, pgx.RowToStructByPos[sentForm], `SELECT answer, now() - sent_at FROM sent_forms WHERE id = $1`, id)
	if err != nil || len(forms) == 0 {
		return nil, 0, false, err
	}
	return forms[0].Answer, forms[0].Age, true, nil
}

// SettleForm stores a claimed form's answer or, given none, gives the claim up.
func (s *Store) SettleForm(ctx context.Context, id, answer []byte) error {
	if answer == nil {
		return s.execInTx(ctx, `DELETE FROM sent_forms WHERE id = $1`, id)
	}
	return s.execInTx(ctx, `UPDATE sent_forms SET answer = $2 WHERE id = $1`, id, answer)
}

// KeepDraft stores a form as it was filled in, where [Queries.FormAnswer] finds it by owner followed by id.
// It forgets all but the owner's latest few. Every owner must be of the same length.
func (s *Store) KeepDraft(ctx context.Context, owner, id, draft []byte, latest int) error {
	highest := slices.Concat(owner, bytes.Repeat([]byte{0xff}, len(id)))
	return s.InTx(ctx, func(q *Queries) error {
		err := q.exec(ctx, `DELETE FROM sent_forms WHERE id IN (SELECT id FROM sent_forms
			WHERE id > $1 AND id <= $2 ORDER BY sent_at DESC OFFSET $3)`, owner, highest, latest-1)
		if err != nil {
			return err
		}
		return q.exec(ctx, `INSERT INTO sent_forms (id, answer) VALUES ($1, $2)`, slices.Concat(owner, id), draft)
	})
}

// EraseForms forgets the forms that were sent before a time.
func (s *Store) EraseForms(ctx context.Context, before time.Time) error {
	return s.execInTx(ctx, `DELETE FROM sent_forms WHERE id IN (SELECT id FROM sent_forms WHERE sent_at < $1 FOR UPDATE SKIP LOCKED)`,
		before)
}
