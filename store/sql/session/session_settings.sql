-- A plan made while a live table was nearly empty is kept when it has a million rows, so every
-- way but walking an index is switched off. That inflates some costs, which would start the JIT,
-- or helper processes that take 12 ms to read one row.
--
-- The database itself ends a statement that we have ceased to wait for, or that a dead server left.
SELECT set_config('search_path', current_setting('search_path') || ', ' || $1, false),
       set_config('enable_seqscan', 'off', false),
       set_config('enable_bitmapscan', 'off', false),
       set_config('enable_hashjoin', 'off', false),
       set_config('enable_mergejoin', 'off', false),
       set_config('jit', 'off', false),
       set_config('max_parallel_workers_per_gather', '0', false),
       set_config('plan_cache_mode', 'force_generic_plan', false),
       set_config('default_transaction_isolation', 'read committed', false),
       set_config('jobsubmit.retried_by', $2, false),
       CASE WHEN current_setting('statement_timeout') = '0'
            THEN set_config('statement_timeout', '25s', false) END,
       set_config('client_connection_check_interval', '1s', false),
       set_config('idle_in_transaction_session_timeout', '30s', false),
       set_config('tcp_keepalives_idle', '10', false),
       set_config('tcp_keepalives_interval', '5', false),
       set_config('tcp_keepalives_count', '3', false);
