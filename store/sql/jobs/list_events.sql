SELECT id AS cursor, event_json(e, $4) AS item
FROM events e WHERE job <= $3 AND (job, id) > ($3, $1) ORDER BY job, id LIMIT $2;
