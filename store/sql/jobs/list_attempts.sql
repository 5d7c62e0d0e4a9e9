-- A gang has its verdict, and its end, once its last rank has ended. Past a page's bytes, a row has
-- no item, and only says where to go on.
WITH attempts AS (
    SELECT r.attempt,
           json_build_object('attempt', r.attempt, 'node_names', gang_nodes(r.job, r.attempt),
                             'gpus', slots(r.gpus), 'assigned_at', rfc3339(r.assigned_at),
                             'started_at', rfc3339(r.started_at),
                             'finished_at', rfc3339(whole.finished_at),
                             'exit_code', v.exit_code, 'signal', v.signal,
                             'failure', CASE WHEN r.ranks > 1 THEN v.failure ELSE r.failure END,
                             'usage', gang_usage(r.job, r.attempt))::text AS json
    FROM runs r
    CROSS JOIN LATERAL (
        SELECT CASE WHEN NOT bool_or(open) THEN max(finished_at) END AS finished_at
        FROM runs WHERE job = r.job AND attempt = r.attempt) whole
    LEFT JOIN LATERAL gang_verdict(r.job, r.attempt) v ON whole.finished_at IS NOT NULL
    WHERE r.job = $3 AND r.attempt > $1::bigint AND r.rank = 0 ORDER BY r.attempt LIMIT $2)
SELECT attempt - (NOT fits)::integer AS cursor, CASE WHEN fits THEN json END AS json
FROM (SELECT *, sum(octet_length(json)) OVER (ORDER BY attempt) - octet_length(json)
                <= page_bytes() AS fits
      FROM attempts) sized;
