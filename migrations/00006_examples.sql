-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- Example requests: a skill's own, and those that a revision's package brings.
ALTER TABLE skills ADD examples text[] NOT NULL DEFAULT '{}';
ALTER TABLE revisions ADD examples text[] NOT NULL DEFAULT '{}';

-- Derived data, like skill_vectors. A skill's rows here are brought up to date
-- before its row there, whose change_seq therefore speaks for both.
CREATE TABLE example_vectors (
    skill_id     bigint NOT NULL REFERENCES skills ON DELETE CASCADE,
    model_id     integer NOT NULL REFERENCES embedding_models ON DELETE CASCADE,
    request_hash bigint NOT NULL,
    embedding    halfvec NOT NULL,
    PRIMARY KEY (skill_id, model_id, request_hash)
);
ALTER TABLE example_vectors ALTER embedding SET STORAGE MAIN;

-- The query with its case folded by the daemon, since lower() depends on the
-- database's locale. It is NULL in the rows of earlier releases.
ALTER TABLE missed_searches ADD folded text;
