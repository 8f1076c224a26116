package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Counts say how often something was suggested for a prompt, shown in search results, and used.
// The tables call uses "loads".
type Counts struct{ Suggested, Shown, Loads int }

// Plus returns the sum of two counts.
func (c Counts) Plus(d Counts) Counts {
	return Counts{Suggested: c.Suggested + d.Suggested, Shown: c.Shown + d.Shown, Loads: c.Loads + d.Loads}
}

// SkillDay is one revision of a skill on one UTC day.
type SkillDay struct {
	SkillID  int64
	Revision int
	Day      time.Time
}

// NamespaceDay is one namespace on one UTC day.
type NamespaceDay struct {
	NamespaceUID string
	Day          time.Time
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

// Tally is usage that has been counted and not yet stored.
type Tally struct {
	Skills     map[SkillDay]Counts
	Namespaces map[NamespaceDay]Counts
	Misses     map[Miss]MissCount
	Holdings   map[Holder]Holding
	// Inventories holds each installation's latest list of what it has.
	Inventories map[Installation]Inventory
}

// AddUsage adds to the stored counts. Rows are taken in key order, so that
// replicas cannot deadlock; counts of what no longer exists are dropped.
func (s *Store) AddUsage(ctx context.Context, t Tally) error {
	var skillRows, namespaceRows, missRows []map[string]any
	for key, c := range t.Skills {
		skillRows = append(skillRows, map[string]any{
			"skill_id": key.SkillID, "revision": key.Revision, "day": key.Day.Format(time.DateOnly),
			"suggested": c.Suggested, "shown": c.Shown, "loads": c.Loads,
		})
	}
	for key, c := range t.Namespaces {
		namespaceRows = append(namespaceRows, map[string]any{
			"uid": key.NamespaceUID, "day": key.Day.Format(time.DateOnly),
			"suggested": c.Suggested, "shown": c.Shown, "loads": c.Loads,
		})
	}
	for key, c := range t.Misses {
		missRows = append(missRows, map[string]any{
			"uid": key.NamespaceUID, "day": key.Day.Format(time.DateOnly), "query": key.Query, "folded": skill.RequestKey(key.Query),
			"count": c.Count, "last_at": c.Last,
		})
	}
	const counts = `shown bigint, loads bigint, suggested bigint`
	const addCounts = `SET shown = u.shown + excluded.shown, loads = u.loads + excluded.loads, suggested = u.suggested + excluded.suggested`
	const ofSkills = `FROM jsonb_to_recordset($1) AS added (skill_id bigint, revision integer, day date, ` + counts + `)
		WHERE EXISTS (SELECT FROM skills WHERE id = added.skill_id)`
	statements := []struct {
		sql  string
		rows []map[string]any
	}{
		{`INSERT INTO namespace_usage AS u SELECT n.id, day, shown, loads, suggested
			FROM jsonb_to_recordset($1) AS added (uid uuid, day date, ` + counts + `) JOIN namespaces n USING (uid)
			ORDER BY n.id, day FOR KEY SHARE OF n
			ON CONFLICT (namespace_id, day) DO UPDATE ` + addCounts, namespaceRows},
		{`INSERT INTO daily_usage AS u SELECT skill_id, day, sum(shown), sum(loads), sum(suggested) ` + ofSkills + `
			GROUP BY 1, 2 ORDER BY 1, 2 ON CONFLICT (skill_id, day) DO UPDATE ` + addCounts, skillRows},
		{`INSERT INTO revision_usage AS u SELECT skill_id, day, revision, loads ` + ofSkills + ` AND loads > 0 ORDER BY 1, 2, 3
			ON CONFLICT (skill_id, day, revision) DO UPDATE SET loads = u.loads + excluded.loads`, skillRows},
		{`INSERT INTO missed_searches AS m SELECT n.id, day, query, count, last_at, folded
			FROM jsonb_to_recordset($1) AS added (uid uuid, day date, query text, count bigint, last_at timestamptz, folded text)
			JOIN namespaces n USING (uid) ORDER BY n.id, day, query FOR KEY SHARE OF n
			ON CONFLICT (namespace_id, day, query) DO UPDATE
			SET count = m.count + excluded.count, last_at = greatest(m.last_at, excluded.last_at)`, missRows},
	}
	return s.InTx(ctx, func(q *Queries) error {
		for _, statement := range statements {
			if len(statement.rows) > 0 {
				if err := q.exec(ctx, statement.sql, statement.rows); err != nil {
					return err
				}
			}
		}
		return q.saveHoldings(ctx, t)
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

// UsageByDay returns a namespace's totals, or unless skillID is 0 that skill's counts, for
// each day from since to until, with no gaps.
func (q *Queries) UsageByDay(ctx context.Context, namespace, skillID int64, since, until time.Time) ([]DayUsage, error) {
	return all(ctx, q, pgx.RowToStructByPos[DayUsage], `
		SELECT day, coalesce(suggested, 0), coalesce(shown, 0), coalesce(loads, 0)
		FROM (SELECT $3::date + generate_series(0, $4::date - $3::date) AS day) days
		LEFT JOIN (SELECT day, suggested, shown, loads FROM namespace_usage WHERE namespace_id = $1 AND $2::bigint = 0 AND day >= $3::date
			UNION ALL SELECT day, suggested, shown, loads FROM daily_usage WHERE skill_id = $2 AND day >= $3::date) sums USING (day)
		ORDER BY day`, namespace, skillID, since, until)
}

// RevisionUsage is how often one revision was loaded.
type RevisionUsage struct{ Number, Loads int }

// UsageByRevision sums a skill's loads for each revision, newest first.
func (q *Queries) UsageByRevision(ctx context.Context, skillID int64, since time.Time, limit int) ([]RevisionUsage, error) {
	return all(ctx, q, pgx.RowToStructByPos[RevisionUsage], `SELECT revision, sum(loads)::bigint FROM revision_usage
		WHERE skill_id = $1 AND day >= $2::date GROUP BY 1 ORDER BY 1 DESC LIMIT $3`, skillID, since, limit)
}

// UsageBySkill sums usage for each skill, the most loaded first.
func (q *Queries) UsageBySkill(ctx context.Context, namespace, skillID int64, since time.Time, limit int) ([]SkillUsage, error) {
	return all(ctx, q, pgx.RowToStructByPos[SkillUsage], `
		SELECT s.name, sum(suggested)::bigint, sum(shown)::bigint, sum(loads)::bigint FROM `+usageOf+`
		GROUP BY s.name ORDER BY 4 DESC, 3 DESC, 1 LIMIT $4`, namespace, skillID, since, limit)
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
