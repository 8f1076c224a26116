package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Login is a sign-in from a command line that waits for its user to confirm it.
type Login struct {
	Code string
	// Hash is the hash of the secret that becomes a token if the login is approved and collected.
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

// ApprovedLogin is what a token becomes once its login is collected.
type ApprovedLogin struct {
	Hash                 []byte
	TokenID, Description string
	TokenExpiresAt       time.Time
}

// InsertApprovedLogin stores an approval. One that is never collected is erased with its token.
func (q *Queries) InsertApprovedLogin(ctx context.Context, l ApprovedLogin) error {
	return q.exec(ctx, `INSERT INTO approved_logins VALUES ($1, $2, $3, $4)`, l.Hash, l.TokenID, l.Description, l.TokenExpiresAt)
}

// LoginApproved reports whether the login with that hash has been approved, and not yet collected.
func (q *Queries) LoginApproved(ctx context.Context, hash []byte) (bool, error) {
	return one(ctx, q, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM approved_logins WHERE hash = $1)`, hash)
}

// CollectLogin gives an approved login's token its secret and its full life, unless the token has
// expired or been revoked meanwhile. It needs the access lock.
func (q *Queries) CollectLogin(ctx context.Context, hash []byte) error {
	return q.exec(ctx, `WITH l AS (DELETE FROM approved_logins WHERE hash = $1 RETURNING *)
		UPDATE tokens SET hash = l.hash, description = l.description, expires_at = l.token_expires_at, change_seq = `+nextAccessSeq+`
		FROM l WHERE id = l.token_id AND `+liveToken, hash)
}
