package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file reads what a machine is told about the skills that it has installed.

// RecallHistory says when some files were last recalled, and when a recall of them was last
// lifted. A time is nil if that has never happened. NamelessDigest is empty if no revision has the files.
type RecallHistory struct {
	NamespaceID      int64
	Digest           string
	NamelessDigest   string
	Recalled, Lifted *time.Time
}

// RecallHistories reads from the audit log the history of each digest within the namespace
// at the same index, under any name. An admin's bar counts in every namespace.
//
// The end of a yank is logged as revision.restore too, and a publisher can bring that about.
// So an event lifts a recall only if the revision was quarantined just before it, or if it
// names the digest, as it does for a revision that was erased while it was quarantined.
func (q *Queries) RecallHistories(ctx context.Context, namespaces []int64, digests []string) ([]RecallHistory, error) {
	return all(ctx, q, pgx.RowToStructByPos[RecallHistory], `
		WITH wanted AS (SELECT DISTINCT * FROM unnest($1::bigint[], $2::text[]) AS asked (namespace_id, digest)),
		statuses AS (
			SELECT w.namespace_id, w.digest, e.time, e.action, lag(e.action) OVER (PARTITION BY r.id ORDER BY e.position) AS previous
			FROM wanted w JOIN revisions r ON r.digest = w.digest JOIN skills s ON s.id = r.skill_id AND `+wasIn(`w.namespace_id`)+`
			CROSS JOIN `+knownAs+`
			JOIN audit_events e ON e.skill = known.name AND e.namespace_id = known.namespace_id AND e.revision = r.number
			WHERE e.action IN ('revision.quarantine', 'revision.purge', 'revision.restore', 'revision.yank')),
		events AS (
			SELECT namespace_id, digest, time, action IN ('revision.quarantine', 'revision.purge') AS recalls FROM statuses
			WHERE action IN ('revision.quarantine', 'revision.purge') OR previous = 'revision.quarantine'
			UNION ALL
			SELECT w.namespace_id, w.digest, e.time, e.action = 'revision.bar'
			FROM wanted w JOIN audit_events e ON e.details ->> 'digest' = w.digest
			WHERE e.action IN ('revision.bar', 'revision.unbar', 'revision.restore')
				AND (e.action <> 'revision.restore' OR e.namespace_id = w.namespace_id))
		SELECT w.namespace_id, w.digest, coalesce((
				SELECT max(r.nameless_digest) FROM revisions r JOIN skills s ON s.id = r.skill_id
				WHERE r.digest = w.digest AND `+wasIn(`w.namespace_id`)+` AND r.status IN ('available', 'yanked', 'quarantined')), ''),
			max(time) FILTER (WHERE recalls), max(time) FILTER (WHERE NOT recalls)
		FROM wanted w LEFT JOIN events USING (namespace_id, digest) GROUP BY 1, 2`,
		plannedAfresh, list(namespaces), list(digests))
}

// RecalledFiles are files that a namespace has quarantined or purged.
type RecalledFiles struct {
	NamespaceID int64
	Digest      string
	Purged      bool
}

// RecalledAmong returns each digests[i] that is recalled within namespaces[i], under any name and even if its revision has been erased.
func (q *Queries) RecalledAmong(ctx context.Context, namespaces []int64, digests []string) ([]RecalledFiles, error) {
	return all(ctx, q, pgx.RowToStructByPos[RecalledFiles], `
		WITH wanted AS (SELECT DISTINCT * FROM unnest($1::bigint[], $2::text[]) AS asked (namespace_id, digest))
		SELECT namespace_id, digest, bool_or(purged) FROM (
			SELECT namespace_id, digest, purged FROM withdrawn_files JOIN wanted USING (namespace_id, digest) WHERE digest LIKE 'sha256:%'
			UNION ALL SELECT w.namespace_id, w.digest, r.purged_at IS NOT NULL
			FROM wanted w JOIN revisions r USING (digest) JOIN skills s ON s.id = r.skill_id, `+knownAs+`
			WHERE known.namespace_id = w.namespace_id
				AND (r.status = 'quarantined' OR r.purged_at IS NOT NULL AND r.status IN ('available', 'yanked'))) recalled
		GROUP BY 1, 2`, plannedAfresh, list(namespaces), list(digests))
}

// Deprecated is a skill's deprecation, and the namespace that the skill is in now.
type Deprecated struct {
	skill.Deprecation
	NamespaceID int64
}

// Deprecations returns, by ID, the deprecation of each of some skills that is deprecated.
func (q *Queries) Deprecations(ctx context.Context, skillIDs []int64) (map[int64]*Deprecated, error) {
	return one(ctx, q, pgx.RowTo[map[int64]*Deprecated], `SELECT coalesce(jsonb_object_agg(id,
			jsonb_build_object('Reason', deprecation_reason, 'Replacement', replacement, 'NamespaceID', namespace_id)), '{}')
		FROM skills WHERE id = ANY($1) AND target_state = 'deprecated'`, list(skillIDs))
}
