-- +goose Up

-- The reference to tokens locks that table, which a daemon that is still running may be using.
SET LOCAL lock_timeout = '30s';

-- The token of a login that has been approved, and that its command line has yet to collect.
CREATE TABLE approved_logins (
    hash             bytea PRIMARY KEY,
    token_id         text COLLATE "C" NOT NULL REFERENCES tokens ON DELETE CASCADE,
    description      text NOT NULL,
    token_expires_at timestamptz NOT NULL
);
CREATE INDEX approved_logins_by_token ON approved_logins (token_id);
