package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file finds what relies on a skill: the sets that serve it, and the skills that mention it.

// Membership is a revision that the current version of a set serves.
type Membership struct {
	SkillRevision
	SetID, SetNamespaceID int64
	SetName               string
	Follow                bool
}

// joinCurrentSet joins, as t, the set of member m, if that set's current version has the member.
const joinCurrentSet = `JOIN skill_sets t ON t.id = m.set_id AND m.since <= t.version AND m.until > t.version
	AND t.first_version <= t.version`

// Memberships returns the places of some revisions in the sets of some namespaces. A key
// with the number 0 stands for every revision of its skill.
func (q *Queries) Memberships(ctx context.Context, namespaces []int64, keys []SkillRevision) ([]Membership, error) {
	skills, numbers := splitKeys(keys)
	return all(ctx, q, pgx.RowToStructByPos[Membership], `SELECT m.skill_id, m.number, t.id, t.namespace_id, t.name, t.follow
		FROM unnest($2::bigint[], $3::integer[]) AS wanted (skill_id, number)
		JOIN set_members m ON m.skill_id = wanted.skill_id AND wanted.number IN (0, m.number)
		`+joinCurrentSet+`
		JOIN skills s ON s.id = m.skill_id JOIN revisions r ON r.skill_id = m.skill_id AND r.number = m.number
		WHERE t.namespace_id = ANY($1) AND `+leftOut+` = ''`, namespaces, skills, numbers)
}

// Mentioner is a revision whose instructions may name other skills.
type Mentioner struct {
	SkillID, NamespaceID int64
	Name                 string
	// Repository and Plugins are those of its origin, which decides what a mention means.
	Repository string
	Plugins    skill.Plugins
	Mentions   []string
	// SetID is the set that serves it, or 0 where it is served as its skill's default.
	SetID int64
	// These are its namespace and name in that set, which it keeps if its skill is renamed or moved.
	MemberNamespaceID int64
	MemberName        string
}

const mentionerColumns = `s.id, s.namespace_id, s.name, r.origin_repository, r.plugin, r.capabilities -> 'mentions'`

// Mentioners returns, up to a limit, the served revisions that mention any of some words: the
// default revisions in some namespaces, and the members of some sets.
func (q *Queries) Mentioners(ctx context.Context, words []string, namespaces, sets []int64, limit int) ([]Mentioner, error) {
	return all(ctx, q, pgx.RowToStructByPos[Mentioner], `SELECT `+mentionerColumns+`, served.*
		FROM revisions r JOIN skills s ON s.id = r.skill_id, LATERAL (
			SELECT 0::bigint, 0::bigint, '' WHERE r.number = s.default_number AND s.namespace_id = ANY($2)
			UNION ALL SELECT m.set_id, m.namespace_id, m.name FROM set_members m JOIN skill_sets t ON t.id = m.set_id
			WHERE m.skill_id = s.id AND m.number = r.number AND m.set_id = ANY($3)
				AND m.since <= t.version AND m.until > t.version) served
		WHERE r.capabilities -> 'mentions' ?| $1 AND `+leftOut+` = '' LIMIT $4`,
		plannedAfresh, words, list(namespaces), list(sets), limit)
}

// MentionersAmong returns those of some revisions that are served to pins, and mention anything.
func (q *Queries) MentionersAmong(ctx context.Context, keys []SkillRevision) ([]Mentioner, error) {
	skills, numbers := splitKeys(keys)
	return all(ctx, q, pgx.RowToStructByPos[Mentioner], `SELECT `+mentionerColumns+`, 0::bigint, 0::bigint, ''
		FROM unnest($1::bigint[], $2::integer[]) AS wanted (skill_id, number)
		JOIN revisions r USING (skill_id, number) JOIN skills s ON s.id = r.skill_id
		WHERE r.capabilities ? 'mentions' AND `+leftOut+` = '' ORDER BY s.name`, skills, numbers)
}

// SkillRevisionsOf names some revisions by their skills' IDs.
func (q *Queries) SkillRevisionsOf(ctx context.Context, keys []RevisionKey) ([]SkillRevision, error) {
	ids := make([]int64, len(keys))
	for i, key := range keys {
		ids[i] = key.ID
	}
	return all(ctx, q, pgx.RowToStructByPos[SkillRevision], `SELECT skill_id, number FROM revisions WHERE id = ANY($1)`, ids)
}
