package store

import (
	"context"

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
// it comes last. It returns the skill, and the access stamp under that lock. lease is
// that of the import which makes the change, if one does.
func (q *Queries) SaveSkill(ctx context.Context, s *skill.Skill, lease string) (*skill.Skill, Stamp, error) {
	if err := q.lockForSave(ctx, s); err != nil {
		return nil, Stamp{}, err
	}
	m, err := one(ctx, q, scanMatch, `
		WITH next AS (UPDATE head SET catalog_seq = catalog_seq + 1 RETURNING catalog_seq, access_stamp),
		s AS (
			UPDATE skills SET display_name = $2, description = $3, target_state = $4, deprecation_reason = $5,
				replacement = $6, labels = $7, attributes = $8, tags = $9, default_number = nullif($10, 0),
				proposers = $11, deleted_at = $12, version = version + 1, updated_at = now(),
				import_lease = $13, change_seq = (SELECT catalog_seq FROM next)
			WHERE id = $1 RETURNING *) `+selectSkills+`, (SELECT access_stamp FROM next) FROM s`+joinDefault,
		s.ID, s.CustomDisplayName, s.CustomDescription, s.TargetState, s.Deprecation.Reason, s.Deprecation.Replacement,
		object(s.Labels), object(s.Attributes), object(s.Tags), s.DefaultNumber, list(s.Proposers), s.DeletedAt, lease)
	if err != nil {
		return nil, Stamp{}, err
	}
	m.Skill.Default = m.Revision
	return m.Skill, m.AccessStamp, nil
}
