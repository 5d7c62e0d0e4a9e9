-- Takes what is due for the time $4: $3 at most, and so that no origin has more than $2 under
-- way, counting those in the JSON object $1. A dead receiver's backlog is never scanned, and
-- retries leave $5 of the room free, so that many dead ones cannot crowd out a first try. It stops
-- with the one whose job's spec passes $6 bytes in all.
WITH RECURSIVE origins AS (
    (SELECT origin FROM outbox ORDER BY origin LIMIT 1)
    UNION ALL
    SELECT (SELECT origin FROM outbox WHERE origin > o.origin ORDER BY origin LIMIT 1)
    FROM origins o WHERE o.origin IS NOT NULL),
waiting AS (
    SELECT next.*, row_number() OVER turn AS place, sum(size) OVER turn - size AS bytes_before
    FROM origins o, LATERAL (
        SELECT event, tries, due, octet_length(spec_of(job)::text) AS size FROM outbox
        WHERE origin = o.origin AND due <= now() ORDER BY due
        LIMIT $2 - coalesce(($1::jsonb->>o.origin)::integer, 0) FOR UPDATE SKIP LOCKED) next
    WINDOW turn AS (ORDER BY tries > 0, due, event)),
claimed AS (
    UPDATE outbox SET due = now() + millis($4), tries = tries + 1
    WHERE event = ANY(ARRAY(
        SELECT event FROM waiting
        WHERE place <= $3::bigint - CASE WHEN tries = 0 THEN 0 ELSE $5::bigint END
          AND bytes_before < least($6::bigint, page_bytes())))
    RETURNING event, job, origin, tries)
SELECT c.event, c.origin, c.tries, w.url, w.secret, event_json(e, v.id) AS event_json, v.*
FROM claimed c, LATERAL (SELECT * FROM job_view(c.job) OFFSET 0) v, webhooks w, events e
WHERE w.job = c.job AND e.id = c.event ORDER BY c.event;
