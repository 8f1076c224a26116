package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// RevisionKey says which revision a row is.
type RevisionKey struct {
	ID        int64
	Namespace string
	Name      string
	Number    int
}

// RevisionKeys lists every stored revision after the one with that ID. It reads
// no large value, so damage to one cannot stop it.
func (q *Queries) RevisionKeys(ctx context.Context, after int64, limit int) ([]RevisionKey, error) {
	return all(ctx, q, pgx.RowToStructByPos[RevisionKey], `SELECT r.id, n.name, s.name, r.number
		FROM revisions r JOIN skills s ON s.id = r.skill_id JOIN namespaces n ON n.id = s.namespace_id
		WHERE r.id > $1 ORDER BY r.id LIMIT $2`, after, limit)
}

// WholeRevision returns a revision with its content, unless it has been purged.
func (q *Queries) WholeRevision(ctx context.Context, id int64) (Match, error) {
	return one(ctx, q, scanMatch, selectSkills+`, r.instructions, r.manifest
		FROM revisions r JOIN skills s ON s.id = r.skill_id WHERE r.id = $1 AND r.purged_at IS NULL`, id)
}

// Rehash returns, by the hash that each is stored under, what the blobs that a
// revision refers to really hold.
func (q *Queries) Rehash(ctx context.Context, revisionID int64) (map[string]skill.Blob, error) {
	return one(ctx, q, pgx.RowTo[map[string]skill.Blob], `
		SELECT coalesce(jsonb_object_agg(sha256,
			jsonb_build_object('sha256', encode(sha256(content), 'hex'), 'size', length(content))), '{}')
		FROM revision_blobs JOIN blobs USING (sha256) WHERE revision_id = $1`, revisionID)
}

// DanglingRefs returns, as "namespace/name@tag" or "namespace/name", the tags
// and defaults that point at no revision.
func (q *Queries) DanglingRefs(ctx context.Context) ([]string, error) {
	return all(ctx, q, pgx.RowTo[string], `
		SELECT n.name || '/' || s.name || ref.suffix FROM skills s JOIN namespaces n ON n.id = s.namespace_id
		CROSS JOIN LATERAL (
			SELECT '@' || key, value::integer FROM jsonb_each_text(s.tags)
			UNION ALL SELECT '', s.default_number WHERE s.default_number IS NOT NULL) AS ref (suffix, number)
		WHERE NOT EXISTS (SELECT FROM revisions r WHERE r.skill_id = s.id AND r.number = ref.number) ORDER BY 1`)
}
