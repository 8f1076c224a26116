-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- One for each field that a list can be filtered by, besides labels and states.
CREATE INDEX ON skills (created_at);
CREATE INDEX ON skills (updated_at);
CREATE INDEX ON skills USING hash (display_name) WHERE display_name <> '';
CREATE INDEX ON revisions USING hash (display_name) WHERE display_name <> '';
