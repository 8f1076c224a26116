-- +goose Up

-- The tables are in use by the replicas that have yet to be upgraded.
SET LOCAL lock_timeout = '30s';

-- A webhook of all namespaces has the namespace_id 0, as the registry's own events do. The key
-- is not needed, since a namespace that has webhooks cannot be deleted.
ALTER TABLE webhook_endpoints DROP CONSTRAINT webhook_endpoints_namespace_id_fkey;
