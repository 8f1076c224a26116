-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- Each namespace's last rescan. It is due until finished_at is set.
CREATE TABLE rescans (
    -- The namespace's.
    id           bigint PRIMARY KEY REFERENCES namespaces ON DELETE CASCADE,
    -- Rises whenever it starts afresh.
    run          bigint NOT NULL DEFAULT 1,
    started_by   text NOT NULL,
    started_at   timestamptz NOT NULL DEFAULT now(),
    finished_at  timestamptz,
    -- No other job is queued for it until then.
    queued_until timestamptz,
    progress     jsonb NOT NULL DEFAULT '{}'
);

-- The served revisions that it found today's rules would hold. A row has no text from the files, so
-- a purge leaves nothing behind here.
CREATE TABLE rescan_results (
    namespace_id bigint NOT NULL REFERENCES rescans ON DELETE CASCADE,
    name         text COLLATE "C" NOT NULL,
    number       integer NOT NULL,
    skill_id     bigint NOT NULL,
    holds        jsonb NOT NULL,
    PRIMARY KEY (namespace_id, name, number)
);
