package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// selectSkills reads skills, as s, with their default revisions.
const (
	selectSkills = `SELECT ` + skillColumns + `, ` + revisionColumns + ` `
	joinDefault  = ` LEFT JOIN revisions r ON r.skill_id = s.id AND r.number = s.default_number `
	whereNamed   = ` WHERE s.namespace_id = ANY($1) AND s.name = $2 AND s.deleted_at IS NULL`
)

// SkillsNamed returns the live skills of that name in the given namespaces.
func (q *Queries) SkillsNamed(ctx context.Context, namespaces []int64, name string) ([]*skill.Skill, error) {
	return all(ctx, q, scanSkill, selectSkills+`FROM skills s`+joinDefault+whereNamed, namespaces, name)
}

// SkillsByID returns skills, deleted ones included, in the order asked for.
func (q *Queries) SkillsByID(ctx context.Context, ids ...int64) ([]*skill.Skill, error) {
	return all(ctx, q, scanSkill, selectSkills+`
		FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted (id, position) JOIN skills s USING (id)`+joinDefault+`
		ORDER BY wanted.position`, ids)
}

// DeletedSkills returns the deleted skills of that name, the last deleted first.
func (q *Queries) DeletedSkills(ctx context.Context, namespace int64, name string) ([]*skill.Skill, error) {
	return all(ctx, q, scanSkill, selectSkills+`FROM skills s`+joinDefault+`
		WHERE s.namespace_id = $1 AND s.name = $2 AND s.deleted_at IS NOT NULL ORDER BY s.deleted_at DESC`, namespace, name)
}

// SkillQuery selects a run of skills in order of name.
type SkillQuery struct {
	Namespaces []int64
	// Set, if it exists, lists the members that it serves instead.
	Set skill.SetVersion
	// Layered leaves out a skill whose name an earlier namespace has.
	Layered bool
	Deleted bool
	// Unused keeps only the skills that have never been loaded.
	Unused bool
	States []skill.State
	Labels map[string]string
	// AfterName and AfterID are the key of the last skill already seen.
	AfterName string
	AfterID   int64
	Limit     int
}

// Skills lists skills, up to a page's bytes.
func (q *Queries) Skills(ctx context.Context, query SkillQuery) ([]*skill.Skill, error) {
	from, args := query.sql()
	return onePage(ctx, q, scanSkill, selectSkills+from, args...)
}

// sql returns a statement from its FROM on. Each namespace is read in index order
// and the runs merged, so a page costs the same wherever in the list it lies.
func (query SkillQuery) sql() (from string, args []any) {
	if query.Set.Exists() {
		return `FROM (SELECT * FROM ` + memberSkills(6) + ` s
				WHERE s.served AND s.namespace_id = ANY($1) AND s.name > $2 AND s.state = ANY($3) AND s.labels @> $4
				ORDER BY s.name LIMIT $5) s` + joinDefault + `ORDER BY s.name`,
			[]any{query.Namespaces, query.AfterName, query.States, object(query.Labels), query.Limit, query.Set.SetID, query.Set.Number}
	}
	liveness := `s.deleted_at IS NULL`
	if query.Deleted {
		liveness = `s.deleted_at IS NOT NULL`
	}
	return `FROM (
		SELECT s.* FROM unnest($1::bigint[]) WITH ORDINALITY AS n (id, position) CROSS JOIN LATERAL (
			SELECT * FROM skills s
			WHERE s.namespace_id = n.id AND ` + liveness + ` AND s.name >= $2 AND (s.name > $2 OR s.id > $3)
				AND s.state = ANY($4) AND s.labels @> $5
				AND NOT ($6 AND n.position > 1 AND EXISTS (
					SELECT FROM skills o
					WHERE o.namespace_id = ANY(($1::bigint[])[:n.position - 1]) AND o.name = s.name
						AND o.deleted_at IS NULL AND o.proposers = '{}'))
				AND NOT ($7 AND EXISTS (SELECT FROM daily_usage u WHERE u.skill_id = s.id AND u.loads > 0))
			ORDER BY s.name, s.id LIMIT $8) s
		ORDER BY s.name, s.id LIMIT $8) s` + joinDefault + `ORDER BY s.name, s.id`,
		[]any{query.Namespaces, query.AfterName, query.AfterID, query.States, object(query.Labels), query.Layered, query.Unused, query.Limit}
}

