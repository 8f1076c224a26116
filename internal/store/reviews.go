package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

const isPending = `r.status = 'pending' AND r.deleted_at IS NULL AND r.purged_at IS NULL`

// ReviewFilter narrows the review queue. A zero field narrows nothing.
type ReviewFilter struct {
	Source string
	// Commit is the start of one.
	Commit string
	// Finding is a rule, "any" or "none". Waived findings do not count.
	Finding string
}

// PendingRevisions lists the revisions that wait for review, oldest first,
// starting after the one with ID after. It reads no Content.
func (q *Queries) PendingRevisions(ctx context.Context, namespaces []int64, filter ReviewFilter, after int64, limit int) ([]Match, error) {
	return onePage(ctx, q, scanMatch, selectSkills+`FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE `+isPending+` AND r.id > $2 AND s.namespace_id = ANY($1) AND s.deleted_at IS NULL
			AND $4 IN ('', r.source) AND starts_with(r.origin_commit, $5)
			AND ($6 = '' OR ($6 <> 'none') = EXISTS (
				SELECT FROM jsonb_array_elements(r.findings) f WHERE NOT f ? 'waiver' AND $6 IN (f ->> 'rule', 'any', 'none')))
		ORDER BY r.id LIMIT $3`, namespaces, after, limit, filter.Source, filter.Commit, filter.Finding)
}

// DecidedRevisions lists an author's proposals that have left the queue, newest first,
// starting below the one with ID before. It reads no Content.
func (q *Queries) DecidedRevisions(ctx context.Context, namespaces []int64, author string, before int64, limit int) ([]Match, error) {
	return onePage(ctx, q, scanMatch, selectSkills+`FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE r.author = $2 AND (r.reviewer <> '' OR r.superseded) AND r.id < $3 AND r.deleted_at IS NULL
			AND s.namespace_id = ANY($1) AND s.deleted_at IS NULL
		ORDER BY r.id DESC LIMIT $4`, namespaces, author, before, limit)
}

// ReviewComment returns what the log has of a revision's approval or rejection, if anything.
func (q *Queries) ReviewComment(ctx context.Context, s *skill.Skill, number int) (string, error) {
	return one(ctx, q, pgx.RowTo[string], `SELECT coalesce((SELECT details ->> 'comment' FROM audit_events
		WHERE skill = $2 AND namespace_id = $1 AND revision = $3 AND action IN ('revision.approve', 'revision.reject')
		ORDER BY position DESC LIMIT 1), '')`, s.NamespaceID, s.Name, number)
}

// PendingOf returns a skill's revisions that wait for review, oldest first.
func (q *Queries) PendingOf(ctx context.Context, skillID int64) ([]*skill.Revision, error) {
	return all(ctx, q, scanRevision, `SELECT `+revisionColumns+` FROM revisions r WHERE r.skill_id = $1 AND `+isPending+` ORDER BY r.number`, skillID)
}

// CountPending counts the revisions that wait for review in all namespaces.
func (q *Queries) CountPending(ctx context.Context) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) FROM revisions r JOIN skills s ON s.id = r.skill_id WHERE `+isPending+` AND s.deleted_at IS NULL`)
}

// Undescribed returns the IDs of some revisions after the given one that have no capabilities.
func (q *Queries) Undescribed(ctx context.Context, after int64, limit int) ([]int64, error) {
	return all(ctx, q, pgx.RowTo[int64], `SELECT id FROM revisions WHERE capabilities IS NULL AND id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// SetCapabilities fills in a revision's capabilities, if it still has those files and none.
func (s *Store) SetCapabilities(ctx context.Context, r *skill.Revision, c *skill.Capabilities) error {
	return s.execInTx(ctx, `UPDATE revisions SET capabilities = $3 FROM set_config('synchronous_commit', 'off', true)
		WHERE id = $1 AND digest = $2 AND capabilities IS NULL`, r.ID, r.Digest, c)
}
