package store

import (
	"context"
	"maps"
	"slices"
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
	// Installed is keyed by a hash that stands for the installation.
	Installed map[string]InstalledList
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
		if err := q.saveInstalled(ctx, t.Installed); err != nil {
			return err
		}
		return q.saveHoldings(ctx, slices.Collect(maps.Values(t.Holdings)))
	})
}

// DayUsage is the counts of one UTC day.
type DayUsage struct {
	Day time.Time
	Counts
}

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

// RevisionUsage is how often one revision was used.
type RevisionUsage struct{ Number, Loads int }

// UsageByRevision sums a skill's uses for each revision, newest first.
func (q *Queries) UsageByRevision(ctx context.Context, skillID int64, since time.Time, limit int) ([]RevisionUsage, error) {
	return all(ctx, q, pgx.RowToStructByPos[RevisionUsage], `SELECT revision, sum(loads)::bigint FROM revision_usage
		WHERE skill_id = $1 AND day >= $2::date GROUP BY 1 ORDER BY 1 DESC LIMIT $3`, skillID, since, limit)
}

// SkillUsage is the counts of one skill.
type SkillUsage struct {
	Name string
	Counts
	// Installed counts the installations that have it.
	Installed int
	// Place counts from 1 in the list.
	Place int64
}

// UsageQuery selects the live skills of a namespace that have any count.
type UsageQuery struct {
	Namespace int64
	// SkillID, unless it is 0, selects only that skill.
	SkillID int64
	// Since is the first day to count. An installation counts if it was seen from InstalledSince on.
	Since, InstalledSince time.Time
	// MinSuggested, unless it is 0, keeps the skills that were suggested so often, and more than
	// SuggestionsPerUse times for each use. The most suggested then come first.
	MinSuggested, SuggestionsPerUse int
	// InstalledUnused keeps those that are installed and had no use. The most installed then come first.
	InstalledUnused bool
}

// UsageBySkill sums usage for each skill, the most used first, starting after a place in that order.
func (q *Queries) UsageBySkill(ctx context.Context, query UsageQuery, after int64, limit int) ([]SkillUsage, error) {
	args := arguments{query.Namespace, query.SkillID, query.InstalledSince, query.Since, after, limit}
	test, first := `true`, `loads`
	switch {
	case query.MinSuggested > 0:
		test = `suggested >= ` + args.add(query.MinSuggested) + ` AND suggested > loads * ` + args.add(query.SuggestionsPerUse)
		first = `suggested`
	case query.InstalledUnused:
		test, first = `installed > 0 AND loads = 0`, `installed`
	}
	// Many machines have the same list, so each distinct one is taken apart once.
	return all(ctx, q, pgx.RowToStructByPos[SkillUsage], `WITH counts AS (
			SELECT u.skill_id, suggested, shown, loads, 0 AS installed FROM daily_usage u JOIN skills s ON s.id = u.skill_id
			WHERE s.namespace_id = $1 AND $2::bigint IN (0, s.id) AND u.day >= $4::date
			UNION ALL
			SELECT id, 0, 0, 0, sum(machines) FROM (SELECT unnest(ids) AS id, machines FROM (
				SELECT CASE WHEN $2 = 0 THEN skill_ids ELSE ARRAY[$2] END AS ids, count(*) AS machines FROM `+installedIn+` GROUP BY 1
			) lists) installs GROUP BY id),
		sums AS (
			SELECT skill_id, sum(suggested)::bigint AS suggested, sum(shown)::bigint AS shown, sum(loads)::bigint AS loads,
				sum(installed)::bigint AS installed FROM counts GROUP BY skill_id)
		SELECT s.name, suggested, shown, loads, installed,
			row_number() OVER (ORDER BY `+first+` DESC, shown DESC, suggested DESC, installed DESC, s.name) AS place
		FROM sums JOIN skills s ON s.id = skill_id WHERE s.namespace_id = $1 AND s.deleted_at IS NULL AND `+test+`
		ORDER BY place OFFSET $5 LIMIT $6`, append([]any{plannedAfresh}, args...)...)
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
