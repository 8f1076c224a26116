package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Operation is the record of a finished write.
type Operation struct {
	Position    int64
	ID          string
	NamespaceID int64
	Principal   string
	RequestID   string
	Method      string
	Subject     string
	Warnings    []skill.Warning
	Deleted     bool
	CreatedAt   time.Time
	// Skill and Revision are as they now stand, even if deleted. Revision is nil
	// for a write that was about none.
	Skill    *skill.Skill
	Revision *skill.Revision

	skillID int64
	number  int
}

const operationColumns = `position, id::text, namespace_id, principal, coalesce(request_id, ''), method, subject, warnings,
	deleted, created_at, skill_id, coalesce(revision_number, 0)`

func scanOperation(row pgx.CollectableRow) (*Operation, error) {
	o := new(Operation)
	return o, row.Scan(&o.Position, &o.ID, &o.NamespaceID, &o.Principal, &o.RequestID, &o.Method, &o.Subject, &o.Warnings,
		&o.Deleted, &o.CreatedAt, &o.skillID, &o.number)
}

// InsertOperation stores an operation, and returns it without Skill or
// Revision. A request ID that is taken is [ErrDuplicate].
func (q *Queries) InsertOperation(ctx context.Context, o Operation) (*Operation, error) {
	if o.Revision != nil {
		o.number = o.Revision.Number
	}
	return one(ctx, q, scanOperation, `
		INSERT INTO operations (namespace_id, principal, request_id, method, subject, skill_id, revision_number, warnings)
		VALUES ($1, $2, nullif($3, ''), $4, $5, $6, nullif($7, 0), $8) RETURNING `+operationColumns,
		o.NamespaceID, o.Principal, o.RequestID, o.Method, o.Subject, o.Skill.ID, o.number, list(o.Warnings))
}

// OperationRequested returns the operation, even a deleted one, that has a
// principal's request ID.
func (q *Queries) OperationRequested(ctx context.Context, namespace int64, principal, requestID string) (*Operation, error) {
	return first(q.operations(ctx, `namespace_id = $1 AND principal = $2 AND request_id = $3`, namespace, principal, requestID))
}

// Operation returns the operation with a UUID, if it was made after since.
func (q *Queries) Operation(ctx context.Context, namespace int64, id string, since time.Time) (*Operation, error) {
	return first(q.operations(ctx, `namespace_id = $1 AND id = $2::uuid AND created_at > $3 AND NOT deleted`, namespace, id, since))
}

// Operations lists, newest first, those below a position that were made after
// since. An empty principal means anyone's.
func (q *Queries) Operations(
	ctx context.Context, namespace int64, principal string, since time.Time, before int64, limit int,
) ([]*Operation, error) {
	return q.operations(ctx, `namespace_id = $1 AND $2 IN ('', principal) AND created_at > $3 AND position < $4 AND NOT deleted
		ORDER BY position DESC LIMIT $5`, namespace, principal, since, before, limit)
}

// operations reads the rows that a WHERE clause selects, with what they refer to. It leaves out
// those whose skills have moved to another namespace, which their readers may not be able to read.
func (q *Queries) operations(ctx context.Context, where string, args ...any) ([]*Operation, error) {
	rows, err := all(ctx, q, scanOperation, `SELECT `+operationColumns+` FROM operations o
		WHERE namespace_id = (SELECT s.namespace_id FROM skills s WHERE s.id = o.skill_id) AND `+where, args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	ids, numbers := make([]int64, len(rows)), make([]int, len(rows))
	for i, o := range rows {
		ids[i], numbers[i] = o.skillID, o.number
	}
	skills, err := q.SkillsByID(ctx, ids...)
	if err != nil {
		return nil, err
	}
	revisions, err := all(ctx, q, scanRevision, `SELECT `+revisionColumns+` FROM revisions r
		WHERE (r.skill_id, r.number) IN (SELECT * FROM unnest($1::bigint[], $2::integer[]))`, ids, numbers)
	if err != nil {
		return nil, err
	}
	whole := rows[:0]
	for _, o := range rows {
		for _, s := range skills {
			if s.ID == o.skillID && s.NamespaceID == o.NamespaceID {
				o.Skill = s
			}
		}
		for _, r := range revisions {
			if o.Skill != nil && r.SkillID == o.skillID && r.Number == o.number {
				o.Revision = new(*r)
				o.Revision.ServeAs(o.Skill.Name, nil)
			}
		}
		// A sweep may have erased either since the first query, or the skill may have moved.
		if o.Skill != nil && (o.number == 0 || o.Revision != nil) {
			whole = append(whole, o)
		}
	}
	return whole, nil
}

// DeleteOperation hides an operation.
func (s *Store) DeleteOperation(ctx context.Context, position int64) error {
	return s.execInTx(ctx, `UPDATE operations SET deleted = true WHERE position = $1`, position)
}

// EraseOperations removes up to limit operations that were made before the
// given time, and reports how many it removed.
func (s *Store) EraseOperations(ctx context.Context, before time.Time, limit int) (int, error) {
	return s.eraseInTx(ctx, `DELETE FROM operations WHERE position IN (
		SELECT position FROM operations WHERE created_at < $1 LIMIT $2 FOR UPDATE SKIP LOCKED) RETURNING position`, before, limit)
}
