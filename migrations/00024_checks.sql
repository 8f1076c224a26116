-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

ALTER TABLE namespaces
    ADD required_checks  text[] NOT NULL DEFAULT '{}',
    ADD required_signers text[] NOT NULL DEFAULT '{}';

ALTER TABLE revisions
    -- The verdicts that it has been given, oldest first, or NULL.
    ADD checks    jsonb,
    -- What is known of its signature, or NULL.
    ADD signature jsonb;

-- The latest verdict of each check on some files, for the revisions that come to have them later.
CREATE TABLE check_reports (
    digest       text NOT NULL,
    name         text NOT NULL,
    -- Where it counts. NULL is every namespace.
    namespace_id bigint REFERENCES namespaces ON DELETE CASCADE,
    verdict      jsonb NOT NULL,
    -- The findings that came with it.
    results      jsonb NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX ON check_reports (digest, name, coalesce(namespace_id, 0));
CREATE INDEX ON check_reports (namespace_id);
