package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Rescan is a namespace's last rescan. Its fields are in the order of the table's columns.
type Rescan struct {
	NamespaceID, Run int64
	StartedBy        string
	StartedAt        time.Time
	// FinishedAt is nil while it is due.
	FinishedAt *time.Time
	Progress   RescanProgress
}

// RescanProgress is how far a rescan has got. It is stored as JSON.
type RescanProgress struct {
	// Rules is a hash of the rules that it applies, or empty before its first step.
	Rules string `json:"rules,omitempty"`
	// After is the last revision that it has read. It reads them in order of skill and number.
	After SkillRevision `json:"after,omitzero"`
	// Total counts the revisions that there were when it began.
	Total   int `json:"total,omitempty"`
	Scanned int `json:"scanned,omitempty"`
	// Changed counts the revisions whose findings it has changed.
	Changed int `json:"changed,omitempty"`
	// Accepted counts its results whose holds an approval had all accepted, and Failing the others.
	Accepted int `json:"accepted,omitempty"`
	Failing  int `json:"failing,omitempty"`
}

// Rescans returns the last rescans of some namespaces.
func (q *Queries) Rescans(ctx context.Context, namespaces ...int64) ([]Rescan, error) {
	return all(ctx, q, pgx.RowToStructByPos[Rescan], `SELECT id, run, started_by, started_at, finished_at, progress
		FROM rescans WHERE id = ANY($1) ORDER BY id`, list(namespaces))
}

// StartRescans makes a rescan due in each of some namespaces that has none under way, and counts those.
func (q *Queries) StartRescans(ctx context.Context, namespaces []int64, principal string) (int, error) {
	started, err := all(ctx, q, pgx.RowTo[int64], `INSERT INTO rescans AS r (id, started_by) SELECT unnest($1::bigint[]), $2
		ON CONFLICT (id) DO UPDATE SET run = r.run + 1, started_by = $2, started_at = now(), finished_at = NULL, queued_until = NULL,
			progress = '{}' WHERE r.finished_at IS NOT NULL RETURNING id`, list(namespaces), principal)
	if err != nil {
		return 0, err
	}
	return len(started), q.exec(ctx, `DELETE FROM rescan_results WHERE namespace_id = ANY($1)`, list(started))
}

// ClaimDueRescans claims for a term up to limit namespaces whose rescans are due. It picks
// at random, so that a large one does not keep the others waiting.
func (s *Store) ClaimDueRescans(ctx context.Context, term time.Duration, limit int) ([]int64, error) {
	return claim[int64](ctx, s, "rescans", term, `SELECT id FROM rescans WHERE finished_at IS NULL AND `+unclaimed+`
		ORDER BY random() LIMIT $1`, limit)
}

// AdvanceRescan stores a step with its results, and lets the claim go. With afresh, it first drops the
// results so far. It reports false, and stores nothing, if the rescan is no longer as it was read.
func (q *Queries) AdvanceRescan(
	ctx context.Context, was Rescan, now RescanProgress, results []RescanResult, afresh, finished bool,
) (bool, error) {
	advanced, err := all(ctx, q, pgx.RowTo[int64], `UPDATE rescans SET progress = $4, run = run + $5::boolean::integer,
			finished_at = CASE WHEN $6 THEN now() END, queued_until = NULL
		WHERE id = $1 AND run = $2 AND progress = $3 AND finished_at IS NULL RETURNING id`,
		was.NamespaceID, was.Run, was.Progress, now, afresh, finished)
	if len(advanced) == 0 {
		return false, err
	}
	if afresh {
		if err := q.exec(ctx, `DELETE FROM rescan_results WHERE namespace_id = $1`, was.NamespaceID); err != nil {
			return false, err
		}
	}
	return true, q.exec(ctx, `INSERT INTO rescan_results SELECT * FROM jsonb_populate_recordset(NULL::rescan_results, $1)
		ON CONFLICT DO NOTHING`, list(results))
}

// toRescan is the condition that revision r of skill s is in the namespace $1, is not deleted, and has its files.
const toRescan = `s.namespace_id = $1 AND s.deleted_at IS NULL AND r.deleted_at IS NULL AND r.purged_at IS NULL`

// CountToRescan counts the revisions that [Queries.NextToRescan] goes through.
func (q *Queries) CountToRescan(ctx context.Context, namespace int64) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) FROM revisions r JOIN skills s ON s.id = r.skill_id WHERE `+toRescan, namespace)
}

// Rescannable is a revision that a rescan is to read.
type Rescannable struct {
	SkillRevision
	ID   int64
	Name string
	// Served is true if a pin to it loads.
	Served bool
}

// NextToRescan returns up to limit of a namespace's revisions that follow one, in order of skill and number.
func (q *Queries) NextToRescan(ctx context.Context, namespace int64, after SkillRevision, limit int) ([]Rescannable, error) {
	return all(ctx, q, pgx.RowToStructByPos[Rescannable], `SELECT r.skill_id, r.number, r.id, s.name, `+leftOut+` = ''
		FROM skills s JOIN revisions r ON r.skill_id = s.id
		WHERE `+toRescan+` AND s.id >= $2 AND (r.skill_id, r.number) > ($2, $3) ORDER BY r.skill_id, r.number LIMIT $4`,
		plannedAfresh, namespace, after.SkillID, after.Number, limit)
}

// RescanResult is a served revision that today's rules would hold.
type RescanResult struct {
	NamespaceID int64  `json:"namespace_id"`
	Name        string `json:"name"`
	Number      int    `json:"number"`
	SkillID     int64  `json:"skill_id"`
	Holds       []Hold `json:"holds"`
}

// Hold is a finding that would hold its revision.
type Hold struct {
	Number int    `json:"number"`
	Rule   string `json:"rule"`
	// AcceptedBy is the reviewer who approved the revision with this finding before them, if any.
	AcceptedBy string `json:"acceptedBy,omitempty"`
}

// RescanResults lists the results of some namespaces that follow one, in order of namespace, name and number.
func (q *Queries) RescanResults(ctx context.Context, namespaces []int64, after RescanResult, limit int) ([]RescanResult, error) {
	return all(ctx, q, pgx.RowToStructByPos[RescanResult], `SELECT namespace_id, name, number, skill_id, holds FROM rescan_results
		WHERE namespace_id = ANY($1) AND (namespace_id, name, number) > ($2, $3, $4) ORDER BY namespace_id, name, number LIMIT $5`,
		list(namespaces), after.NamespaceID, after.Name, after.Number, limit)
}
