-- The events after $3 and up to $4 that the viewer sees: $5 of them at most. A bounded number is
-- looked at. Past that, or past a page's bytes, a row has no item, and only says where to go on.
SELECT id - (visible AND NOT fits)::integer AS cursor,
       CASE WHEN visible AND fits THEN event_json(e, job_id) END AS json
FROM (SELECT *, sum(size) OVER (ORDER BY id) - size <= page_bytes() AS fits
      FROM (SELECT next.*, j.id::text AS job_id, octet_length((e).data::text) AS size,
                   may_see($1, $2, j.key, j.owner, j.ancestors) AS visible
            FROM (SELECT e, id, job, row_number() OVER (ORDER BY id) AS number FROM events e
                  WHERE id > $3 AND id <= $4 ORDER BY id LIMIT 20000) next,
                 LATERAL (SELECT * FROM jobs WHERE key = next.job OFFSET 0) j) seen
      WHERE visible OR number = 20000) sized
ORDER BY id LIMIT $5;
