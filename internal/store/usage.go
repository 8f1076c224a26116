package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Counts say how often something was shown in search results, and loaded.
type Counts struct {
	Shown int
	Loads int
}

// SkillDay is one skill on one UTC day.
type SkillDay struct {
	SkillID int64
	Day     time.Time
}

// Miss is a query that found nothing in a namespace on one UTC day.
type Miss struct {
	// NamespaceUID, unlike an ID, cannot come to mean another namespace if the
	// database fails over while the miss waits to be stored.
	NamespaceUID string
	Day          time.Time
	Query        string
}

// MissCount says how often a query found nothing, and when last.
type MissCount struct {
	Count int
	Last  time.Time
}

// AddUsage adds to the stored counts. Rows are taken in key order, so that
// replicas cannot deadlock; counts of what no longer exists are dropped.
func (s *Store) AddUsage(ctx context.Context, usage map[SkillDay]Counts, misses map[Miss]MissCount) error {
	var usageRows, missRows []map[string]any
	for key, c := range usage {
		usageRows = append(usageRows, map[string]any{
			"skill_id": key.SkillID, "day": key.Day.Format(time.DateOnly), "shown": c.Shown, "loads": c.Loads,
		})
	}
	for key, c := range misses {
		missRows = append(missRows, map[string]any{
			"uid": key.NamespaceUID, "day": key.Day.Format(time.DateOnly), "query": key.Query, "folded": skill.RequestKey(key.Query),
			"count": c.Count, "last_at": c.Last,
		})
	}
	return s.InTx(ctx, func(q *Queries) error {
		err := q.exec(ctx, `INSERT INTO daily_usage AS u
			SELECT added.* FROM jsonb_populate_recordset(NULL::daily_usage, $1) added
			WHERE EXISTS (SELECT FROM skills WHERE id = added.skill_id) ORDER BY skill_id, day
			ON CONFLICT (skill_id, day) DO UPDATE SET shown = u.shown + excluded.shown, loads = u.loads + excluded.loads`, list(usageRows))
		if err != nil {
			return err
		}
		return q.exec(ctx, `INSERT INTO missed_searches AS m
			SELECT n.id, day, query, count, last_at, folded
			FROM jsonb_to_recordset($1) AS added (uid uuid, day date, query text, count bigint, last_at timestamptz, folded text)
			JOIN namespaces n USING (uid) ORDER BY n.id, day, query FOR KEY SHARE OF n
			ON CONFLICT (namespace_id, day, query) DO UPDATE
			SET count = m.count + excluded.count, last_at = greatest(m.last_at, excluded.last_at)`, list(missRows))
	})
}

// DayUsage is the counts of one UTC day.
type DayUsage struct {
	Day time.Time
	Counts
}

// SkillUsage is the counts of one skill.
type SkillUsage struct {
	Name string
	Counts
}

// usageOf selects the usage, as u, of namespace $1's live skills (or only skill
// $2, unless that is 0) from day $3 on.
const usageOf = `daily_usage u JOIN skills s ON s.id = u.skill_id
	WHERE s.namespace_id = $1 AND $2::bigint IN (0, s.id) AND u.day >= $3::date AND s.deleted_at IS NULL`

// UsageByDay sums usage for each day from since to until, with no gaps.
func (q *Queries) UsageByDay(ctx context.Context, namespace, skillID int64, since, until time.Time) ([]DayUsage, error) {
	return all(ctx, q, pgx.RowToStructByPos[DayUsage], `
		SELECT day, coalesce(shown, 0), coalesce(loads, 0)
		FROM (SELECT $3::date + generate_series(0, $4::date - $3::date) AS day) days
		LEFT JOIN (SELECT day, sum(shown)::bigint AS shown, sum(loads)::bigint AS loads FROM `+usageOf+` GROUP BY day) sums USING (day)
		ORDER BY day`, namespace, skillID, since, until)
}

// UsageBySkill sums usage for each skill, the most loaded first.
func (q *Queries) UsageBySkill(ctx context.Context, namespace, skillID int64, since time.Time, limit int) ([]SkillUsage, error) {
	return all(ctx, q, pgx.RowToStructByPos[SkillUsage], `SELECT s.name, sum(shown)::bigint, sum(loads)::bigint FROM `+usageOf+`
		GROUP BY s.name ORDER BY 3 DESC, 2 DESC, 1 LIMIT $4`, namespace, skillID, since, limit)
}

// MissedSearch is a query that found nothing.
type MissedSearch struct {
	// Query is the commonest of the spellings that differ only in case.
	Query string
	MissCount
	// Place counts from 1 in the list.
	Place int64
}

// MissedSearches returns a namespace's misses from a day on, the commonest first,
// starting after a place in that order.
func (q *Queries) MissedSearches(ctx context.Context, namespace int64, since time.Time, after int64, limit int) ([]MissedSearch, error) {
	return all(ctx, q, pgx.RowToStructByPos[MissedSearch], `
		SELECT (array_agg(query ORDER BY count DESC, query))[1], sum(count)::bigint, max(last_at),
			row_number() OVER (ORDER BY sum(count) DESC, max(last_at) DESC, folded) AS place
		FROM (SELECT query, coalesce(max(folded), lower(query)) AS folded, sum(count) AS count, max(last_at) AS last_at
			FROM missed_searches WHERE namespace_id = $1 AND day >= $2::date GROUP BY query) spellings
		GROUP BY folded ORDER BY place OFFSET $3 LIMIT $4`, namespace, since, after, limit)
}

// EraseMissedSearches removes the misses of days before the given one.
func (s *Store) EraseMissedSearches(ctx context.Context, before time.Time) error {
	return s.execInTx(ctx, `DELETE FROM missed_searches WHERE day < $1::date`, before)
}
