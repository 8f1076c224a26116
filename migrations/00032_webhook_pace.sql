-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

ALTER TABLE webhook_endpoints
    -- The kind of body that it is sent.
    ADD format       text NOT NULL DEFAULT 'standard',
    -- One replica at a time sends to a webhook. No other takes it until then.
    ADD queued_until timestamptz,
    -- The time between deliveries, which an answer of 429 lengthens and a success shortens.
    ADD gap          interval NOT NULL DEFAULT '0',
    -- The end of the wait after the last 429.
    ADD paused_until timestamptz,
    -- When it answered 410. It is sent nothing until it is enabled again.
    ADD disabled_at  timestamptz;

-- Only these are certain to be chats. Any other address may be a program that reads the standard body.
UPDATE webhook_endpoints SET format = 'slack' WHERE url ~* '^https://hooks\.slack(-gov)?\.com/services/';
UPDATE webhook_endpoints SET format = 'discord' WHERE url ~* '^https://discord(app)?\.com/api/(v[0-9]+/)?webhooks/';

ALTER TABLE webhook_deliveries DROP queued_until, ADD urgent boolean NOT NULL DEFAULT false;
UPDATE webhook_deliveries d SET urgent = true FROM audit_events e
WHERE d.state <> 'delivered' AND e.position = d.event_position
    AND e.action IN ('revision.quarantine', 'revision.bar', 'revision.purge', 'revision.yank', 'revision.restore', 'revision.unbar');
CREATE INDEX ON webhook_deliveries (webhook_id, next_attempt_at, id) WHERE state = 'pending' AND urgent;
