-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- What an OIDC provider calls the person behind a principal, which is often opaque.
ALTER TABLE tokens ADD principal_name text NOT NULL DEFAULT '';
ALTER TABLE audit_events ADD principal_name text NOT NULL DEFAULT '';
