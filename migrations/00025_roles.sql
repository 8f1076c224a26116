-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- An auditor or a checker is bound in one namespace or, with none, in all.
ALTER TABLE role_bindings
    DROP CONSTRAINT role_bindings_role_check,
    DROP CONSTRAINT role_bindings_check,
    ADD CONSTRAINT role_bindings_role_check CHECK (role IN ('auditor', 'checker')
        OR role = 'admin' AND namespace_id IS NULL
        OR role IN ('reader', 'proposer', 'publisher', 'maintainer') AND namespace_id IS NOT NULL);
