-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- Finds the skills whose instructions name one that is about to be withdrawn.
CREATE INDEX ON revisions USING gin ((capabilities -> 'mentions'));
