-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- The revisions that a recall quarantined, with what lifting it gives back to each.
CREATE TABLE recalled_revisions (
    revision_id   bigint PRIMARY KEY REFERENCES revisions ON DELETE CASCADE,
    status        text NOT NULL,
    status_reason text NOT NULL
);
