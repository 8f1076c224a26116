package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// SkillQuery selects a run of skills in order of name.
type SkillQuery struct {
	Namespaces []int64
	// Set, if it exists, lists the members that it serves instead.
	Set skill.SetVersion
	// Layered leaves out a skill whose name an earlier namespace has.
	Layered bool
	Deleted bool
	// Unused keeps only the skills that have had no use from the day UnusedSince on.
	Unused      bool
	UnusedSince time.Time
	States      []skill.State
	Labels      map[string]string
	// Needs keeps the skills that meet some condition of each list.
	Needs [][]skill.Condition
	// AfterName and AfterID are the key of the last skill already seen.
	AfterName string
	AfterID   int64
	Limit     int
}

// Skills lists skills, up to a page's bytes.
func (q *Queries) Skills(ctx context.Context, query SkillQuery) ([]*skill.Skill, error) {
	from, args, err := q.listed(ctx, query)
	if err != nil {
		return nil, err
	}
	return onePage(ctx, q, scanSkill, selectSkills+from, query.planned(args)...)
}

// listed returns the part of a list's query that starts at FROM. It has the skills as s and their
// default revisions as r.
func (q *Queries) listed(ctx context.Context, query SkillQuery) (from string, args arguments, err error) {
	args = arguments{query.Namespaces, query.Limit}
	switch {
	case query.Set.Exists():
		args = append(args, query.Set.SetID, query.Set.Number, query.AfterName)
		from = `SELECT * FROM ` + memberSkills(3) + ` s
			WHERE s.served AND s.namespace_id = ANY($1) AND s.name > $5 AND ` + query.filter(&args) + ` ORDER BY s.name LIMIT $2`
	case query.Layered && len(query.Namespaces) > 1:
		var ids []int64
		ids, err = q.unhidden(ctx, query)
		args = arguments{list(ids)}
		from = `SELECT s.* FROM unnest($1::bigint[]) AS id JOIN skills s USING (id)`
	default:
		from = `SELECT s.* FROM ` + query.runs(`*`, &args) + ` ORDER BY s.name, s.id LIMIT $2`
	}
	return `FROM (` + from + `) s` + joinDefault + `ORDER BY s.name, s.id`, args, err
}

// runs selects, as s, the next $2 skills of each of the namespaces in $1, which are n.
// Each is read in index order, so a page costs the same wherever in the list it lies.
func (query SkillQuery) runs(columns string, args *arguments) string {
	liveness := `s.deleted_at IS NULL`
	if query.Deleted {
		liveness = `s.deleted_at IS NOT NULL`
	}
	name := args.add(query.AfterName)
	return `unnest($1::bigint[]) WITH ORDINALITY AS n (id, position) CROSS JOIN LATERAL (
		SELECT ` + columns + ` FROM skills s
		WHERE s.namespace_id = n.id AND ` + liveness + ` AND s.name >= ` + name + `
			AND (s.name > ` + name + ` OR s.id > ` + args.add(query.AfterID) + `)
			AND ` + query.filter(args) + `
		ORDER BY s.name, s.id LIMIT $2) s`
}

