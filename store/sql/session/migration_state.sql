SELECT (SELECT coalesce(max(version), 0) FROM schema_migrations) AS version,
       current_setting('server_encoding') AS encoding,
       EXISTS (SELECT FROM pg_namespace WHERE nspname = $1) AS has_routines;
