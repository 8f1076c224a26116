-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- Two principals: the last to set a source's address or ref, and the last to set anything that
-- chooses its files. A revision has those of the source that brought it, as they were then.
ALTER TABLE git_sources ADD chosen_by text[];
ALTER TABLE revisions ADD chosen_by text[];

-- The audit log says who they were, for the sources and for what can still be approved. A source
-- is known there by name, and so by the principal that it publishes as.
WITH edits AS (
    SELECT position, time, principal, source,
        count(*) FILTER (WHERE details ?| '{url,ref}') OVER (PARTITION BY source ORDER BY position) AS address
    FROM audit_events, concat('source:', namespace, '/', details ->> 'source') AS source
    WHERE action IN ('source.create', 'source.update') AND details ?| '{url,ref,paths,exclude,carry,prefix,renames}'
), spans AS (
    SELECT source, time AS since, lead(time, 1, 'infinity') OVER (PARTITION BY source ORDER BY position) AS until,
        ARRAY[first_value(principal) OVER (PARTITION BY source, address ORDER BY position), principal] AS chosen_by
    FROM edits
), of_sources AS (
    UPDATE git_sources g SET chosen_by = s.chosen_by FROM namespaces n, spans s
    WHERE n.id = g.namespace_id AND s.source = concat('source:', n.name, '/', g.name) AND s.until = 'infinity'
), of_requests AS (
    UPDATE revisions r SET request = r.request || jsonb_build_object('chosenBy', s.chosen_by) FROM spans s
    WHERE r.request IS NOT NULL AND r.status NOT IN ('pending', 'superseded') AND s.source = r.request ->> 'author'
        AND (r.request ->> 'createdAt')::timestamptz >= s.since AND (r.request ->> 'createdAt')::timestamptz < s.until
)
UPDATE revisions r SET chosen_by = s.chosen_by FROM spans s
WHERE r.status IN ('pending', 'superseded') AND s.source = r.author AND r.created_at >= s.since AND r.created_at < s.until;
