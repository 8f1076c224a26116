-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- The lease of the import that made the skill's last change, if one did. While that lease
-- lasts, a following set leaves the change for the version that takes the whole import.
ALTER TABLE skills ADD import_lease text NOT NULL DEFAULT '';
CREATE INDEX skills_by_import_lease ON skills (import_lease) WHERE import_lease <> '';
