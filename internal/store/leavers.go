package store

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file has what ending a principal's access reads and writes. Nil namespaces means all.

// namespaceKeys returns IDs as the keys that tokens have them under.
func namespaceKeys(namespaces []int64) []string {
	keys := make([]string, len(namespaces))
	for i, id := range namespaces {
		keys[i] = strconv.FormatInt(id, 10)
	}
	return keys
}

// Person is a principal, with what an OIDC provider last called them, if anything.
type Person struct{ Principal, Name string }

// personIn selects the name, from a token or else the audit log, of the principal p.principal. It gives
// no row if the namespaces ($1 for all, or $2 and $3) have never heard of it.
const personIn = `SELECT principal_name FROM (
		(SELECT principal_name, time FROM audit_events WHERE principal = p.principal AND ($1 OR namespace_id = ANY($2))
			ORDER BY position DESC LIMIT 1)
		UNION ALL SELECT principal_name, created_at FROM tokens
			WHERE principal = p.principal AND ($1 OR grants ?| $3 OR set_limit ->> 'namespace' = ANY($3))
	) known ORDER BY principal_name = '', time DESC LIMIT 1`

// Person returns a principal that has a token, or has made a change, in some namespaces.
func (q *Queries) Person(ctx context.Context, namespaces []int64, principal string) (Person, error) {
	return one(ctx, q, pgx.RowToStructByPos[Person], `SELECT * FROM (SELECT $4::text AS principal) p, LATERAL (`+personIn+`) person`,
		plannedAfresh, namespaces == nil, list(namespaces), namespaceKeys(namespaces), principal)
}

// People returns up to limit of the people that [Queries.Person] knows, whose principal or name holds some text.
func (q *Queries) People(ctx context.Context, namespaces []int64, text string, limit int) ([]Person, error) {
	// The recursion steps through the index from one principal to the next.
	return all(ctx, q, pgx.RowToStructByPos[Person], `WITH RECURSIVE actors (principal) AS (
			SELECT min(principal) FROM audit_events
			UNION ALL SELECT (SELECT min(principal) FROM audit_events WHERE principal > a.principal)
			FROM actors a WHERE principal IS NOT NULL)
		SELECT * FROM (SELECT principal FROM actors UNION SELECT principal FROM tokens) p, LATERAL (`+personIn+`) person
		WHERE strpos(lower(principal || ' ' || principal_name), lower($4)) > 0 ORDER BY principal LIMIT $5`,
		plannedAfresh, namespaces == nil, list(namespaces), namespaceKeys(namespaces), text, limit)
}

// LiveTokensOf returns a principal's live tokens, each after the one that made it.
func (q *Queries) LiveTokensOf(ctx context.Context, principal string) ([]*skill.Token, error) {
	return all(ctx, q, scanToken, `SELECT `+tokenColumns+` FROM tokens WHERE principal = $1 AND `+liveToken+` ORDER BY created_at, id`,
		principal)
}

// RevokeTokens revokes exactly those tokens, and returns them oldest first.
func (q *Queries) RevokeTokens(ctx context.Context, ids []string) ([]*skill.Token, error) {
	return all(ctx, q, scanToken, `WITH revoked AS (
			UPDATE tokens SET revoked_at = now(), change_seq = `+nextAccessSeq+` WHERE id = ANY($1) RETURNING *)
		SELECT `+tokenColumns+` FROM revoked ORDER BY created_at, id`, list(ids))
}

// TokensMadeBy returns the live tokens that a principal made for others, oldest first.
func (q *Queries) TokensMadeBy(ctx context.Context, principal string) ([]*skill.Token, error) {
	return all(ctx, q, scanToken, `SELECT `+tokenColumns+` FROM tokens WHERE principal <> $1 AND `+liveToken+`
		AND id IN (SELECT details ->> 'token' FROM audit_events WHERE principal = $1 AND action = 'token.create')
		ORDER BY created_at, id`, plannedAfresh, principal)
}

// Integration is a webhook or a source.
type Integration struct {
	// Kind is "webhook" or "source", and Name its ID or its name.
	Kind        string
	NamespaceID int64
	Name, URL   string
}

// IntegrationsOf returns the webhooks that a principal added, and the sources that it added or changed.
// A source that was deleted does not count for a later one of its name.
func (q *Queries) IntegrationsOf(ctx context.Context, principal string) ([]Integration, error) {
	return all(ctx, q, pgx.RowToStructByPos[Integration], `
		SELECT 'webhook', namespace_id, id, url FROM webhook_endpoints
		WHERE id IN (SELECT details ->> 'webhook' FROM audit_events WHERE principal = $1 AND action = 'webhook.create')
		UNION ALL
		SELECT 'source', namespace_id, name, coalesce(settings ->> 'url', '') FROM git_sources WHERE (namespace_id, name) IN (
			SELECT namespace_id, details ->> 'source' FROM audit_events e
			WHERE principal = $1 AND action IN ('source.create', 'source.update') AND NOT EXISTS (
				SELECT FROM audit_events d WHERE d.action = 'source.delete' AND d.position > e.position
					AND d.namespace_id = e.namespace_id AND d.details ->> 'source' = e.details ->> 'source'))
		ORDER BY 2, 1, 3`, plannedAfresh, principal)
}

// SignOut records that a principal's OIDC tokens of up to now are refused.
func (q *Queries) SignOut(ctx context.Context, principal string) error {
	return q.exec(ctx, `INSERT INTO sign_outs VALUES ($1, clock_timestamp()) ON CONFLICT (principal) DO UPDATE SET time = excluded.time`,
		principal)
}

// SignOuts returns the time of each principal's last sign-out.
func (q *Queries) SignOuts(ctx context.Context) (map[string]time.Time, error) {
	return one(ctx, q, pgx.RowTo[map[string]time.Time], `SELECT coalesce(jsonb_object_agg(principal, time), '{}') FROM sign_outs`)
}

// EraseSignOuts forgets the sign-outs from before a time.
func (s *Store) EraseSignOuts(ctx context.Context, before time.Time) error {
	return s.execInTx(ctx, `DELETE FROM sign_outs WHERE time < $1`, before)
}
