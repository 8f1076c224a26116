-- +goose Up

-- The least that every namespace must require. It has one row.
CREATE TABLE policy (
    only_row         boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    uid              uuid NOT NULL DEFAULT gen_random_uuid(),
    version          bigint NOT NULL DEFAULT 1,
    require_review   boolean NOT NULL DEFAULT false,
    record_access    boolean NOT NULL DEFAULT false,
    no_public        boolean NOT NULL DEFAULT false,
    hold_rules       text[] NOT NULL DEFAULT '{}',
    allowed_licenses text[] NOT NULL DEFAULT '{}',
    required_checks  text[] NOT NULL DEFAULT '{}'
);
INSERT INTO policy DEFAULT VALUES;
