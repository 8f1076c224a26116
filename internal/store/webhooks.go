package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Webhook is an address that hears of a namespace's events. Its fields are in the
// order of webhookColumns.
type Webhook struct {
	ID string
	// NamespaceID is 0 if it hears of every namespace, and of the registry itself.
	NamespaceID int64
	URL         string
	Events      []string
	// Secret is sealed.
	Secret    []byte
	CreatedAt time.Time
	Format    string
	// Gap is the time between deliveries. It is 0 unless the receiver has lately answered 429.
	Gap time.Duration
	// PausedUntil is set during the wait after a 429, and DisabledAt after a 410.
	PausedUntil, DisabledAt *time.Time
	// Pending and Failed count its deliveries, where the query does.
	Pending, Failed int
	// Failing is for a use case to fill in, from [Queries.LastAttemptIfFailed].
	Failing *FailedAttempt `db:"-"`
}

const webhookColumns = `w.id, w.namespace_id, w.url, w.events, w.secret, w.created_at, w.format, w.gap,
	CASE WHEN w.paused_until > now() THEN w.paused_until END, w.disabled_at`

var scanWebhook = pgx.RowToAddrOfStructByPos[Webhook]

// Webhooks lists a namespace's webhooks, oldest first.
func (q *Queries) Webhooks(ctx context.Context, namespace int64) ([]*Webhook, error) {
	return all(ctx, q, scanWebhook, `SELECT `+webhookColumns+`, count(*) FILTER (WHERE d.state = 'pending'),
		count(*) FILTER (WHERE d.state = 'failed')
		FROM webhook_endpoints w LEFT JOIN webhook_deliveries d ON d.webhook_id = w.id AND d.state <> 'delivered'
		WHERE w.namespace_id = $1 GROUP BY w.id ORDER BY w.created_at, w.id`, namespace)
}

// FailedAttempt is a request to a webhook that did not deliver its event.
type FailedAttempt struct {
	Time  time.Time
	Error string
}

// LastAttemptIfFailed returns the latest request to a webhook if that failed, and otherwise nil. An
// answer of 429 is no failure. It reads the delivered events only if there has been a failure.
func (q *Queries) LastAttemptIfFailed(ctx context.Context, webhook string) (*FailedAttempt, error) {
	failed, err := all(ctx, q, pgx.RowToAddrOfStructByPos[FailedAttempt], `SELECT last_attempt_at, last_error FROM (
		SELECT last_attempt_at, last_error FROM webhook_deliveries
			WHERE webhook_id = $1 AND state <> 'delivered' AND last_error <> '' AND last_status <> 429 AND last_attempt_at IS NOT NULL
			ORDER BY last_attempt_at DESC LIMIT 1) f
		WHERE (SELECT id FROM webhook_deliveries WHERE webhook_id = $1 AND state = 'delivered' AND last_attempt_at > f.last_attempt_at
			ORDER BY id DESC LIMIT 1) IS NULL`, webhook)
	if len(failed) == 0 {
		return nil, err
	}
	return failed[0], nil
}

// Webhook returns a webhook, without its counts.
func (q *Queries) Webhook(ctx context.Context, id string) (*Webhook, error) {
	return one(ctx, q, scanWebhook, `SELECT `+webhookColumns+`, 0, 0 FROM webhook_endpoints w WHERE id = $1`, id)
}

// InsertWebhook stores a new webhook.
func (q *Queries) InsertWebhook(ctx context.Context, w *Webhook) (*Webhook, error) {
	return one(ctx, q, scanWebhook, `INSERT INTO webhook_endpoints AS w (id, namespace_id, url, events, secret, format)
		VALUES ($1, $2, $3, $4, $5, $6) RETURNING `+webhookColumns+`, 0, 0`, w.ID, w.NamespaceID, w.URL, list(w.Events), w.Secret, w.Format)
}

// ResumeWebhook enables a webhook, and ends any pause.
func (q *Queries) ResumeWebhook(ctx context.Context, id string) error {
	return q.exec(ctx, `UPDATE webhook_endpoints SET disabled_at = NULL, paused_until = NULL,
		queued_until = CASE WHEN paused_until > now() THEN NULL ELSE queued_until END WHERE id = $1`, id)
}