// CountSkills returns how many live skills each namespace has in those states.
func (q *Queries) CountSkills(ctx context.Context, namespaces []int64, states []skill.State) (map[int64]int, error) {
	return one(ctx, q, pgx.RowTo[map[int64]int], `SELECT coalesce(jsonb_object_agg(namespace_id, count), '{}') FROM (
		SELECT namespace_id, count(*) FROM skills
		WHERE namespace_id = ANY($1) AND state = ANY($2) AND deleted_at IS NULL GROUP BY 1) counts`, namespaces, states)
}

// InsertSkill stores a new skill with nothing but a name, which must be locked.
func (q *Queries) InsertSkill(ctx context.Context, namespace int64, name string) (*skill.Skill, error) {
	return one(ctx, q, scanSkill, `WITH s AS (INSERT INTO skills (namespace_id, name) VALUES ($1, $2) RETURNING *) `+
		selectSkills+`FROM s`+joinDefault, namespace, name)
}

// SaveSkill stores the skill's mutable fields and counts a change to the
// catalogue. That holds off every other write until the transaction ends, so
// it comes last. It returns the skill, and the access stamp under that lock.
func (q *Queries) SaveSkill(ctx context.Context, s *skill.Skill) (*skill.Skill, Stamp, error) {
	m, err := one(ctx, q, scanMatch, `
		WITH next AS (UPDATE head SET catalog_seq = catalog_seq + 1 RETURNING catalog_seq, access_stamp),
		unpinned AS (
			UPDATE set_members SET display_name = CASE WHEN $2 = '' THEN '' ELSE display_name END, description = CASE WHEN $3 = '' THEN '' ELSE description END
			WHERE skill_id = $1 AND ($2 = '' AND display_name <> '' OR $3 = '' AND description <> '')),
		s AS (
			UPDATE skills SET display_name = $2, description = $3, target_state = $4, deprecation_reason = $5,
				replacement = $6, labels = $7, attributes = $8, tags = $9, default_number = nullif($10, 0),
				proposers = $11, deleted_at = $12, version = version + 1, updated_at = now(),
				change_seq = (SELECT catalog_seq FROM next)
			WHERE id = $1 RETURNING *) `+selectSkills+`, (SELECT access_stamp FROM next) FROM s`+joinDefault,
		s.ID, s.CustomDisplayName, s.CustomDescription, s.TargetState, s.Deprecation.Reason, s.Deprecation.Replacement,
		object(s.Labels), object(s.Attributes), object(s.Tags), s.DefaultNumber, list(s.Proposers), s.DeletedAt)
	if err != nil {
		return nil, Stamp{}, err
	}
	m.Skill.Default = m.Revision
	return m.Skill, m.AccessStamp, nil
}

// EraseDeleted removes up to limit skills, and as many revisions, that were
// deleted before the given time. It reports how many it removed.
func (s *Store) EraseDeleted(ctx context.Context, before time.Time, limit int) (int, error) {
	erased := 0
	for _, table := range []string{"revisions", "skills"} {
		n, err := s.eraseInTx(ctx, `DELETE FROM `+table+` WHERE id IN (
			SELECT id FROM `+table+` WHERE deleted_at < $1 LIMIT $2 FOR UPDATE SKIP LOCKED) RETURNING id`, before, limit)
		if err != nil {
			return erased, err
		}
		erased += n
	}
	return erased, nil
}
