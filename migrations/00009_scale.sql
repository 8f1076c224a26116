-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- These let a daemon read only what a change to access has changed. Of the changes
-- that access_seq counts, marked_seq counts those that set tokens.change_seq, as an
-- earlier release's do not, and token_seq those that changed nothing but tokens.
ALTER TABLE head ADD marked_seq bigint NOT NULL DEFAULT 0, ADD token_seq bigint NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD change_seq bigint NOT NULL DEFAULT 0;
CREATE INDEX ON tokens (change_seq);
CREATE INDEX ON tokens (created_at, id);
CREATE INDEX ON tokens USING gin (grants) WITH (fastupdate = off);

-- As earlier_catalog_stamps, for head.access_stamp.
CREATE TABLE earlier_access_stamps (
    slot  integer PRIMARY KEY,
    stamp uuid NOT NULL
);

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION stamp_head() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.access_seq <> OLD.access_seq THEN
        NEW.access_stamp := gen_random_uuid();
        INSERT INTO earlier_access_stamps VALUES (OLD.access_seq % 16384, OLD.access_stamp)
            ON CONFLICT (slot) DO UPDATE SET stamp = excluded.stamp;
    END IF;
    IF NEW.catalog_seq <> OLD.catalog_seq THEN
        NEW.catalog_stamp := gen_random_uuid();
        INSERT INTO earlier_catalog_stamps VALUES (OLD.catalog_seq % 16384, OLD.catalog_stamp)
            ON CONFLICT (slot) DO UPDATE SET stamp = excluded.stamp;
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd

-- One for each filter of the audit log, for a namespace and for all.
CREATE INDEX ON audit_events (action, position);
CREATE INDEX ON audit_events (principal, position);
CREATE INDEX ON audit_events (time, position);
