-- Rails, golang-migrate and others keep a table of the same name. Ours has just these columns, and
-- comes with the first migration's tables, unless this transaction made it.
SELECT ARRAY(SELECT attname || ' ' || atttypid::regtype FROM pg_attribute
             WHERE attrelid = 'schema_migrations'::regclass AND attnum > 0 ORDER BY attnum)
       = '{version integer, applied_at timestamp with time zone}'
       AND (to_regclass('event_horizons') IS NOT NULL OR NOT EXISTS (SELECT FROM schema_migrations))
       AS is_ours;