// DisableWebhook stops a webhook's deliveries. It fails with [ErrNoRow] if the webhook is gone, or is disabled already.
func (q *Queries) DisableWebhook(ctx context.Context, id string) error {
	_, err := one(ctx, q, pgx.RowTo[string], `UPDATE webhook_endpoints SET disabled_at = now()
		WHERE id = $1 AND disabled_at IS NULL RETURNING id`, id)
	return err
}

// DeleteWebhook removes a webhook. Its deliveries are no longer read, and expire.
func (q *Queries) DeleteWebhook(ctx context.Context, id string) error {
	return q.exec(ctx, `DELETE FROM webhook_endpoints WHERE id = $1`, id)
}

// The states of a delivery.
const (
	DeliveryPending = "pending"
	Delivered       = "delivered"
	DeliveryFailed  = "failed"
)

// Delivery is one event on its way to one webhook. Its fields are in the order of
// deliveryColumns.
type Delivery struct {
	ID, EventPosition int64
	WebhookID         string
	EventID, Action   string
	// These are the event's. Each is empty or 0 if it has none.
	Principal, Namespace, Skill string
	Revision                    int
	Set, Source                 string
	State                       string
	Attempts                    int
	QueuedAt                    time.Time
	// NextAttempt is nil unless it is pending, and its webhook is enabled.
	NextAttempt *time.Time
	LastAttempt *time.Time
	LastStatus  int
	LastError   string
}

const deliveryColumns = `d.id, d.event_position, d.webhook_id, e.id::text, e.action,
	coalesce(nullif(e.principal_name, ''), e.principal), e.namespace, e.skill, e.revision,
	coalesce(e.details->>'set', ''), coalesce(e.details->>'source', ''), d.state, d.attempts, d.queued_at,
	CASE WHEN d.state = 'pending' AND w.disabled_at IS NULL THEN greatest(d.next_attempt_at, w.paused_until) END,
	d.last_attempt_at, d.last_status, d.last_error`

// deliveryJoins gives deliveryColumns what they need beside the delivery, d.
const deliveryJoins = ` JOIN audit_events e ON e.position = d.event_position JOIN webhook_endpoints w ON w.id = d.webhook_id `

var scanDelivery = pgx.RowToAddrOfStructByPos[Delivery]

// Deliveries lists a webhook's deliveries newest first, starting below an ID unless that is 0.
func (q *Queries) Deliveries(ctx context.Context, webhook string, before int64, limit int) ([]*Delivery, error) {
	return all(ctx, q, scanDelivery, `SELECT `+deliveryColumns+` FROM webhook_deliveries d`+deliveryJoins+`
		WHERE d.webhook_id = $1 AND d.id < coalesce(nullif($2::bigint, 0), 9223372036854775807) ORDER BY d.id DESC LIMIT $3`,
		webhook, before, limit)
}

const deliveryDue = `state = 'pending' AND next_attempt_at <= now()`

// ClaimDueWebhooks claims for a term up to limit webhooks that have a delivery due. Those with
// an urgent one come first, and then those that have waited longest for a turn.
func (s *Store) ClaimDueWebhooks(ctx context.Context, term time.Duration, limit int) ([]string, error) {
	const first = `SELECT true FROM webhook_deliveries WHERE webhook_id = w.id AND ` + deliveryDue
	return claim[string](ctx, s, "webhook_endpoints", term, `SELECT id FROM webhook_endpoints w
		WHERE disabled_at IS NULL AND `+unclaimed+` AND (`+first+` ORDER BY next_attempt_at LIMIT 1)
		ORDER BY (`+first+` AND urgent LIMIT 1) NULLS LAST, queued_until NULLS FIRST LIMIT $1`, limit)
}

