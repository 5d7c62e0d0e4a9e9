SELECT job, id::text, owner, shape,
       (SELECT ((spec->>'queue_timeout')::numeric * 1000)::bigint FROM jobs WHERE key = job)
           AS timeout
FROM live WHERE deadline <= now() ORDER BY deadline LIMIT 200;
