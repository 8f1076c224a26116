-- +goose Up

-- The table is in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- Counters and row IDs repeat after a failover to a lagging standby, or a
-- restore in place. So each value of a counter also gets a random stamp, and
-- two databases with the same stamp have had the same history up to it.
ALTER TABLE head
    ADD catalog_stamp uuid NOT NULL DEFAULT gen_random_uuid(),
    ADD access_stamp  uuid NOT NULL DEFAULT gen_random_uuid();

-- The last 16,384 stamps that head.catalog_stamp has replaced, as a ring. A
-- cache that finds its own stamp here can catch up; any other must rebuild.
CREATE TABLE earlier_catalog_stamps (
    slot  integer PRIMARY KEY,
    stamp uuid NOT NULL
);

-- A trigger, so that the writes of an older release are stamped too.
-- +goose StatementBegin
CREATE FUNCTION stamp_head() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.access_seq <> OLD.access_seq THEN
        NEW.access_stamp := gen_random_uuid();
    END IF;
    IF NEW.catalog_seq <> OLD.catalog_seq THEN
        NEW.catalog_stamp := gen_random_uuid();
        INSERT INTO earlier_catalog_stamps VALUES (OLD.catalog_seq % 16384, OLD.catalog_stamp)
            ON CONFLICT (slot) DO UPDATE SET stamp = excluded.stamp;
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER stamp BEFORE UPDATE ON head FOR EACH ROW EXECUTE FUNCTION stamp_head();
