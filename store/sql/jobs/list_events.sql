-- Past a page's bytes, a row has no item, and only says where to go on.
SELECT id - (NOT fits)::integer AS cursor, CASE WHEN fits THEN event_json(e, $4) END AS json
FROM (SELECT e, id, sum(size) OVER (ORDER BY id) - size <= page_bytes() AS fits
      FROM (SELECT e, id, octet_length(data::text) AS size FROM events e
            WHERE job <= $3 AND (job, id) > ($3, $1) ORDER BY job, id LIMIT $2) next) sized;
