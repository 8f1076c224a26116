-- +goose Up
SET LOCAL lock_timeout = '30s';

-- The names that the skill has had, oldest first: see skill.FormerName.
ALTER TABLE skills ADD former_names jsonb NOT NULL DEFAULT '[]';
CREATE INDEX ON skills USING gin (former_names jsonb_path_ops) WITH (fastupdate = off) WHERE former_names <> '[]';

-- The revision's portable rendering under each name that its skill has had: see skill.NamedCopy.
-- It is NULL until the skill is renamed.
ALTER TABLE revisions ADD named_copies jsonb;

-- The name that the skill gets if the revision is approved, where its source has renamed it.
ALTER TABLE revisions ADD renames_to text NOT NULL DEFAULT '';

-- What the skill's import still calls it, after a maintainer has renamed it.
ALTER TABLE skill_names ADD import_name text NOT NULL DEFAULT '';
