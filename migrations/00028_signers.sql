-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

CREATE TABLE signers (
    -- Where it is trusted. NULL is every namespace.
    namespace_id bigint REFERENCES namespaces ON DELETE CASCADE,
    name         text NOT NULL,
    kind         text NOT NULL,
    pem          text NOT NULL,
    subject      text NOT NULL,
    fingerprint  text NOT NULL,
    created_by   text NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    -- A removed signer is kept, since a report says who was trusted at the time.
    removed_at   timestamptz
);
CREATE UNIQUE INDEX ON signers (coalesce(namespace_id, 0), name) WHERE removed_at IS NULL;

-- An earlier release stored signatures without reading them. Such a revision is marked, so that
-- it is not taken for unsigned, and a daemon reads it later.
UPDATE revisions SET signature = '{"state": "unread"}' WHERE manifest @> '{"files": [{"path": "skill.oms.sig"}]}';
CREATE INDEX ON revisions (id) WHERE signature ->> 'state' = 'unread';
