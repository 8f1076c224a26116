-- +goose Up

SET LOCAL lock_timeout = '30s';

ALTER TABLE daily_usage ADD suggested bigint NOT NULL DEFAULT 0;
ALTER TABLE namespace_usage ADD suggested bigint NOT NULL DEFAULT 0;

-- Which of a namespace's skills each installation has on disk, so that they can be counted. Unlike
-- holdings it is always kept, so it names nobody, and a sync that changes nothing rarely writes to it.
CREATE TABLE installed_skills (
    -- A hash of the installation's ID, which is random and is not stored here.
    installation text COLLATE "C" NOT NULL,
    namespace_id bigint NOT NULL REFERENCES namespaces ON DELETE CASCADE,
    -- In ascending order. It is empty once the installation has given them all up.
    skill_ids    bigint[] NOT NULL,
    -- When it reported this list. The same list moves the time at most once a day.
    seen_at      timestamptz NOT NULL,
    PRIMARY KEY (installation, namespace_id)
);
CREATE INDEX ON installed_skills (namespace_id, seen_at);
