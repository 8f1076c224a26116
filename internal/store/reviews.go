package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

const (
	isPending = `r.status = 'pending' AND r.deleted_at IS NULL AND r.purged_at IS NULL`
	// isWaiting also takes the revisions under which a request waits. Its first part is an index's.
	isWaiting = `(r.status = 'pending' OR r.request IS NOT NULL) AND (r.request -> 'rejected') IS NULL
		AND r.deleted_at IS NULL AND r.purged_at IS NULL`
)

// ReviewFilter narrows the review queue. A zero field narrows nothing.
type ReviewFilter struct {
	Source string
	// Commit is the start of one.
	Commit string
	// Finding is a rule, "any" or "none". Waived findings do not count, and a removal or a rename has none.
	Finding string
	// Author is a principal.
	Author string
}

// PendingRevisions lists the revisions that wait for review, or under which a request
// does, oldest first, starting after the one with ID after. It reads no Content.
func (q *Queries) PendingRevisions(ctx context.Context, namespaces []int64, filter ReviewFilter, after int64, limit int) ([]Match, error) {
	return onePage(ctx, q, scanMatch, selectSkills+`, r.request FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE `+isWaiting+` AND r.id > $2 AND s.namespace_id = ANY($1) AND s.deleted_at IS NULL
			AND $4 IN ('', coalesce(r.request ->> 'source', r.source))
			AND starts_with(coalesce(r.request ->> 'commit', r.origin_commit), $5)
			AND $7 IN ('', coalesce(r.request ->> 'author', r.author))
			AND ($6 = '' OR ($6 <> 'none') = EXISTS (
				SELECT FROM jsonb_array_elements(r.findings) f WHERE NOT f ? 'waiver' AND $6 IN (f ->> 'rule', 'any', 'none')
					AND coalesce(r.request ->> 'kind', 'restore') = 'restore'))
		ORDER BY r.id LIMIT $3`, namespaces, after, limit, filter.Source, filter.Commit, filter.Finding, filter.Author)
}

// Requested returns the revision of a skill that has a request, waiting or rejected, or nil.
func (q *Queries) Requested(ctx context.Context, skillID int64) (*skill.Revision, error) {
	rev, err := one(ctx, q, scanRevision, `SELECT `+revisionColumns+`, r.request FROM revisions r
		WHERE r.skill_id = $1 AND r.request IS NOT NULL`, skillID)
	if errors.Is(err, ErrNoRow) {
		return nil, nil
	}
	return rev, err
}

// SaveRequest stores a revision's request or, given nil, removes it.
func (q *Queries) SaveRequest(ctx context.Context, revisionID int64, request *skill.Request) error {
	return q.exec(ctx, `UPDATE revisions SET request = $2 WHERE id = $1`, revisionID, request)
}

// CountOtherPending counts the revisions, but for one, that the same author has waiting in a namespace.
func (q *Queries) CountOtherPending(ctx context.Context, namespace int64, r *skill.Revision) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE `+isPending+` AND r.author = $2 AND (r.skill_id, r.number) <> ($3, $4) AND s.namespace_id = $1 AND s.deleted_at IS NULL`,
		namespace, r.Author, r.SkillID, r.Number)
}

// DecidedRevisions lists an author's proposals that have left the queue, newest first,
// starting below the one with ID before. It reads no Content.
func (q *Queries) DecidedRevisions(ctx context.Context, namespaces []int64, author string, before int64, limit int) ([]Match, error) {
	return onePage(ctx, q, scanMatch, selectSkills+`FROM revisions r JOIN skills s ON s.id = r.skill_id
		WHERE r.author = $2 AND (r.reviewer <> '' OR r.status = 'superseded') AND r.id < $3 AND r.deleted_at IS NULL
			AND s.namespace_id = ANY($1) AND s.deleted_at IS NULL
		ORDER BY r.id DESC LIMIT $4`, namespaces, author, before, limit)
}

// ReviewComment returns what the log has of a revision's approval or rejection, if anything.
func (q *Queries) ReviewComment(ctx context.Context, s *skill.Skill, number int) (string, error) {
	return one(ctx, q, pgx.RowTo[string], `SELECT coalesce((SELECT details ->> 'comment'
		FROM revisions r JOIN skills s ON s.id = r.skill_id CROSS JOIN `+knownAs+`
		JOIN audit_events e ON e.skill = known.name AND e.namespace_id = known.namespace_id AND e.revision = r.number
		WHERE s.id = $1 AND r.number = $2 AND action IN ('revision.approve', 'revision.reject')
		ORDER BY position DESC LIMIT 1), '')`, s.ID, number)
}

// PendingOf returns a skill's revisions that wait for review, oldest first.
func (q *Queries) PendingOf(ctx context.Context, skillID int64) ([]*skill.Revision, error) {
	return all(ctx, q, scanRevision, `SELECT `+revisionColumns+` FROM revisions r WHERE r.skill_id = $1 AND `+isPending+`
		ORDER BY r.number`, skillID)
}

// CountPending counts the revisions, requests and changes to sets that wait for review in all namespaces.
func (q *Queries) CountPending(ctx context.Context) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) + (SELECT count(*) FROM set_proposals)
		FROM revisions r JOIN skills s ON s.id = r.skill_id WHERE `+isWaiting+` AND s.deleted_at IS NULL`)
}

// Undescribed returns the IDs of some revisions after the given one that have no capabilities, or an unread signature.
func (q *Queries) Undescribed(ctx context.Context, after int64, limit int) ([]int64, error) {
	return all(ctx, q, pgx.RowTo[int64], `SELECT id FROM revisions
		WHERE (capabilities IS NULL OR `+unreadSignature+`) AND id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// SetCapabilities fills in a revision's capabilities, if it still has those files and none.
func (s *Store) SetCapabilities(ctx context.Context, r *skill.Revision, c *skill.Capabilities) error {
	return s.execInTx(ctx, `UPDATE revisions SET capabilities = $3 FROM set_config('synchronous_commit', 'off', true)
		WHERE id = $1 AND digest = $2 AND capabilities IS NULL`, r.ID, r.Digest, c)
}
