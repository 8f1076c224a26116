-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- What a deleted set was, as in set_versions and set_members. Only reports read these
-- two tables, so no scope can reach a deleted version.
CREATE TABLE deleted_set_versions (
    set_id      bigint NOT NULL REFERENCES skill_sets ON DELETE CASCADE,
    number      integer NOT NULL,
    cause       text NOT NULL,
    copied      text NOT NULL,
    author      text NOT NULL,
    message     text NOT NULL,
    approver    text NOT NULL,
    created_at  timestamptz NOT NULL,
    deleted_at  timestamptz NOT NULL,
    has_members boolean NOT NULL,
    PRIMARY KEY (set_id, number)
);

CREATE TABLE deleted_set_members (
    set_id       bigint NOT NULL REFERENCES skill_sets ON DELETE CASCADE,
    name         text COLLATE "C" NOT NULL,
    since        integer NOT NULL,
    until        integer NOT NULL,
    namespace_id bigint NOT NULL,
    skill_id     bigint NOT NULL,
    number       integer NOT NULL,
    digest       text NOT NULL,
    PRIMARY KEY (set_id, name, since)
);

-- Of the sets that have been deleted already, the audit log has the versions and not the members.
-- An event names an author only if its principal is the approver.
WITH events AS (
    SELECT s.id AS set_id, (e.details ->> 'version')::integer AS number, e.*
    FROM audit_events e JOIN skill_sets s ON s.namespace_id = e.namespace_id AND s.name = e.details ->> 'set'
    WHERE e.action IN ('set.put', 'set.add', 'set.remove', 'set.edit', 'set.promote', 'set.rollback', 'set.follow', 'set.delete')
), dated AS (
    SELECT *, min(time) FILTER (WHERE action = 'set.delete') OVER (PARTITION BY set_id ORDER BY position DESC) AS deleted_at FROM events
)
INSERT INTO deleted_set_versions
    SELECT DISTINCT ON (set_id, number) set_id, number, substr(action, 5), coalesce(details ->> 'from', ''),
        coalesce(details ->> 'author', principal), coalesce(details ->> 'message', ''),
        CASE WHEN details ->> 'author' IS NULL THEN '' ELSE principal END, time, deleted_at, false
    FROM dated WHERE action <> 'set.delete' AND deleted_at IS NOT NULL ORDER BY set_id, number, position;