// HoldWebhook stores a webhook's gap, and keeps it from being claimed for a term, which may be 0.
// paused says that the term is a wait that its receiver asked for. It locks the webhook's row,
// which comes before its deliveries' in the order of locks.
func (q *Queries) HoldWebhook(ctx context.Context, w *Webhook, term time.Duration, paused bool) error {
	return q.exec(ctx, `UPDATE webhook_endpoints SET gap = $2, queued_until = now() + $3,
		paused_until = CASE WHEN $4 THEN now() + $3 END WHERE id = $1`, w.ID, w.Gap, term, paused)
}

// DueDeliveries returns a webhook's next deliveries: the urgent ones, and then the others, each oldest first.
func (q *Queries) DueDeliveries(ctx context.Context, webhook string, limit int) ([]*Delivery, error) {
	// Each half reads its own index from the start, so a long backlog costs nothing more.
	const due = `(SELECT * FROM webhook_deliveries WHERE webhook_id = $1 AND ` + deliveryDue
	const oldest = ` ORDER BY next_attempt_at, id LIMIT $2)`
	return all(ctx, q, scanDelivery, `SELECT `+deliveryColumns+`
		FROM (`+due+` AND urgent`+oldest+` UNION ALL `+due+` AND NOT urgent`+oldest+`) d`+deliveryJoins+`
		WHERE w.disabled_at IS NULL ORDER BY d.urgent DESC, d.next_attempt_at, d.id LIMIT $2`, plannedAfresh, webhook, limit)
}

// FinishAttempt stores a delivery's state, attempts, status and error, unless it has been queued
// afresh meanwhile. If it is still pending, the next attempt is due after wait. With a wait of 0
// it keeps its place in the queue.
func (q *Queries) FinishAttempt(ctx context.Context, d *Delivery, wait time.Duration) error {
	return q.exec(ctx, `UPDATE webhook_deliveries SET state = $3, attempts = $4, last_status = $5, last_error = $6, last_attempt_at = now(),
		next_attempt_at = CASE WHEN $7::interval > '0' THEN now() + $7 ELSE next_attempt_at END
		WHERE id = $1 AND queued_at = $2`, d.ID, d.QueuedAt, d.State, d.Attempts, d.LastStatus, d.LastError, wait)
}

// Redeliver queues afresh a webhook's delivery of one event or, if event is empty, all that have
// failed or wait for another attempt. It returns how many it queued.
func (q *Queries) Redeliver(ctx context.Context, webhook, event string) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `WITH queued AS (
		UPDATE webhook_deliveries d SET state = 'pending', attempts = 0, queued_at = now(), next_attempt_at = now()
		FROM audit_events e WHERE d.webhook_id = $1 AND e.position = d.event_position
			AND (e.id::text = $2 OR $2 = '' AND (d.state = 'failed' OR d.state = 'pending' AND d.last_error <> ''))
		RETURNING 1) SELECT count(*) FROM queued`, webhook, event)
}

// CountDeliveries counts the deliveries in one state other than [Delivered].
func (q *Queries) CountDeliveries(ctx context.Context, state string) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `SELECT count(*) FROM webhook_deliveries d JOIN webhook_endpoints w ON w.id = d.webhook_id
		WHERE d.state <> 'delivered' AND d.state = $1`, state)
}

// FailDeliveries gives up on up to limit pending deliveries that were queued before a time.
func (s *Store) FailDeliveries(ctx context.Context, before time.Time, reason string, limit int) (int, error) {
	return s.eraseInTx(ctx, `UPDATE webhook_deliveries SET state = 'failed', last_error = $2 WHERE id IN (
		SELECT id FROM webhook_deliveries WHERE state = 'pending' AND queued_at < $1 LIMIT $3 FOR UPDATE SKIP LOCKED) RETURNING id`,
		before, reason, limit)
}

// EraseDeliveries removes up to limit deliveries that were queued before a time.
func (s *Store) EraseDeliveries(ctx context.Context, before time.Time, limit int) (int, error) {
	return s.eraseInTx(ctx, `DELETE FROM webhook_deliveries WHERE id IN (
		SELECT id FROM webhook_deliveries WHERE queued_at < $1 LIMIT $2 FOR UPDATE SKIP LOCKED) RETURNING id`, before, limit)
}
