-- The placed jobs that their nodes have something to say of, or that have a warning; and the sweeps
-- that have started, which show their trials' hangs.
SELECT * FROM (
    SELECT l.job, l.is_sweep,
           (SELECT CASE WHEN ranks > 1 THEN gang_health(job, attempt) ELSE health END::text
            FROM runs r WHERE r.job = l.job AND r.attempt = l.attempt LIMIT 1) AS health,
           (SELECT json_object_agg(code, message)::text FROM warnings w
            WHERE w.job = l.job) AS announced
    FROM (SELECT * FROM live WHERE placed
          UNION ALL SELECT * FROM live WHERE is_sweep AND state <> 'queued') l OFFSET 0) started
WHERE health IS NOT NULL OR announced IS NOT NULL OR is_sweep ORDER BY job;
