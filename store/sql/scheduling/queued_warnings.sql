-- The queued jobs after a key, and the codes that have been announced for each.
SELECT job, id::text, owner, attempt, ms(since) AS since,
       CASE WHEN is_sweep THEN (sweep_wait(job)).shape ELSE shape END AS shape,
       CASE WHEN is_sweep THEN (sweep_wait(job)).blocked_by ELSE blocked_by END AS blocked_by,
       (SELECT string_agg(code, ',') FROM warnings w WHERE w.job = l.job) AS codes
FROM live l WHERE job > $1 AND state = 'queued' ORDER BY job LIMIT $2;
