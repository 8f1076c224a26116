-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- The console's forms that have been acted on lately, so that one sent twice acts once.
-- answer is NULL while it acts, and is then encrypted under a key that only the form has.
CREATE TABLE sent_forms (
    id      bytea PRIMARY KEY,
    sent_at timestamptz NOT NULL DEFAULT now(),
    answer  bytea
);

-- An author's proposals that have left the queue.
CREATE INDEX ON revisions (author, id) WHERE reviewer <> '' OR superseded;

CREATE INDEX ON tokens (id) WHERE admin;
