package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// setColumns are in the order of skill.Set's fields.
const setColumns = `id, namespace_id, name, stamp::text, first_version, version, follow, protected, holders, updated_at`

var scanSet = pgx.RowToAddrOfStructByPos[skill.Set]

// Sets returns every set, in order of name.
func (q *Queries) Sets(ctx context.Context) ([]*skill.Set, error) {
	return all(ctx, q, scanSet, `SELECT `+setColumns+` FROM skill_sets WHERE version >= first_version ORDER BY name`)
}

// SaveSet makes a set, or changes it, and raises its version if asked to. The
// namespaces are added to its holders.
func (q *Queries) SaveSet(ctx context.Context, namespace int64, name string, follow, newVersion bool, holders []int64) (*skill.Set, error) {
	return one(ctx, q, scanSet, `INSERT INTO skill_sets AS s (namespace_id, name, first_version, version, follow, holders)
		VALUES ($1, $2, 1, 1, $3, $5)
		ON CONFLICT (namespace_id, name) DO UPDATE SET follow = $3, version = s.version + $4::boolean::integer,
			stamp = DEFAULT, updated_at = now(),
			holders = ARRAY(SELECT DISTINCT unnest(s.holders || excluded.holders) ORDER BY 1)
		RETURNING `+setColumns, namespace, name, follow, newVersion, list(holders))
}

// DeleteSet moves all of a set's versions to where only reports read them. It locks the members
// in key order, as [Queries.lockForSave] does.
func (q *Queries) DeleteSet(ctx context.Context, id int64) error {
	return q.exec(ctx, `
		WITH members AS (DELETE FROM set_members WHERE set_id = $1 AND (name, since) IN (
			SELECT name, since FROM set_members WHERE set_id = $1 ORDER BY name, since FOR UPDATE) RETURNING *),
		versions AS (DELETE FROM set_versions WHERE set_id = $1 RETURNING *),
		kept_members AS (INSERT INTO deleted_set_members SELECT set_id, name, since,
			least(until, (SELECT version + 1 FROM skill_sets WHERE id = $1)), namespace_id, skill_id, number, digest FROM members),
		kept_versions AS (INSERT INTO deleted_set_versions
			SELECT set_id, number, cause, copied, author, message, approver, created_at, now(), true FROM versions)
		UPDATE skill_sets SET first_version = version + 1, holders = '{}', protected = false, stamp = DEFAULT WHERE id = $1`, id)
}

// Version describes one version of a set.
type Version struct {
	Number int
	Cause  string
	// Copied is the scope of the version that it copies, if any. If that is of the
	// same set, Restores is its number.
	Copied          string
	Restores        int
	Author, Message string
	// Approver is the second person, if the version waited for one.
	Approver  string
	CreatedAt time.Time
}

// InsertVersion stores a version as its difference from the one before: the names that
// it lacks or changes, and its new pins. A nil rule is that of the version before.
func (q *Queries) InsertVersion(ctx context.Context, setID int64, v Version, rule json.RawMessage, ended []string, begun []Pin) error {
	begun, err := q.withoutRemovedText(ctx, begun)
	if err != nil {
		return err
	}
	return q.exec(ctx, `
		WITH ended AS (UPDATE set_members SET until = $2 WHERE set_id = $1 AND until > $2 AND name = ANY($9)),
		begun AS (INSERT INTO set_members (set_id, since, name, namespace_id, skill_id, number, digest, display_name, description)
			SELECT $1, $2, name, namespace_id, skill_id, number, digest, display_name, description
				FROM jsonb_populate_recordset(NULL::set_members, $10))
		INSERT INTO set_versions (set_id, number, rule, cause, copied, restores, author, message, approver)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $11)`,
		setID, v.Number, rule, v.Cause, v.Copied, v.Restores, v.Author, v.Message, list(ended), list(begun), v.Approver)
}

// Versions lists a set's versions numbered below before, newest first.
func (q *Queries) Versions(ctx context.Context, setID int64, before, limit int) ([]Version, error) {
	return all(ctx, q, pgx.RowToStructByPos[Version], `SELECT number, cause, copied, restores, author, message, approver, created_at
		FROM set_versions WHERE set_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3`, setID, before, limit)
}

// SetRule returns the rule that a version was made by.
func (q *Queries) SetRule(ctx context.Context, set skill.SetVersion) (json.RawMessage, error) {
	return one(ctx, q, pgx.RowTo[json.RawMessage], `SELECT rule FROM set_versions
		WHERE set_id = $1 AND number <= $2 AND rule IS NOT NULL ORDER BY number DESC LIMIT 1`, set.SetID, set.Number)
}

// SkillsOfSource returns the live skills that a git source of that name owns, or whose
// default revision it brought. The second kind outlasts the source. A skill whose name has
// passed from another source counts once the files that it serves are its new owner's.
func (q *Queries) SkillsOfSource(ctx context.Context, namespaces []int64, source string) ([]int64, error) {
	return all(ctx, q, pgx.RowTo[int64], `SELECT s.id FROM skills s JOIN skill_names n USING (namespace_id, name)`+joinDefault+`
		LEFT JOIN git_sources g ON g.id = n.owner_id WHERE s.namespace_id = ANY($1) AND s.deleted_at IS NULL
			AND (r.source = $2 OR g.name = $2 AND (coalesce(r.source, '') = '' OR r.digest = n.import_digest))`, namespaces, source)
}

// SourcesFailing returns, for each of some names that a source in the namespaces has, whether its last sync failed.
func (q *Queries) SourcesFailing(ctx context.Context, namespaces []int64, names []string) (map[string]bool, error) {
	return one(ctx, q, pgx.RowTo[map[string]bool], `SELECT coalesce(jsonb_object_agg(name, fails), '{}') FROM (
		SELECT name, bool_or(last_error <> '') AS fails FROM git_sources WHERE namespace_id = ANY($1) AND name = ANY($2) GROUP BY name) g`,
		list(namespaces), list(names))
}

// PrunedAmong returns those of some skills that their sources have removed.
func (q *Queries) PrunedAmong(ctx context.Context, skills []int64) ([]int64, error) {
	return all(ctx, q, pgx.RowTo[int64], `SELECT s.id FROM skills s JOIN skill_names n USING (namespace_id, name)
		WHERE s.id = ANY($1) AND n.pruned`, list(skills))
}

// StoredVector is the vector of one of a skill's texts, by that text's hash.
type StoredVector struct {
	Hash   int64
	Vector []float32
}

// VectorsOf returns the vectors of some skills and of their example requests.
func (q *Queries) VectorsOf(ctx context.Context, space VectorSpace, skills []int64) ([]StoredVector, error) {
	return all(ctx, q, pgx.RowToStructByPos[StoredVector], `
		SELECT passage_hash, embedding::real[] FROM skill_vectors WHERE skill_id = ANY($1) AND model_id = $2
		UNION ALL SELECT request_hash, embedding::real[] FROM example_vectors WHERE skill_id = ANY($1) AND model_id = $2`, skills, space.ID)
}

// AsStored returns a vector rounded as storing it would round it.
func (q *Queries) AsStored(ctx context.Context, vector []float32) ([]float32, error) {
	return one(ctx, q, pgx.RowTo[[]float32], `SELECT $1::real[]::halfvec::real[]`, vector)
}
