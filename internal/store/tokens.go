package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// tokenColumns are in the order of skill.Token's fields.
const tokenColumns = `id, hash, coalesce(parent_id, ''), principal, principal_name, description, admin, grants,
	created_at, expires_at, revoked_at, basis, set_limit`

var scanToken = pgx.RowToAddrOfStructByPos[skill.Token]

const liveToken = `revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())`

// LiveTokens returns the tokens that are neither revoked nor expired.
func (q *Queries) LiveTokens(ctx context.Context) ([]*skill.Token, error) {
	return all(ctx, q, scanToken, `SELECT `+tokenColumns+` FROM tokens WHERE `+liveToken)
}

// nextAccessSeq marks a token with the change that is under way, which holds the access lock.
const nextAccessSeq = `(SELECT access_seq + 1 FROM head)`

// ChangedTokens returns the tokens that were made or revoked after a change to access.
func (q *Queries) ChangedTokens(ctx context.Context, after int64) ([]*skill.Token, error) {
	return all(ctx, q, scanToken, `SELECT `+tokenColumns+` FROM tokens WHERE change_seq > $1`, plannedAfresh, after)
}

// Token returns the token with that ID.
func (q *Queries) Token(ctx context.Context, id string) (*skill.Token, error) {
	return one(ctx, q, scanToken, `SELECT `+tokenColumns+` FROM tokens WHERE id = $1`, id)
}

// Tokens lists tokens newest first. With an ID, it starts after that token. Unless
// namespaces is nil, it keeps those with a role or a set in one of them, and all of the principal also.
func (q *Queries) Tokens(
	ctx context.Context, namespaces []int64, also string, afterTime time.Time, afterID string, limit int,
) ([]*skill.Token, error) {
	return all(ctx, q, scanToken, `SELECT `+tokenColumns+` FROM tokens
		WHERE ($2 = '' OR (created_at, id) < ($1, $2)) AND ($4 OR grants ?| $5 OR set_limit ->> 'namespace' = ANY($5) OR principal = $6)
		ORDER BY created_at DESC, id DESC LIMIT $3`,
		plannedAfresh, afterTime, afterID, limit, namespaces == nil, namespaceKeys(namespaces), also)
}

// EraseTokens removes up to limit tokens that expired or were revoked before a time,
// but for the one to keep and those that another descends from.
func (s *Store) EraseTokens(ctx context.Context, before time.Time, keep string, limit int) (int, error) {
	return s.eraseInTx(ctx, `DELETE FROM tokens WHERE id IN (SELECT id FROM tokens t
		WHERE least(revoked_at, expires_at) < $1 AND id <> $2 AND NOT EXISTS (SELECT FROM tokens WHERE parent_id = t.id)
		LIMIT $3 FOR UPDATE SKIP LOCKED) RETURNING change_seq`, before, keep, limit)
}

// PutToken stores a new token. Given the ID of a stored one, it replaces that
// token's secret and lifts its revocation.
func (q *Queries) PutToken(ctx context.Context, t *skill.Token) (*skill.Token, error) {
	return one(ctx, q, scanToken, `
		INSERT INTO tokens (id, hash, parent_id, principal, description, admin, grants, expires_at, principal_name, basis, set_limit,
			change_seq)
		VALUES ($1, $2, nullif($3, ''), $4, $5, $6, $7, $8, $9, $10, $11, `+nextAccessSeq+`)
		ON CONFLICT (id) DO UPDATE SET hash = excluded.hash, revoked_at = NULL, change_seq = excluded.change_seq
		RETURNING `+tokenColumns,
		t.ID, t.Hash, t.ParentID, t.Principal, t.Description, t.Admin, object(t.Grants), t.ExpiresAt, t.PrincipalName, t.Basis, t.Set)
}

// tokenFamily selects token $1 and its descendants.
const tokenFamily = `WITH RECURSIVE family AS (
	SELECT id FROM tokens WHERE id = $1
	UNION SELECT t.id FROM tokens t JOIN family f ON t.parent_id = f.id) `

// RevokeToken revokes a token and its descendants, and returns those that were
// not revoked before.
func (q *Queries) RevokeToken(ctx context.Context, id string) ([]*skill.Token, error) {
	return all(ctx, q, scanToken, tokenFamily+`
		UPDATE tokens SET revoked_at = now(), change_seq = `+nextAccessSeq+` WHERE id IN (SELECT id FROM family) AND revoked_at IS NULL
		RETURNING `+tokenColumns, id)
}

// Lockout says whom revoking a token would shut out.
type Lockout struct {
	// Own is true if the caller's token would go, and LastAdmin if every live admin token would.
	Own, LastAdmin bool
}

// AdminTokens returns the live tokens that were made with the role admin.
func (q *Queries) AdminTokens(ctx context.Context) ([]*skill.Token, error) {
	return all(ctx, q, scanToken, `SELECT `+tokenColumns+` FROM tokens WHERE admin AND `+liveToken)
}

// Lockout returns what revoking a token would do to a caller whose own token is own.
// admins are the IDs of the tokens that have the role admin.
func (q *Queries) Lockout(ctx context.Context, id, own string, admins []string) (Lockout, error) {
	return one(ctx, q, pgx.RowToStructByPos[Lockout], tokenFamily+`
		SELECT $2 IN (SELECT id FROM family), coalesce(bool_and(id IN (SELECT id FROM family)), false)
		FROM tokens WHERE id = ANY($3)`, id, own, list(admins))
}