// unhidden returns the next skills that no earlier namespace's skill, or former name, hides. What hides
// one need not pass the filter, so a round can yield fewer than it looked at.
func (q *Queries) unhidden(ctx context.Context, query SkillQuery) (ids []int64, err error) {
	type named struct {
		Name   string
		LastID int64
		IDs    []int64
	}
	for len(ids) < query.Limit {
		args := arguments{query.Namespaces, query.Limit}
		sql := `WITH names AS (
				SELECT s.name, array_agg(s.id) AS ids, array_agg(n.position) AS positions, max(s.id) AS last_id
				FROM ` + query.runs(`s.id, s.name`, &args) + ` GROUP BY s.name ORDER BY s.name LIMIT $2),
			holders AS MATERIALIZED (
				SELECT namespace_id, name FROM skills
				WHERE namespace_id = ANY($1) AND name = ANY(ARRAY(SELECT name FROM names)) AND deleted_at IS NULL AND proposers = '{}'),
			leads AS MATERIALIZED (
				SELECT names.name, earliest.* FROM names CROSS JOIN LATERAL (
					SELECT id, position FROM (` + leadingNames(`'name', names.name`) + `) f
					JOIN unnest($1::bigint[]) WITH ORDINALITY AS n (namespace_id, position) USING (namespace_id)
					ORDER BY position LIMIT 1) earliest),
			firsts AS (
				SELECT name, min((` + args.add(positions(query.Namespaces)) + `::jsonb ->> namespace_id::text)::bigint) AS first
					FROM holders GROUP BY name)
			SELECT name, last_id, ARRAY(SELECT s.id FROM unnest(ids, positions) AS s (id, position)
				WHERE CASE WHEN leads.position < first THEN s.id = leads.id ELSE s.position <= coalesce(first, s.position) END
				ORDER BY s.id)
			FROM names LEFT JOIN firsts USING (name) LEFT JOIN leads USING (name) ORDER BY name`
		names, err := all(ctx, q, pgx.RowToStructByPos[named], sql, query.planned(args)...)
		if err != nil {
			return nil, err
		}
		for _, n := range names {
			ids, query.AfterName, query.AfterID = append(ids, n.IDs...), n.Name, n.LastID
		}
		if len(names) < query.Limit {
			break
		}
	}
	return ids[:min(len(ids), query.Limit)], nil
}

// positions maps each of some IDs to its place among them, from 1.
func positions(ids []int64) map[int64]int {
	places := make(map[int64]int, len(ids))
	for i, id := range ids {
		places[id] = i + 1
	}
	return places
}

// filter returns the tests of a skill, as s, that do not depend on its place in the list.
func (query SkillQuery) filter(args *arguments) string {
	tests := []string{`s.state = ANY(` + args.add(query.States) + `)`, args.meets(skill.Condition{Labels: query.Labels})}
	if query.Unused {
		tests = append(tests, `NOT EXISTS (SELECT FROM daily_usage u
			WHERE u.skill_id = s.id AND u.loads > 0 AND u.day >= `+args.add(query.UnusedSince)+`::date)`)
	}
	for _, conditions := range query.Needs {
		var either []string
		for _, c := range conditions {
			// A set shows the display names that its members had when they joined.
			if query.Set.Exists() {
				c.DisplayName = ""
			}
			either = append(either, args.meets(c))
		}
		tests = append(tests, `(`+strings.Join(either, ` OR `)+`)`)
	}
	return strings.Join(tests, ` AND `)
}

// planned has a filtered list planned for its values: a rare label is best found by its
// own index, and a common one by reading in order of name.
func (query SkillQuery) planned(args arguments) []any {
	if len(query.Needs) == 0 && len(query.Labels) == 0 && slices.Contains(query.States, skill.Active) {
		return args
	}
	return append([]any{plannedAfresh}, args...)
}

// arguments collects the parameters of a statement that is being put together.
type arguments []any

// add appends a parameter, and returns its placeholder.
func (a *arguments) add(value any) string {
	*a = append(*a, value)
	return fmt.Sprint("$", len(*a))
}

// meets returns the test that a skill, as s, meets a condition.
func (a *arguments) meets(c skill.Condition) string {
	tests := []string{`true`}
	if len(c.Labels) > 0 {
		tests = append(tests, `s.labels @> `+a.add(c.Labels))
	}
	if c.LabelKey != "" {
		tests = append(tests, `s.labels ? `+a.add(c.LabelKey))
	}
	if c.DisplayName != "" {
		name := a.add(c.DisplayName)
		tests = append(tests, `(s.name = `+name+` OR s.display_name <> '' AND s.display_name = `+name+`
			OR s.id = ANY(ARRAY(SELECT skill_id FROM revisions WHERE display_name <> '' AND display_name = `+name+`)))`)
	}
	for _, bound := range []struct {
		test string
		at   time.Time
	}{
		{`s.created_at >= `, c.Created.From}, {`s.created_at <= `, c.Created.To},
		{`s.updated_at >= `, c.Updated.From}, {`s.updated_at <= `, c.Updated.To},
	} {
		if !bound.at.IsZero() {
			tests = append(tests, bound.test+a.add(bound.at))
		}
	}
	return strings.Join(tests, ` AND `)
}
