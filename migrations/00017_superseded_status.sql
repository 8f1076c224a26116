-- +goose Up

SET LOCAL lock_timeout = '30s';

-- 'superseded' becomes a status of its own, in place of 'rejected' with a flag.
ALTER TABLE revisions DROP CONSTRAINT revisions_status_check;
UPDATE revisions SET status = 'superseded' WHERE superseded;
ALTER TABLE revisions
    DROP superseded,
    ADD CONSTRAINT revisions_status_check
        CHECK (status IN ('available', 'pending', 'rejected', 'superseded', 'yanked', 'quarantined'));

-- An author's proposals that have left the queue. The last such index went with the flag.
CREATE INDEX ON revisions (author, id) WHERE reviewer <> '' OR status = 'superseded';

-- Every change to a token sets tokens.change_seq, so there is nothing for this to count.
ALTER TABLE head DROP marked_seq;
