package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file finds skills by the names that they have had, and stores a rename.

// wasRenamed is the condition of the index of former names.
const wasRenamed = `s.former_names <> '[]'`

// hadName is the condition that skill s has a former name with those keys and values, which alternate.
func hadName(fields string) string {
	return `(` + wasRenamed + ` AND s.former_names @> jsonb_build_array(jsonb_build_object(` + fields + `)))`
}

// wasCalled is the condition that skill s has had a name in a namespace.
func wasCalled(namespace, name string) string {
	return hadName(`'namespace', ` + namespace + `::bigint, 'name', ` + name + `::text`)
}

// wasIn is the condition that skill s is in a namespace, or has been.
func wasIn(namespace string) string {
	return `(s.namespace_id = ` + namespace + ` OR ` + hadName(`'namespace', `+namespace+`::bigint`) + `)`
}

const (
	// knownAs joins, as known, each namespace and name under which skill s has had revision r.
	knownAs = `LATERAL (SELECT s.namespace_id, s.name UNION ALL
		SELECT (f ->> 'namespace')::bigint, f ->> 'name' FROM unnest(ARRAY(SELECT jsonb_array_elements(s.former_names))) f
		WHERE r.number <= (f ->> 'lastNumber')::integer) known`
	// twins is the condition that revisions r and twin are of one skill, and differ only because it was renamed between them.
	twins = `twin.skill_id = r.skill_id AND twin.nameless_digest = r.nameless_digest
		AND twin.frontmatter ->> 'name' <> r.frontmatter ->> 'name'`
)

// leadingNames selects the former names that lead to live skills, and have the given fields, as in [hadName].
func leadingNames(fields string) string {
	return `SELECT s.id, (f ->> 'namespace')::bigint AS namespace_id, f ->> 'name' COLLATE "C" AS name
		FROM skills s, jsonb_array_elements(s.former_names) f
		WHERE ` + hadName(fields) + ` AND s.deleted_at IS NULL AND f @> jsonb_build_object('freedAt', 0, ` + fields + `)`
}

// everCalled selects, from a table of skills, the live ones that have the name $2 in one of the
// namespaces $1, or have had it anywhere. It is in two halves because each has an index of its own.
func everCalled(skills string) string {
	return `(SELECT * FROM ` + skills + ` s` + whereNamed + ` UNION ALL SELECT * FROM ` + skills + ` s
		WHERE ` + hadName(`'name', $2::text`) + ` AND s.deleted_at IS NULL AND NOT (s.namespace_id = ANY($1) AND s.name = $2)
			AND EXISTS (SELECT FROM unnest($1::bigint[]) AS asked (id) WHERE ` + wasCalled(`asked.id`, `$2`) + `))`
}

var (
	resolveEver      = selectMatches + `FROM ` + everCalled(`skills`) + ` s LEFT JOIN revisions r ON ` + pinned
	skillsEverCalled = selectSkills + `FROM ` + everCalled(`skills`) + ` s` + joinDefault
)

// ResolveEver is [Queries.Resolve] that also takes the skills which have had the name in those namespaces,
// wherever they are now. It is the only query of a load, so it also reports whether cached access is current.
func (q *Queries) ResolveEver(ctx context.Context, namespaces []int64, ref skill.Ref, instructions bool) ([]Match, error) {
	return allWithin(ctx, q, probeTimeout, scanMatch, resolveEver, namespaces, ref.Name, ref.Number, ref.Tag, ref.Alias, instructions)
}

// SkillsEverCalled is [Queries.SkillsNamed] that also takes the skills which have had the name.
func (q *Queries) SkillsEverCalled(ctx context.Context, namespaces []int64, name string) ([]*skill.Skill, error) {
	return all(ctx, q, scanSkill, skillsEverCalled, namespaces, name)
}

// SkillOnceCalled returns the skill, even a deleted one, that a ref means by a name which it has left, or nil.
func (q *Queries) SkillOnceCalled(ctx context.Context, namespace int64, ref skill.Ref) (*skill.Skill, error) {
	holders, err := all(ctx, q, scanSkill, selectSkills+`FROM skills s`+joinDefault+`WHERE `+wasCalled(`$1`, `$2`), namespace, ref.Name)
	for _, s := range holders {
		if s.Formerly(skill.Address{NamespaceID: namespace, Name: ref.Name}).Means(ref) {
			return s, err
		}
	}
	return nil, err
}

