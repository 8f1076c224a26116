-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- The one set that a token reads through, and its maker's roles. Such a token has no grants, so a
-- replica that has yet to be upgraded gives it no private namespace.
ALTER TABLE tokens ADD set_limit jsonb;
CREATE INDEX ON tokens ((set_limit ->> 'namespace')) WHERE set_limit IS NOT NULL;
CREATE INDEX ON tokens (principal);

-- The registry refuses a principal's OIDC tokens that were issued up to this time.
CREATE TABLE sign_outs (
    principal text PRIMARY KEY,
    time      timestamptz NOT NULL
);
