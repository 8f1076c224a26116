package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/skillreg/skillreg/internal/skill"
)

// InsertAuditEvent adds to the audit log, and queues the event for the webhooks that
// want it: those of its namespace, and those of all.
func (q *Queries) InsertAuditEvent(ctx context.Context, e skill.AuditEvent) error {
	return q.exec(ctx, `WITH event AS (
			INSERT INTO audit_events (principal, token_id, action, namespace_id, namespace, skill, revision, details, principal_name)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING position)
		INSERT INTO webhook_deliveries (webhook_id, event_position, urgent) SELECT w.id, position, $10 FROM webhook_endpoints w, event
		WHERE w.namespace_id IN ($4::bigint, 0) AND (w.events = '{}' OR w.events && ARRAY[$3, split_part($3, '.', 1)])`,
		e.Principal, e.TokenID, e.Action, e.NamespaceID, e.Namespace, e.Skill, e.Revision, object(e.Details), e.PrincipalName,
		skill.Urgent(e.Action))
}

// auditColumns are in the order of skill.AuditEvent's fields.
const auditColumns = `position, id::text, time, principal, principal_name, token_id, action, namespace_id, namespace, skill,
	revision, details`

// AuditEventsAt returns the events at some positions, in that order.
func (q *Queries) AuditEventsAt(ctx context.Context, positions []int64) ([]skill.AuditEvent, error) {
	return all(ctx, q, pgx.RowToStructByPos[skill.AuditEvent], `SELECT `+auditColumns+` FROM audit_events
		WHERE position = ANY($1) ORDER BY array_position($1, position)`, plannedAfresh, positions)
}

// AuditFilter narrows the audit log. A zero field narrows nothing.
type AuditFilter struct {
	Principal string
	// Action is an action, or its part before or after the dot.
	Action string
	Skill  string
	// Namespace and Revision go with Skill.
	Namespace string
	Revision  int
	// OtherNames are names of the same skill. Their events count too, up to their Time unless that is zero.
	OtherNames   []skill.FormerName
	Since, Until time.Time
}

// AuditEvents lists events newest first, starting below position before unless
// that is 0. Nil namespaces means all, and the registry's own events too.
func (q *Queries) AuditEvents(
	ctx context.Context, namespaces []int64, filter AuditFilter, before int64, limit int,
) ([]skill.AuditEvent, error) {
	conditions, args := []string{"true"}, []any{limit}
	where := func(applies bool, condition string, arg any) {
		if applies {
			args = append(args, arg)
			conditions = append(conditions, fmt.Sprintf(condition, len(args)))
		}
	}
	where(namespaces != nil, `namespace_id = ANY($%d)`, namespaces)
	newest, earlier := ` ORDER BY position DESC LIMIT $1`, `position < $%d`
	if !filter.Until.IsZero() { // The index of times then leads straight to the page.
		newest = ` ORDER BY time DESC, position DESC LIMIT $1`
		earlier = `(time, position) < ((SELECT time FROM audit_events WHERE position = $%[1]d), $%[1]d)`
	}
	where(before != 0, earlier, before)
	where(filter.Principal != "", `principal = $%d`, filter.Principal)
	present := len(conditions)
	where(filter.Skill != "", `skill = $%d`, filter.Skill)
	where(filter.Namespace != "", `namespace = $%d`, filter.Namespace)
	if len(filter.OtherNames) > 0 {
		subjects := []string{strings.Join(conditions[present:], " AND ")}
		for _, f := range filter.OtherNames {
			args = append(args, f.Name, f.NamespaceID, zeronull.Timestamptz(f.Time))
			subjects = append(subjects, fmt.Sprintf(`skill = $%d AND namespace_id = $%d AND time <= coalesce($%d, time)`,
				len(args)-2, len(args)-1, len(args)))
		}
		conditions = append(conditions[:present], `(`+strings.Join(subjects, " OR ")+`)`)
	}
	where(filter.Revision != 0, `revision = $%d`, filter.Revision)
	where(!filter.Since.IsZero(), `time >= $%d`, filter.Since)
	where(!filter.Until.IsZero(), `time < $%d`, filter.Until)
	// The index gives one action's events in order, so each action is read alone.
	var runs []string
	for _, action := range actionsOf(filter.Action) {
		args = append(args, action)
		runs = append(runs, fmt.Sprintf(`(SELECT * FROM audit_events WHERE action = $%d AND %s%s)`,
			len(args), strings.Join(conditions, " AND "), newest))
	}
	from := `(` + strings.Join(runs, ` UNION ALL `) + `) e`
	if filter.Action == "" {
		from = `audit_events WHERE ` + strings.Join(conditions, " AND ")
	}
	return all(ctx, q, pgx.RowToStructByPos[skill.AuditEvent], `SELECT `+auditColumns+` FROM `+from+newest,
		append([]any{plannedAfresh}, args...)...)
}

// actionsOf returns the actions that a filter stands for. One that means none is taken as it
// is, since the log may have actions of another release.
func actionsOf(filter string) []string {
	if actions := skill.ActionsMeant(filter); actions != nil || filter == "" {
		return actions
	}
	return []string{filter}
}

// LoggedChange is an audit event without its details.
type LoggedChange struct {
	Time                             time.Time
	Principal, PrincipalName, Action string
	Revision                         int
	// Transaction is the same for the events of one change.
	Transaction string
}

// ChangesTo returns the newest events of a namespace that have one of some actions, and
// are about the thing of that kind and name.
func (q *Queries) ChangesTo(ctx context.Context, namespace int64, kind, name string, actions []string, limit int) ([]LoggedChange, error) {
	return all(ctx, q, pgx.RowToStructByPos[LoggedChange], `SELECT time, principal, principal_name, action, revision, xmin::text
		FROM audit_events
		WHERE namespace_id = $1 AND action = ANY($4)
			AND ($2 = 'namespace' OR $2 = 'skill' AND skill = $3 OR $2 <> 'skill' AND details ->> $2 = $3)
		ORDER BY position DESC LIMIT $5`, plannedAfresh, namespace, kind, name, actions, limit)
}
