-- +goose Up

-- The table is in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

ALTER TABLE holdings
    -- The project or global folder, on one machine, that has the revision. It is empty for a load,
    -- and for an install that names none, which can therefore never be seen to give the revision up.
    ADD installation      text COLLATE "C" NOT NULL DEFAULT '',
    ADD installation_name text NOT NULL DEFAULT '',
    -- When the installation was first found without the revision, or NULL while it has it.
    ADD given_up_at       timestamptz,
    DROP CONSTRAINT holdings_pkey,
    ADD PRIMARY KEY (skill_id, revision, principal, installed, installation);
CREATE INDEX ON holdings (principal, installation) WHERE installation <> '';
