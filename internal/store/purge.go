package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file has what purging reads: mostly the revisions that share something with one that is to be purged.

const selectKeys = `SELECT r.id, n.name, s.name, r.number
	FROM revisions r JOIN skills s ON s.id = r.skill_id JOIN namespaces n ON n.id = s.namespace_id `

// RevisionsWithBlob returns the revisions of any namespace, even deleted ones, that have a file.
func (q *Queries) RevisionsWithBlob(ctx context.Context, sha256 string) ([]RevisionKey, error) {
	return all(ctx, q, pgx.RowToStructByPos[RevisionKey], selectKeys+`
		JOIN revision_blobs b ON b.revision_id = r.id WHERE b.sha256 = $1 ORDER BY r.id`, sha256)
}

// NearestWithBlob returns one revision that has a file, apart from the given revision. It
// prefers the newest of the same skill.
func (q *Queries) NearestWithBlob(ctx context.Context, sha256 string, of *skill.Revision) (RevisionKey, error) {
	return one(ctx, q, pgx.RowToStructByPos[RevisionKey], selectKeys+`JOIN revision_blobs b ON b.revision_id = r.id
		WHERE b.sha256 = $1 AND r.id <> $2 ORDER BY r.skill_id = $3 DESC, r.id DESC LIMIT 1`, sha256, of.ID, of.SkillID)
}

// SharedBlobs returns the hashes of a revision's blobs that another revision has too.
func (q *Queries) SharedBlobs(ctx context.Context, revisionID int64) ([]string, error) {
	return all(ctx, q, pgx.RowTo[string], `SELECT sha256 FROM revision_blobs own WHERE revision_id = $1
		AND EXISTS (SELECT FROM revision_blobs other WHERE other.sha256 = own.sha256 AND other.revision_id <> $1)`, revisionID)
}

// MayHoldCredentials returns a namespace's revisions in which a credential was found, and
// all revisions of the skills of one name, which an earlier scan may have passed.
func (q *Queries) MayHoldCredentials(ctx context.Context, namespace int64, name string) ([]RevisionKey, error) {
	return all(ctx, q, pgx.RowToStructByPos[RevisionKey], selectKeys+`WHERE s.namespace_id = $1 AND r.purged_at IS NULL
		AND (s.name = $2 OR r.findings @> '[{"rule": "`+skill.CredentialRule+`"}]') ORDER BY r.id DESC`, namespace, name)
}

// LastPurge returns the place in the audit log of the latest purge, or 0 if there has been none.
func (q *Queries) LastPurge(ctx context.Context) (int64, error) {
	return one(ctx, q, pgx.RowTo[int64], `SELECT coalesce(max(position), 0) FROM audit_events WHERE action = 'revision.purge'`)
}
