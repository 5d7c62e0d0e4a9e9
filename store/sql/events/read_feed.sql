-- The events after $1 and up to $2 of the owner $3 and the family $4, where those are given: $5
-- of them at most. A bounded number is looked at; if that is used up first, the last comes with no
-- item, as the place to go on from.
SELECT id AS cursor, CASE WHEN visible THEN event_json(e, job_id) END AS item
FROM (SELECT next.e, next.id, next.number, j.id::text AS job_id,
             ($3::text IS NULL OR j.owner = $3)
             AND ($4::bigint IS NULL OR $4 = j.key OR $4 = ANY(j.ancestors)) AS visible
      FROM (SELECT e, id, job, row_number() OVER (ORDER BY id) AS number FROM events e
            WHERE id > $1 AND id <= $2 ORDER BY id LIMIT 20000) next,
           LATERAL (SELECT * FROM jobs WHERE key = next.job OFFSET 0) j) seen
WHERE visible OR number = 20000 ORDER BY id LIMIT $5;
