-- $1 is [{"event", "delivered"}]. The pause triples from a second up to an hour; returns the jobs
-- of those that are given up, a day after their event.
WITH outcomes AS (
    SELECT o.event, o.delivered,
           o.delivered OR (SELECT time FROM events WHERE id = o.event) < now() - interval '1 day'
               AS over
    FROM json_to_recordset($1) AS o (event bigint, delivered boolean)),
put_off AS (
    UPDATE outbox SET due = now() + millis(1000 * least(3 ^ least(tries - 1, 8), 3600))
    WHERE event = ANY(ARRAY(SELECT event FROM outcomes WHERE NOT over))),
gone AS (
    DELETE FROM outbox WHERE event = ANY(ARRAY(SELECT event FROM outcomes WHERE over))
    RETURNING event, job)
SELECT (SELECT id::text FROM jobs WHERE key = job) AS text
FROM gone WHERE event IN (SELECT event FROM outcomes WHERE NOT delivered);
