package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// This file keeps the lists from which installs are counted.

// InstalledList is what an installation has said it has on disk.
type InstalledList struct {
	// Skills holds the skills' IDs, in ascending order, by the ID of their namespace.
	Skills map[int64][]int64
	// Shared has more skills, which are not among those. It is nil unless the list is complete.
	Shared *OnDisk
	// Complete says that it has no others. Otherwise these are added to those that it had.
	Complete bool
	Time     time.Time
}

// maxCountedInstallations is how many installations are kept for a namespace. Callers make up their IDs.
const maxCountedInstallations = 50_000

// saveInstalled stores some installations' lists, which are keyed by a hash that stands for the installation.
// Machines sync far more often than their skills change, so it writes a row that is the same only once a day.
func (q *Queries) saveInstalled(ctx context.Context, lists map[string]InstalledList) error {
	if len(lists) == 0 {
		return nil
	}
	rows, sharedRows, shared := []map[string]any{}, []map[string]any{}, sharedParts{}
	for key, l := range lists {
		rows = append(rows, map[string]any{
			"installation": key, "skills": object(l.Skills), "shared": shared.number(l.Shared), "complete": l.Complete, "at": l.Time,
		})
	}
	delete(shared, nil)
	for part, number := range shared {
		for namespace, ids := range part.Skills {
			sharedRows = append(sharedRows, map[string]any{"shared": number, "namespace_id": namespace, "ids": ids})
		}
	}
	// A row has the shared IDs and then the others, so that a long list is compared without being sorted.
	grown, err := all(ctx, q, pgx.RowTo[int64], `WITH part AS MATERIALIZED (
			SELECT * FROM jsonb_to_recordset($2) AS part (shared integer, namespace_id bigint, ids bigint[])),
		listed AS (
			SELECT installation, l.at, namespace_id, was.skill_ids AS before, was.seen_at, part.ids || ARRAY(
				SELECT jsonb_array_elements_text(told.ids)::bigint
				UNION SELECT unnest(was.skill_ids) WHERE NOT l.complete ORDER BY 1) AS after
			FROM jsonb_to_recordset($1) AS l (installation text, skills jsonb, shared integer, complete boolean, at timestamptz)
			CROSS JOIN LATERAL (SELECT key::bigint FROM jsonb_object_keys(l.skills) key
				UNION SELECT namespace_id FROM part WHERE shared = l.shared
				UNION SELECT namespace_id FROM installed_skills WHERE installation = l.installation AND l.complete AND skill_ids <> '{}'
			) AS concerned (namespace_id)
			CROSS JOIN LATERAL (SELECT l.skills -> namespace_id::text) AS told (ids)
			LEFT JOIN part USING (shared, namespace_id) LEFT JOIN installed_skills was USING (installation, namespace_id) OFFSET 0),
		saved AS (
			INSERT INTO installed_skills AS i
			SELECT installation, n.id, after, at FROM listed JOIN namespaces n ON n.id = namespace_id
			WHERE after IS DISTINCT FROM before OR seen_at < at - interval '1 day' ORDER BY 1, 2 FOR KEY SHARE OF n
			ON CONFLICT (installation, namespace_id) DO UPDATE SET skill_ids = excluded.skill_ids, seen_at = excluded.seen_at
			WHERE i.seen_at <= excluded.seen_at -- Another replica may have stored a later list.
			RETURNING namespace_id, xmax = 0 AS inserted)
		SELECT DISTINCT namespace_id FROM saved WHERE inserted`, rows, sharedRows)
	if err != nil || len(grown) == 0 {
		return err
	}
	return q.exec(ctx, `DELETE FROM installed_skills WHERE ctid = ANY(ARRAY(SELECT ctid FROM installed_skills WHERE ctid = ANY(ARRAY(
		SELECT oldest.ctid FROM unnest($1::bigint[]) AS n (id) CROSS JOIN LATERAL (
			SELECT ctid FROM installed_skills WHERE namespace_id = n.id ORDER BY seen_at DESC OFFSET $2) oldest))
		FOR UPDATE SKIP LOCKED))`, grown, maxCountedInstallations)
}

// installedIn selects the lists, seen since $3, that have skill $2 of namespace $1 or, if that is 0, any of its skills.
// A skill that has moved can still be listed under a namespace that it has left.
const installedIn = `installed_skills WHERE seen_at >= $3 AND namespace_id = ANY($1::bigint || ARRAY(
		SELECT (f ->> 'namespace')::bigint FROM skills, jsonb_array_elements(former_names) f WHERE id = $2))
	AND CASE WHEN $2::bigint = 0 THEN skill_ids <> '{}' ELSE $2 = ANY(skill_ids) END`

// CountInstalled counts the installations, seen since a time, that have a skill or, if skillID
// is 0, any skill of the namespace. It leaves out those with the keys in except.
func (q *Queries) CountInstalled(ctx context.Context, namespace, skillID int64, since time.Time, except []string) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(DISTINCT installation) FROM `+installedIn+` AND installation <> ALL($4)`,
		namespace, skillID, since, list(except))
}

// EraseInstalled removes the lists that were last seen before a time.
func (s *Store) EraseInstalled(ctx context.Context, before time.Time) error {
	return s.execInTx(ctx, `DELETE FROM installed_skills
		WHERE ctid IN (SELECT ctid FROM installed_skills WHERE seen_at < $1 FOR UPDATE SKIP LOCKED)`, before)
}
