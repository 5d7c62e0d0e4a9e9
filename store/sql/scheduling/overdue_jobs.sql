SELECT job, id::text, owner, shape,
       ((spec_of(job)->>'queue_timeout')::numeric * 1000)::bigint AS timeout
FROM live WHERE deadline <= now() ORDER BY deadline LIMIT 200;
