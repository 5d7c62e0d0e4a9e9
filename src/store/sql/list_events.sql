SELECT id AS cursor,
       json_build_object('id', id::text, 'type', type, 'time', rfc3339(time), 'job_id', $4::text,
                         'data', data)::text AS item
FROM events WHERE job = $3 AND id > $1 ORDER BY id LIMIT $2;
