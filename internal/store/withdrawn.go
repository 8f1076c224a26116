package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Withdrawal says where some files were quarantined or purged.
type Withdrawal struct {
	Name   string
	Number int
	// Digest is the revision's or, if one file was purged by itself, the hash of that file.
	Digest string
	Purged bool
	// Erased is true if no revision's row stands for the withdrawal.
	Erased bool
}

// WithdrawalOf returns a withdrawal in a namespace of a revision's files under any name,
// or of one of the files with those hashes. A revision that has moved away still counts. It prefers
// a purge, and returns nil if there is none.
func (q *Queries) WithdrawalOf(ctx context.Context, namespace int64, r *skill.Revision, hashes []string) (*Withdrawal, error) {
	w, err := one(ctx, q, pgx.RowToAddrOfStructByPos[Withdrawal], `
		SELECT known.name, r.number, r.digest, r.purged_at IS NOT NULL AS purged, false AS erased
		FROM revisions r JOIN skills s ON s.id = r.skill_id, `+knownAs+`
		WHERE known.namespace_id = $1 AND (r.digest = $2 OR r.nameless_digest = nullif($3, ''))
			AND (r.status = 'quarantined' OR r.purged_at IS NOT NULL)
		UNION ALL SELECT name, number, digest, purged, true FROM withdrawn_files
		WHERE namespace_id = $1 AND (digest = $2 OR digest = ANY($4) OR nameless_digest = nullif($3, ''))
		ORDER BY purged DESC, erased, name, number LIMIT 1`, namespace, r.Digest, r.NamelessDigest, list(hashes))
	if errors.Is(err, ErrNoRow) {
		return nil, nil
	}
	return w, err
}

// WithdrawFile records that the file with that hash was purged from a revision.
func (q *Queries) WithdrawFile(ctx context.Context, namespace int64, hash string, from skill.Ref) error {
	return q.exec(ctx, `INSERT INTO withdrawn_files VALUES ($1, $2, '', true, $3, $4) ON CONFLICT DO NOTHING`,
		namespace, hash, from.Name, from.Number)
}

// keepWithdrawals records the withdrawals among revisions that are about to be erased.
// The IDs are values of the given column of the table revisions.
func (q *Queries) keepWithdrawals(ctx context.Context, column string, ids []int64) error {
	return q.exec(ctx, `INSERT INTO withdrawn_files
		SELECT known.namespace_id, r.digest, r.nameless_digest, r.purged_at IS NOT NULL, known.name, r.number
		FROM revisions r JOIN skills s ON s.id = r.skill_id, `+knownAs+`
		WHERE r.`+column+` = ANY($1) AND (r.status = 'quarantined' OR r.purged_at IS NOT NULL)
			AND EXISTS (SELECT FROM namespaces WHERE id = known.namespace_id)`, ids)
}

// ErasedQuarantine returns the digest of a revision that was erased while it was quarantined.
func (q *Queries) ErasedQuarantine(ctx context.Context, namespace int64, ref skill.Ref) (string, error) {
	return one(ctx, q, pgx.RowTo[string], `SELECT digest FROM withdrawn_files
		WHERE namespace_id = $1 AND name = $2 AND number = $3 AND NOT purged`, namespace, ref.Name, ref.Number)
}

// ForgetErasedQuarantines lifts the quarantine of a namespace's erased revisions with that digest.
func (q *Queries) ForgetErasedQuarantines(ctx context.Context, namespace int64, digest string) error {
	return q.exec(ctx, `DELETE FROM withdrawn_files WHERE namespace_id = $1 AND digest = $2 AND NOT purged`, namespace, digest)
}

// QuarantinedByHand reports whether a namespace has a revision with that digest which
// was quarantined for a reason of its own, and not as the copy of another.
func (q *Queries) QuarantinedByHand(ctx context.Context, namespace int64, digest string) (bool, error) {
	return one(ctx, q, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE s.namespace_id = $1 AND r.digest = $2 AND r.status = 'quarantined'
			AND NOT EXISTS (SELECT FROM recalled_revisions WHERE revision_id = r.id))`, namespace, digest)
}

// RenamedCopies returns a namespace's released revisions that are not withdrawn, and
// whose files differ from a revision's only as [skill.NamelessDigest] allows.
func (q *Queries) RenamedCopies(ctx context.Context, namespace int64, r *skill.Revision) ([]Copy, error) {
	return all(ctx, q, pgx.RowToStructByPos[Copy], selectCopies+`
		WHERE s.namespace_id = $1 AND r.nameless_digest = nullif($2, '') AND r.digest <> $3
			AND r.status IN ('available', 'yanked') AND r.purged_at IS NULL
		ORDER BY 2, 3`, namespace, r.NamelessDigest, r.Digest)
}

// Verdict returns the status, with its reason, of the latest revision in a namespace that
// has that digest and was yanked or rejected. It fails with [ErrNoRow] if there is
// none, or if another revision there has the same files and is available.
func (q *Queries) Verdict(ctx context.Context, namespace int64, digest string) (Unrecalled, error) {
	return one(ctx, q, pgx.RowToStructByPos[Unrecalled], `SELECT status, status_reason FROM (
		SELECT r.status, r.status_reason FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE s.namespace_id = $1 AND r.digest = $2 AND r.status IN ('available', 'yanked', 'rejected')
		ORDER BY r.status = 'available' DESC, r.id DESC LIMIT 1) latest WHERE status <> 'available'`, namespace, digest)
}
