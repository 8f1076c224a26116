package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Login is a sign-in from a command line that waits for its user to confirm it.
type Login struct {
	Code string
	// Hash is the hash of the secret that becomes a token if the login is approved.
	Hash            []byte
	Device, Address string
	ExpiresAt       time.Time
}

// InsertLogin stores a login, or fails with [ErrNoRow] if too many are waiting, in
// all or from its address. It removes those that have expired.
func (s *Store) InsertLogin(ctx context.Context, l Login, most, mostByAddress int) error {
	return s.InTx(ctx, func(q *Queries) error {
		_, err := one(ctx, q, pgx.RowTo[string], `
			WITH expired AS (DELETE FROM logins WHERE code IN (SELECT code FROM logins WHERE expires_at < now() FOR UPDATE SKIP LOCKED))
			INSERT INTO logins SELECT $1, $2, $3, $4, $5 FROM logins WHERE expires_at >= now()
			HAVING count(*) < $6 AND count(*) FILTER (WHERE address = $4) < $7 RETURNING code`,
			l.Code, l.Hash, l.Device, l.Address, l.ExpiresAt, most, mostByAddress)
		return err
	})
}

// Login returns the waiting login with that code.
func (q *Queries) Login(ctx context.Context, code string) (Login, error) {
	return one(ctx, q, pgx.RowToStructByPos[Login], `SELECT * FROM logins WHERE code = $1 AND expires_at > now()`, code)
}

// TakeLogin removes the waiting login with that code, and returns it.
func (q *Queries) TakeLogin(ctx context.Context, code string) (Login, error) {
	return one(ctx, q, pgx.RowToStructByPos[Login], `DELETE FROM logins WHERE code = $1 AND expires_at > now() RETURNING *`, code)
}

// LoginWaits reports whether a login with that hash is waiting.
func (q *Queries) LoginWaits(ctx context.Context, hash []byte) (bool, error) {
	return one(ctx, q, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM logins WHERE hash = $1 AND expires_at > now())`, hash)
}
