package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// SaveCheckReport keeps a report on some files, for everywhere or for some namespaces. It
// replaces the reports of that check which it overrules.
func (q *Queries) SaveCheckReport(ctx context.Context, digest string, everywhere bool, namespaces []int64, report skill.CheckReport) error {
	return q.exec(ctx, `
		WITH overruled AS (DELETE FROM check_reports WHERE $3 AND digest = $1 AND name = $2 AND namespace_id IS NOT NULL)
		INSERT INTO check_reports (digest, name, namespace_id, verdict, results)
		SELECT $1, $2, id, $5, $6 FROM (SELECT id FROM namespaces WHERE id = ANY($4) UNION ALL SELECT NULL WHERE $3) n ORDER BY id
		ON CONFLICT (digest, name, coalesce(namespace_id, 0)) DO UPDATE SET verdict = $5, results = $6, created_at = now()`,
		digest, report.Verdict.Check, everywhere, list(namespaces), report.Verdict, list(report.Results))
}

// CheckReports returns the newest of the reports on some files that count in a namespace, oldest first.
func (q *Queries) CheckReports(ctx context.Context, namespace int64, digest string) ([]skill.CheckReport, error) {
	return all(ctx, q, pgx.RowToStructByPos[skill.CheckReport], `SELECT verdict, results FROM (
			SELECT * FROM check_reports WHERE digest = $2 AND coalesce(namespace_id, $1) = $1 ORDER BY created_at DESC LIMIT $3
		) newest ORDER BY created_at`, namespace, digest, skill.MaxChecksOfRevision)
}

// EraseCheckReports removes up to limit reports on files that no revision has any more.
func (s *Store) EraseCheckReports(ctx context.Context, limit int) (int, error) {
	return s.eraseInTx(ctx, `DELETE FROM check_reports WHERE digest IN (
		SELECT digest FROM check_reports c WHERE NOT EXISTS (SELECT FROM revisions r WHERE r.digest = c.digest) LIMIT $1)
		RETURNING coalesce(namespace_id, 0)`, limit)
}

// Unchecked is a revision that has not passed some check.
type Unchecked struct {
	ID, NamespaceID int64
	Name            string
	Number          int
	Digest          string
	Status          skill.Status
	Author          string
	CreatedAt       time.Time
	// Failed is false if it has no verdict.
	Failed bool
}

// UncheckedQuery selects the revisions that have no verdict of a check.
type UncheckedQuery struct {
	Namespaces []int64
	Check      string
	// Released selects the revisions that are served, and otherwise those that are pending.
	Released bool
	// Failed adds those whose latest verdict is a failure.
	Failed bool
	// OfPolicy says that the policy requires the check, so that a team's own pass is no verdict.
	OfPolicy bool
	// After is the ID of the revision after which the list starts.
	After int64
	Limit int
}

// Unchecked lists revisions, oldest first.
func (q *Queries) Unchecked(ctx context.Context, query UncheckedQuery) ([]Unchecked, error) {
	which := isWaiting + ` AND r.status = 'pending'`
	if query.Released {
		which = `r.status IN ('available', 'yanked') AND r.deleted_at IS NULL AND r.purged_at IS NULL`
	}
	return all(ctx, q, pgx.RowToStructByPos[Unchecked], `
		SELECT r.id, s.namespace_id, s.name, r.number, r.digest, r.status, r.author, r.created_at, latest @> '{"passed": false}'
		FROM revisions r JOIN skills s ON s.id = r.skill_id,
			coalesce(jsonb_path_query_array(r.checks, '$[*] ? (@.check == $name)', jsonb_build_object('name', $2::text)) -> -1,
				'{}') AS latest
		WHERE `+which+` AND r.id > $4 AND s.namespace_id = ANY($1) AND s.deleted_at IS NULL AND s.target_state <> 'decommissioned'
			AND (latest = '{}' OR $3 AND latest @> '{"passed": false}' OR $6 AND latest @> '{"passed": true, "byTeam": true}')
		ORDER BY r.id LIMIT $5`, query.Namespaces, query.Check, query.Failed, query.After, query.Limit, query.OfPolicy)
}
