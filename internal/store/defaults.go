package store

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// AsDefault says how a revision's last time as its skill's default ended.
type AsDefault string

// The ways in which it can have ended.
const (
	NeverDefault AsDefault = "never"
	// ServedAsDefault means that another revision took its place, and nobody has rolled back past it.
	ServedAsDefault AsDefault = "served"
	RolledBack      AsDefault = "rolled-back"
)

// MarkServed records that a revision has been its skill's default.
func (q *Queries) MarkServed(ctx context.Context, skillID int64, number int) error {
	return q.exec(ctx, `UPDATE revisions SET as_default = $3 WHERE skill_id = $1 AND number = $2`, skillID, number, ServedAsDefault)
}

// MarkRolledBack records that a skill's earlier defaults numbered above to have been rolled back.
func (q *Queries) MarkRolledBack(ctx context.Context, skillID int64, to int) error {
	return q.exec(ctx, `UPDATE revisions SET as_default = $4 WHERE skill_id = $1 AND number > $2 AND as_default = $3`,
		skillID, to, ServedAsDefault, RolledBack)
}

// MarkKeepsSecret records that a revision has a secret which is being purged from another.
func (s *Store) MarkKeepsSecret(ctx context.Context, revisionID int64) error {
	return s.execInTx(ctx, `UPDATE revisions SET keeps_secret = true WHERE id = $1`, revisionID)
}

// NewestCandidate returns the highest number below before among a skill's available
// revisions that have one of those pasts and keep no purged secret, or 0. It passes over one
// whose files were withdrawn later, under the skill's next name.
func (q *Queries) NewestCandidate(ctx context.Context, skillID int64, before int, pasts ...AsDefault) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT coalesce(max(number), 0) FROM revisions r
		WHERE skill_id = $1 AND number < $2 AND as_default = ANY($3) AND NOT keeps_secret
			AND status = 'available' AND deleted_at IS NULL AND purged_at IS NULL
			AND NOT EXISTS (SELECT FROM revisions twin WHERE `+twins+`
				AND twin.number > r.number AND twin.status IN ('yanked', 'quarantined'))`, skillID, before, pasts)
}

// Successor returns the newest of a skill's earlier defaults that is fit to serve again, or 0.
// It also passes over the given revisions, as if they had been withdrawn.
func (q *Queries) Successor(ctx context.Context, s *skill.Skill, without ...int) (int, error) {
	for before := math.MaxInt32; ; {
		next, err := q.NewestCandidate(ctx, s.ID, before, ServedAsDefault)
		if err != nil || next == 0 || next != s.DefaultNumber && !slices.Contains(without, next) {
			return next, err
		}
		before = next
	}
}
