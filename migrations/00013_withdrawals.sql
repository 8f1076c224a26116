-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

ALTER TABLE revisions
    -- A removal or restore that an import has asked for: see skill.Request.
    ADD request         jsonb,
    -- How its last time as the default ended. It says nothing of the present default.
    ADD as_default      text NOT NULL DEFAULT 'never' CHECK (as_default IN ('never', 'served', 'rolled-back')),
    -- It has a secret that an admin purged from another revision.
    ADD keeps_secret    boolean NOT NULL DEFAULT false,
    -- See skill.NamelessDigest. It is empty for a revision that was purged before this migration.
    ADD nameless_digest text NOT NULL DEFAULT '',
    -- When it was rejected or superseded.
    ADD turned_down_at  timestamptz;

-- The time before a sweep starts now, so that upgrading erases nothing.
UPDATE revisions SET turned_down_at = now() WHERE status = 'rejected';

-- Every released revision was once the default, unless it was staged or had been overtaken.
UPDATE revisions r SET as_default = 'served' FROM skills s
WHERE s.id = r.skill_id AND r.status NOT IN ('pending', 'rejected') AND r.number IS DISTINCT FROM s.default_number
    AND (NOT r.staged AND NOT EXISTS (
            SELECT FROM audit_events e
            WHERE e.skill = s.name AND e.namespace_id = s.namespace_id AND e.action = 'revision.supersede' AND e.revision = r.number)
        OR EXISTS (
            SELECT FROM audit_events e
            WHERE e.skill = s.name AND e.namespace_id = s.namespace_id AND e.action = 'skill.rollback' AND e.revision = r.number));

-- Of the rollbacks that chose a revision or went back past it, the last one counts.
UPDATE revisions r SET as_default = 'rolled-back' FROM skills s
WHERE s.id = r.skill_id AND r.as_default = 'served' AND r.number > (
    SELECT e.revision FROM audit_events e
    WHERE e.skill = s.name AND e.namespace_id = s.namespace_id AND e.action = 'skill.rollback'
        AND e.revision BETWEEN 1 AND r.number AND e.time > r.created_at
    ORDER BY e.position DESC LIMIT 1);

UPDATE revisions r SET nameless_digest = coalesce((
    SELECT encode(sha256(convert_to(others.listed, 'UTF8') || CASE WHEN line.start = 0 OR tail.stop = 0 THEN b.content
        ELSE substring(b.content FOR line.start) || substring(b.content FROM line.start + tail.stop + 1) END), 'hex')
    FROM blobs b,
        LATERAL (SELECT position(E'\nname:'::bytea IN b.content) AS start) line,
        LATERAL (SELECT position(E'\n'::bytea IN substring(b.content FROM line.start + 1)) AS stop) tail,
        LATERAL (
            SELECT coalesce(string_agg((f ->> 'sha256') || ' ' || (f ->> 'path') || E'\n', '' ORDER BY n), '') || E'\n' AS listed
            FROM jsonb_array_elements(r.manifest -> 'files') WITH ORDINALITY AS files (f, n) WHERE f ->> 'path' <> 'SKILL.md') others
    WHERE b.sha256 = jsonb_path_query_first(r.manifest, '$.files[*] ? (@.path == "SKILL.md")') ->> 'sha256'), '')
WHERE purged_at IS NULL;

CREATE INDEX ON revisions (nameless_digest);
CREATE INDEX ON revisions (id) WHERE status = 'pending' OR request IS NOT NULL;
CREATE INDEX ON revisions (author) WHERE status = 'pending';
CREATE UNIQUE INDEX ON revisions (skill_id) WHERE request IS NOT NULL;
CREATE INDEX ON revisions (turned_down_at) WHERE turned_down_at IS NOT NULL;

-- Withdrawn files that no revision's row stands for: those of a quarantined or purged
-- revision that has since been erased, and single files that were purged. For a single
-- file, digest is the hash of its content and nameless_digest is empty.
CREATE TABLE withdrawn_files (
    namespace_id    bigint NOT NULL REFERENCES namespaces ON DELETE CASCADE,
    digest          text NOT NULL,
    nameless_digest text NOT NULL,
    purged          boolean NOT NULL,
    -- The revision that had them.
    name            text COLLATE "C" NOT NULL,
    number          integer NOT NULL,
    PRIMARY KEY (namespace_id, digest, name, number)
);
CREATE INDEX ON withdrawn_files (namespace_id, nameless_digest);
