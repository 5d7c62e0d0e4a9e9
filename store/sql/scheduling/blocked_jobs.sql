-- Jobs that have been idle, and asking about an unfinished job, throughout --warn-after ($1).
-- Two requests a moment apart, long ago, are no wait: hence the condition on their distance.
SELECT w.job, first_blocker(w.target) AS target,
       CASE WHEN w.target <> w.job AND first_blocker(w.target) = w.job
            THEN (SELECT id::text FROM live WHERE job = w.target) END AS follower
FROM waits w
WHERE w.first_at <= now() - millis($1) AND w.last_at > now() - millis($1)
  AND w.last_at - w.first_at >= millis($1) / 2
  AND first_blocker(w.target) IS NOT NULL
  AND (SELECT bool_and((health->>'idle')::boolean IS TRUE) FROM runs
       WHERE job = w.job AND finished_at IS NULL)
ORDER BY w.job, w.target;