// NeverServed reports whether all that a name has had were proposals, which have since been erased.
func (q *Queries) NeverServed(ctx context.Context, name skill.Address) (bool, error) {
	return one(ctx, q, pgx.RowTo[bool], `SELECT NOT EXISTS (`+everNamed+`) AND NOT EXISTS (SELECT FROM audit_events
		WHERE skill = $2 AND namespace_id = $1 AND action IN ('skill.publish', 'revision.approve', 'revision.release', 'skill.rename'))`,
		name.NamespaceID, name.Name)
}

// LowestNumber returns the lowest number among a skill's stored revisions, or 0.
func (q *Queries) LowestNumber(ctx context.Context, skillID int64) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT coalesce(min(number), 0) FROM revisions WHERE skill_id = $1`, skillID)
}

// AllRevisions returns a skill's revisions, even deleted and purged ones, oldest first.
func (q *Queries) AllRevisions(ctx context.Context, skillID int64) ([]*skill.Revision, error) {
	return all(ctx, q, scanRevision, `SELECT `+revisionColumns+` FROM revisions r WHERE r.skill_id = $1 ORDER BY r.number`, skillID)
}

// SaveNamedCopies stores a revision's named copies, with their new blobs by hash.
func (q *Queries) SaveNamedCopies(ctx context.Context, r *skill.Revision, blobs map[string][]byte) error {
	hashes, err := q.putBlobs(ctx, blobs)
	if err != nil {
		return err
	}
	return q.exec(ctx, `WITH refs AS (INSERT INTO revision_blobs SELECT $1, unnest($3::text[]) ON CONFLICT DO NOTHING)
		UPDATE revisions SET named_copies = $2 WHERE id = $1`, r.ID, r.NamedCopies, list(hashes))
}

// LockNames locks a skill's row, and returns its former names and its highest revision number as they then
// stand. A write to a former name takes no lock on the present one, so this is what keeps the two apart.
func (q *Queries) LockNames(ctx context.Context, skillID int64) (former []skill.FormerName, lastNumber int, err error) {
	former, err = one(ctx, q, pgx.RowTo[[]skill.FormerName], `SELECT former_names FROM skills WHERE id = $1 FOR UPDATE`, skillID)
	if err != nil {
		return nil, 0, err
	}
	lastNumber, err = one(ctx, q, pgx.RowTo[int],
		`SELECT last_number FROM skills JOIN skill_names USING (namespace_id, name) WHERE id = $1`, skillID)
	return former, lastNumber, err
}

// SaveNames stores the former names of a skill that [Queries.LockNames] has locked, and gives it the name
// that they end in. The change must then be counted, by [Queries.SaveSkill] or [Queries.TouchSkill].
func (q *Queries) SaveNames(ctx context.Context, s *skill.Skill) error {
	return q.exec(ctx, `UPDATE skills SET namespace_id = $2, name = $3, former_names = $4 WHERE id = $1`,
		s.ID, s.Present().NamespaceID, s.Present().Name, list(s.FormerNames))
}

// TouchSkill counts a change to the catalogue, so that caches read the skill again.
func (q *Queries) TouchSkill(ctx context.Context, id int64) error {
	return q.exec(ctx, `WITH next AS (UPDATE head SET catalog_seq = catalog_seq + 1 RETURNING catalog_seq)
		UPDATE skills SET change_seq = (SELECT catalog_seq FROM next) WHERE id = $1`, id)
}

// Now returns the database's time, which is what the audit log goes by.
func (q *Queries) Now(ctx context.Context) (time.Time, error) {
	return one(ctx, q, pgx.RowTo[time.Time], `SELECT clock_timestamp()`)
}

// retireNumbers runs before skills are erased. The names that lead to them have meant all of their
// revisions, so those names must never give out the same numbers again.
func (q *Queries) retireNumbers(ctx context.Context, skillIDs []int64) error {
	return q.exec(ctx, `UPDATE skill_names old SET last_number = greatest(old.last_number, n.last_number)
		FROM skills s JOIN skill_names n USING (namespace_id, name), jsonb_array_elements(s.former_names) f
		WHERE s.id = ANY($1) AND f -> 'freedAt' = '0' AND (old.namespace_id, old.name) = ((f ->> 'namespace')::bigint, f ->> 'name')`,
		skillIDs)
}
