SELECT job, id::text, owner, shape, (extract(epoch FROM queue_timeout) * 1000)::bigint AS timeout
FROM live WHERE deadline <= now() ORDER BY deadline LIMIT 1000;
