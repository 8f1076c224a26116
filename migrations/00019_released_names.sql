-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- True once the source that owns the name has dropped the skill, so that another may have it.
ALTER TABLE skill_names ADD released boolean NOT NULL DEFAULT false;

UPDATE skill_names n SET released = true
WHERE owner_id <> 0 AND (pruned OR (namespace_id, name) IN (
    SELECT s.namespace_id, s.name FROM revisions r JOIN skills s ON s.id = r.skill_id
    WHERE r.request IS NOT NULL AND r.request ->> 'kind' = 'removal' AND s.deleted_at IS NULL));

-- A source that was refused a name asks again at its next sync.
UPDATE git_sources SET synced_version = 0 WHERE counts ? 'refused';
