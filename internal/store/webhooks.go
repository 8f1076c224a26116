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
	// Pending and Failed count its deliveries, where the query does.
	Pending, Failed int
}

const webhookColumns = `w.id, w.namespace_id, w.url, w.events, w.secret, w.created_at`

var scanWebhook = pgx.RowToAddrOfStructByPos[Webhook]

// Webhooks lists a namespace's webhooks, oldest first.
func (q *Queries) Webhooks(ctx context.Context, namespace int64) ([]*Webhook, error) {
	return all(ctx, q, scanWebhook, `SELECT `+webhookColumns+`, count(*) FILTER (WHERE d.state = 'pending'),
		count(*) FILTER (WHERE d.state = 'failed')
		FROM webhook_endpoints w LEFT JOIN webhook_deliveries d ON d.webhook_id = w.id AND d.state <> 'delivered'
		WHERE w.namespace_id = $1 GROUP BY w.id ORDER BY w.created_at, w.id`, namespace)
}

// Webhook returns a webhook, without its counts.
func (q *Queries) Webhook(ctx context.Context, id string) (*Webhook, error) {
	return one(ctx, q, scanWebhook, `SELECT `+webhookColumns+`, 0, 0 FROM webhook_endpoints w WHERE id = $1`, id)
}

// InsertWebhook stores a new webhook.
func (q *Queries) InsertWebhook(ctx context.Context, w *Webhook) (*Webhook, error) {
	return one(ctx, q, scanWebhook, `INSERT INTO webhook_endpoints AS w (id, namespace_id, url, events, secret) VALUES ($1, $2, $3, $4, $5)
		RETURNING `+webhookColumns+`, 0, 0`, w.ID, w.NamespaceID, w.URL, list(w.Events), w.Secret)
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
	State             string
	Attempts          int
	QueuedAt          time.Time
	// NextAttempt is nil unless it is pending.
	NextAttempt *time.Time
	LastAttempt *time.Time
	LastStatus  int
	LastError   string
}

const deliveryColumns = `d.id, d.event_position, d.webhook_id, e.id::text, e.action, d.state, d.attempts, d.queued_at,
	CASE WHEN d.state = 'pending' THEN d.next_attempt_at END, d.last_attempt_at, d.last_status, d.last_error`

var scanDelivery = pgx.RowToAddrOfStructByPos[Delivery]

// Deliveries lists a webhook's deliveries newest first, starting below an ID unless that is 0.
func (q *Queries) Deliveries(ctx context.Context, webhook string, before int64, limit int) ([]*Delivery, error) {
	return all(ctx, q, scanDelivery, `SELECT `+deliveryColumns+` FROM webhook_deliveries d
		JOIN audit_events e ON e.position = d.event_position
		WHERE d.webhook_id = $1 AND d.id < coalesce(nullif($2::bigint, 0), 9223372036854775807) ORDER BY d.id DESC LIMIT $3`,
		webhook, before, limit)
}

// ClaimDueDeliveries claims for a term up to limit deliveries that are due, as far as that
// leaves each webhook with at most atOnce claimed. It picks among the webhooks at random,
// so that those with long backlogs do not keep the others waiting.
func (s *Store) ClaimDueDeliveries(ctx context.Context, term time.Duration, atOnce, limit int) ([]int64, error) {
	return s.claim(ctx, "webhook_deliveries", term, `SELECT due.id FROM webhook_endpoints w, LATERAL (
		SELECT id FROM webhook_deliveries WHERE webhook_id = w.id AND state = 'pending' AND next_attempt_at <= now() AND `+unclaimed+`
		ORDER BY next_attempt_at, id
		LIMIT greatest(0, $1 - (SELECT count(*) FROM webhook_deliveries WHERE webhook_id = w.id AND queued_until >= now()))) due
		ORDER BY random() LIMIT $2`, atOnce, limit)
}

// BeginAttempt counts an attempt at a delivery, and holds off another for a term.
// It fails with [ErrNoRow] if none is due.
func (s *Store) BeginAttempt(ctx context.Context, id int64, term time.Duration) (d *Delivery, err error) {
	err = s.InTx(ctx, func(q *Queries) (err error) {
		d, err = one(ctx, q, scanDelivery, `UPDATE webhook_deliveries d
			SET attempts = attempts + 1, last_attempt_at = now(), next_attempt_at = now() + $2, queued_until = now() + $2
			FROM audit_events e WHERE d.id = $1 AND e.position = d.event_position AND d.state = 'pending' AND d.next_attempt_at <= now()
			RETURNING `+deliveryColumns, id, term)
		return err
	})
	return d, err
}

// FinishAttempt stores an attempt's state, status and error, unless the delivery has
// been queued afresh meanwhile. If it is still pending, the next is due after wait.
func (s *Store) FinishAttempt(ctx context.Context, d *Delivery, wait time.Duration) error {
	return s.execInTx(ctx, `UPDATE webhook_deliveries SET state = $3, last_status = $4, last_error = $5,
		next_attempt_at = now() + $6, queued_until = NULL
		WHERE id = $1 AND attempts = $2`, d.ID, d.Attempts, d.State, d.LastStatus, d.LastError, wait)
}

// Redeliver queues afresh a webhook's delivery of one event or, if event is empty,
// all that have failed. It returns how many it queued.
func (q *Queries) Redeliver(ctx context.Context, webhook, event string) (int, error) {
	return one(ctx, q, pgx.RowTo[int], `WITH queued AS (
		UPDATE webhook_deliveries d SET state = 'pending', attempts = 0, queued_at = now(), next_attempt_at = now(), queued_until = NULL
		FROM audit_events e WHERE d.webhook_id = $1 AND e.position = d.event_position
			AND (e.id::text = $2 OR $2 = '' AND d.state = 'failed')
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
