-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- What the source's ref last turned out to be, such as refs/tags/v1 for v1.
ALTER TABLE git_sources ADD followed_ref text NOT NULL DEFAULT '';

-- Earlier releases let a skill carry any file of its repository. The sources that have a
-- schedule, and those that are known to have carried a file, are surveyed again at once.
-- The rest are at their next sync.
UPDATE git_sources g SET next_sync_at = now()
WHERE next_sync_at IS NOT NULL OR 'source ' || uid IN (
    SELECT import_source FROM revisions WHERE source <> '' AND warnings @> '[{"code": "files-carried"}]');
