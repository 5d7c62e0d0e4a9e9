BEGIN;
SET LOCAL statement_timeout = 0;
SELECT pg_advisory_xact_lock(0, 0);
SET LOCAL check_function_bodies = off;
SET LOCAL client_min_messages = warning;
CREATE TABLE IF NOT EXISTS schema_migrations (
    version integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);
