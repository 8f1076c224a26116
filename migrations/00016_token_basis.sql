-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- What the roles of a token rest on, if an OIDC caller made it for themselves. The type is
-- json because a provider's claims can hold a NUL character, which jsonb refuses.
ALTER TABLE tokens ADD basis json;

-- The claims behind the tokens that are already stored were not kept. Each of those tokens rests
-- instead on every binding that could have given it a role, including any that was deleted after
-- it was made. A token that an admin made for another principal rests on nothing.
WITH RECURSIVE made AS (
    SELECT details ->> 'token' AS id, min(position) AS position, bool_or(principal <> details ->> 'principal') AS for_another
    FROM audit_events WHERE action = 'token.create' GROUP BY 1
), bindings AS (
    SELECT id, coalesce(namespace_id, 0) AS namespace_id, issuer, NULL::bigint AS deleted FROM role_bindings
    UNION ALL
    SELECT details ->> 'binding', namespace_id, details ->> 'issuer', position FROM audit_events WHERE action = 'binding.delete'
), family AS (
    SELECT t.id, (
        SELECT jsonb_object_agg(b.id, b.namespace_id)
        FROM bindings b, substring(b.issuer FROM '://(.*)$') AS host
        WHERE right(t.principal, length(host) + 1) = '@' || host
            AND (b.namespace_id = 0 OR t.grants ? b.namespace_id::text)
            AND coalesce(b.deleted > made.position, true)
    ) AS bindings
    FROM tokens t LEFT JOIN made ON made.id = t.id
    WHERE t.parent_id IS NULL AND t.principal LIKE 'oidc:%' AND made.for_another IS NOT TRUE
    UNION ALL
    SELECT t.id, family.bindings FROM tokens t JOIN family ON t.parent_id = family.id
)
UPDATE tokens SET basis = json_build_object('bindings', family.bindings) FROM family WHERE tokens.id = family.id;
