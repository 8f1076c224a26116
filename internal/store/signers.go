package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// signerColumns are in the order of skill.Signer's fields.
const signerColumns = `coalesce(namespace_id, 0), name, kind, pem, subject, fingerprint, created_by, created_at, removed_at`

// Signers returns every signer that is trusted now, in order of name.
func (q *Queries) Signers(ctx context.Context) ([]skill.Signer, error) {
	return all(ctx, q, pgx.RowToStructByPos[skill.Signer], `SELECT `+signerColumns+` FROM signers
		WHERE removed_at IS NULL ORDER BY name COLLATE "C"`)
}

// SignersBetween returns, in order of name, the signers that some of those namespaces trusted at some time in a period.
func (q *Queries) SignersBetween(ctx context.Context, namespaces []int64, start, end time.Time) ([]skill.Signer, error) {
	return all(ctx, q, pgx.RowToStructByPos[skill.Signer], `SELECT `+signerColumns+` FROM signers
		WHERE (namespace_id IS NULL OR namespace_id = ANY($1)) AND created_at <= $3 AND (removed_at IS NULL OR removed_at > $2)
		ORDER BY name COLLATE "C"`, namespaces, start, end)
}

// InsertSigner stores a new signer.
func (q *Queries) InsertSigner(ctx context.Context, s skill.Signer) (skill.Signer, error) {
	if err := q.touchNamespacesOf(ctx, s); err != nil {
		return s, err
	}
	return one(ctx, q, pgx.RowToStructByPos[skill.Signer], `
		INSERT INTO signers (namespace_id, name, kind, pem, subject, fingerprint, created_by)
		VALUES (nullif($1::bigint, 0), $2, $3, $4, $5, $6, $7) RETURNING `+signerColumns,
		s.NamespaceID, s.Name, s.Kind, s.PEM, s.Subject, s.Fingerprint, s.CreatedBy)
}

// RemoveSigner ends the trust in a signer.
func (q *Queries) RemoveSigner(ctx context.Context, s skill.Signer) error {
	if err := q.touchNamespacesOf(ctx, s); err != nil {
		return err
	}
	return q.exec(ctx, `UPDATE signers SET removed_at = now() WHERE coalesce(namespace_id, 0) = $1 AND name = $2 AND removed_at IS NULL`,
		s.NamespaceID, s.Name)
}

// touchNamespacesOf raises the versions of the namespaces that trust a signer, so that a write
// which was decided by their earlier signers starts again.
func (q *Queries) touchNamespacesOf(ctx context.Context, s skill.Signer) error {
	return q.exec(ctx, `UPDATE namespaces SET version = version + 1 WHERE $1::bigint IN (0, id)`, s.NamespaceID)
}

// LackingSigner returns, in order of ID, some of the live, signed revisions in those namespaces that
// have a finding of [skill.SignerRule]. Skill.Default is not read.
func (q *Queries) LackingSigner(ctx context.Context, namespaces []int64, after int64, limit int) ([]Match, error) {
	return all(ctx, q, scanMatch, selectSkills+` FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE r.findings <> '[]' AND r.findings @> jsonb_build_array(jsonb_build_object('rule', $2::text)) AND r.signature IS NOT NULL
			AND r.id > $3 AND r.deleted_at IS NULL AND s.namespace_id = ANY($1) AND s.deleted_at IS NULL
		ORDER BY r.id LIMIT $4`, namespaces, skill.SignerRule, after, limit)
}

// SetSignature stores what a revision's signature is, if it still has those files and that is unread.
func (s *Store) SetSignature(ctx context.Context, r *skill.Revision, signature *skill.Signature) error {
	return s.execInTx(ctx, `UPDATE revisions SET signature = $3 WHERE id = $1 AND digest = $2 AND `+unreadSignature,
		r.ID, r.Digest, signature)
}

const unreadSignature = `signature ->> 'state' = '` + string(skill.Unread) + `'`
