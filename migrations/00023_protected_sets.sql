-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

ALTER TABLE skill_sets ADD protected boolean NOT NULL DEFAULT false;

-- Empty for a version that did not wait for a second person.
ALTER TABLE set_versions ADD approver text NOT NULL DEFAULT '';

-- The one change to a protected set that waits. It is kept apart from the versions, so
-- that it has no number and no scope can read it.
CREATE TABLE set_proposals (
    set_id     bigint PRIMARY KEY REFERENCES skill_sets ON DELETE CASCADE,
    -- What a decision names, so that it cannot apply to a later proposal.
    id         text NOT NULL,
    -- The version that it changes.
    base       integer NOT NULL,
    follow     boolean NOT NULL,
    -- These are as in set_versions. The cause can also be unprotect or delete.
    rule       jsonb,
    cause      text NOT NULL,
    copied     text NOT NULL,
    restores   integer NOT NULL,
    author     text NOT NULL,
    message    text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- A row for each name that a proposal changes, as in set_members. A skill_id of 0 removes the member.
CREATE TABLE set_proposed_members (
    set_id       bigint NOT NULL REFERENCES set_proposals ON DELETE CASCADE,
    name         text COLLATE "C" NOT NULL,
    namespace_id bigint NOT NULL,
    skill_id     bigint NOT NULL,
    number       integer NOT NULL,
    digest       text NOT NULL,
    display_name text NOT NULL,
    description  text NOT NULL,
    -- How the revision stood when it was proposed.
    was_left_out text NOT NULL,
    was_yanked   boolean NOT NULL,
    PRIMARY KEY (set_id, name)
);
CREATE INDEX ON set_proposed_members (skill_id);

-- A following set of all skills now takes in the namespaces that are included later. Nothing says
-- whether a private one that an existing rule lacks came later or was hidden from its author, so
-- it is passed over until someone who may read it refreshes the set.
UPDATE set_versions v SET rule = v.rule || jsonb_build_object('passed', ARRAY(
        SELECT i.id FROM namespaces i WHERE i.id = ANY(n.includes) AND NOT i.public AND NOT v.rule -> 'among' @> to_jsonb(i.id) ORDER BY i.id))
    FROM skill_sets s JOIN namespaces n ON n.id = s.namespace_id
    WHERE s.id = v.set_id AND v.rule -> 'all' = 'true';
