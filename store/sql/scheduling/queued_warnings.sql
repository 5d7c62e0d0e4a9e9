-- The queued jobs after a key, and the codes that have been announced for each.
SELECT job, id::text, owner, shape, attempt, ms(since) AS since,
       ready OR (is_sweep AND NOT held AND unmet = 0) AS ready,
       (SELECT string_agg(code, ',') FROM warnings w WHERE w.job = l.job) AS codes
FROM live l WHERE job > $1 AND state = 'queued' ORDER BY job LIMIT $2;
