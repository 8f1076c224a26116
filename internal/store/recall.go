package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// BarredDigests returns the reason for each digest that an admin has barred.
func (q *Queries) BarredDigests(ctx context.Context) (map[string]string, error) {
	return one(ctx, q, pgx.RowTo[map[string]string], `SELECT coalesce(jsonb_object_agg(digest, reason), '{}') FROM barred_digests`)
}

// IsBarred reports whether a digest is barred.
func (q *Queries) IsBarred(ctx context.Context, digest string) (bool, error) {
	return one(ctx, q, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM barred_digests WHERE digest = $1)`, digest)
}

// Bar bars a digest, or changes the reason.
func (q *Queries) Bar(ctx context.Context, digest, reason string) error {
	return q.exec(ctx, `INSERT INTO barred_digests VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET reason = $2`, digest, reason)
}

// Unbar lifts a bar.
func (q *Queries) Unbar(ctx context.Context, digest string) error {
	return q.exec(ctx, `DELETE FROM barred_digests WHERE digest = $1`, digest)
}

// Unrecalled is how a revision stood before a recall quarantined it.
type Unrecalled struct {
	Status skill.Status
	Reason string
}

// MarkRecalled records that a recall has quarantined a revision.
func (q *Queries) MarkRecalled(ctx context.Context, revisionID int64, was Unrecalled) error {
	return q.exec(ctx, `INSERT INTO recalled_revisions VALUES ($1, $2, $3)`, revisionID, was.Status, was.Reason)
}

// UnmarkRecalled removes and returns that record, which is the zero value if there is none.
func (q *Queries) UnmarkRecalled(ctx context.Context, revisionID int64) (Unrecalled, error) {
	was, err := one(ctx, q, pgx.RowToStructByPos[Unrecalled], `DELETE FROM recalled_revisions WHERE revision_id = $1
		RETURNING status, status_reason`, revisionID)
	if errors.Is(err, ErrNoRow) {
		return was, nil
	}
	return was, err
}

// Copy is a revision that has certain files.
type Copy struct {
	NamespaceID int64
	Name        string
	Number      int
	Digest      string
	// Status is as it is stored, or "purged".
	Status, StatusReason string
	// Live is false if it or its skill has been deleted.
	Live    bool
	SkillID int64
}

const (
	copyColumns = `r.number, r.digest, CASE WHEN r.purged_at IS NULL THEN r.status ELSE 'purged' END,
		r.status_reason, r.deleted_at IS NULL AND s.deleted_at IS NULL, s.id`
	selectCopies = `SELECT s.namespace_id, s.name, ` + copyColumns + ` FROM revisions r JOIN skills s ON s.id = r.skill_id `
)

// Copies returns the revisions, even deleted ones, that have a digest in some namespaces. It adds
// those of the same skills that differ only because the skill was renamed between them.
func (q *Queries) Copies(ctx context.Context, namespaces []int64, digest string) ([]Copy, error) {
	return all(ctx, q, pgx.RowToStructByPos[Copy], selectCopies+`WHERE s.namespace_id = ANY($1) AND r.id IN (
		SELECT id FROM revisions WHERE digest = $2
		UNION SELECT twin.id FROM revisions r JOIN revisions twin ON `+twins+` WHERE r.digest = $2)
		ORDER BY 1, 2, 3`, namespaces, digest)
}

// CopiesNamed is Copies for many digests, each under one name of one namespace. That may be a
// skill's former name, and the copy then has it too.
func (q *Queries) CopiesNamed(ctx context.Context, namespaces []int64, names, digests []string) ([]Copy, error) {
	return all(ctx, q, pgx.RowToStructByPos[Copy], `WITH wanted (namespace_id, name, digest) AS (
			SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[]))
		`+selectCopies+`JOIN wanted ON wanted.digest = r.digest AND wanted.namespace_id = s.namespace_id AND wanted.name = s.name
		UNION ALL SELECT wanted.namespace_id, wanted.name, `+copyColumns+` FROM wanted
			JOIN revisions r USING (digest) JOIN skills s ON s.id = r.skill_id AND `+wasCalled(`wanted.namespace_id`, `wanted.name`)+`
		ORDER BY 3`, list(namespaces), list(names), list(digests))
}
