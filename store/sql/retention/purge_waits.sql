WITH gone AS (DELETE FROM waits WHERE last_at < now() - millis($1) * 2 RETURNING 1)
SELECT count(*) AS work FROM gone;
