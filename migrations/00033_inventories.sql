-- +goose Up

SET LOCAL lock_timeout = '30s';

-- The latest whole list of each installation that has a holding on record. A sync that finds the
-- same list moves this one time, and not that of each holding.
CREATE TABLE inventories (
    principal    text COLLATE "C" NOT NULL,
    installation text COLLATE "C" NOT NULL,
    -- Stands for the holdings that are listed. It is '?' if they must be compared with the next list.
    fingerprint  text NOT NULL,
    seen_at      timestamptz NOT NULL,
    PRIMARY KEY (principal, installation)
);

-- True while the holding is in that list, so that it was last seen at the later of the two times.
ALTER TABLE holdings ADD listed boolean NOT NULL DEFAULT false;
CREATE INDEX ON holdings (principal, installation) WHERE installation <> '' AND given_up_at IS NULL AND NOT listed;
