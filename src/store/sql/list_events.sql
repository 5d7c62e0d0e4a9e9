SELECT id AS cursor, event_json(e, $4) AS item
FROM events e WHERE job = $3 AND id > $1 ORDER BY id LIMIT $2;
