package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// InsertAuditEvent adds to the audit log.
func (q *Queries) InsertAuditEvent(ctx context.Context, e skill.AuditEvent) error {
	return q.exec(ctx, `INSERT INTO audit_events (principal, token_id, action, namespace_id, namespace, skill, revision, details, principal_name)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		e.Principal, e.TokenID, e.Action, e.NamespaceID, e.Namespace, e.Skill, e.Revision, object(e.Details), e.PrincipalName)
}

// AuditFilter narrows the audit log. A zero field narrows nothing.
type AuditFilter struct {
	Principal string
	// Action is an action, or its part before the dot.
	Action       string
	Skill        string
	Since, Until time.Time
}

// AuditEvents lists events newest first, starting below position before unless
// that is 0. Nil namespaces means all, and the registry's own events too.
func (q *Queries) AuditEvents(ctx context.Context, namespaces []int64, filter AuditFilter, before int64, limit int) ([]skill.AuditEvent, error) {
	conditions, args := []string{"true"}, []any{limit}
	where := func(applies bool, condition string, arg any) {
		if applies {
			args = append(args, arg)
			conditions = append(conditions, fmt.Sprintf(condition, len(args)))
		}
	}
	where(namespaces != nil, `namespace_id = ANY($%d)`, namespaces)
	where(before != 0, `position < $%d`, before)
	where(filter.Principal != "", `principal = $%d`, filter.Principal)
	where(filter.Action != "", `$%d IN (action, split_part(action, '.', 1))`, filter.Action)
	where(filter.Skill != "", `skill = $%d`, filter.Skill)
	where(!filter.Since.IsZero(), `time >= $%d`, filter.Since)
	where(!filter.Until.IsZero(), `time < $%d`, filter.Until)
	return all(ctx, q, pgx.RowToStructByPos[skill.AuditEvent], `
		SELECT position, id::text, time, principal, principal_name, token_id, action, namespace_id, namespace, skill, revision, details
		FROM audit_events WHERE `+strings.Join(conditions, " AND ")+` ORDER BY position DESC LIMIT $1`, args...)
}
