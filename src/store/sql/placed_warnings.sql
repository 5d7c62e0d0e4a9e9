-- The placed jobs that their node has something to say of, or that have a warning.
SELECT * FROM (
    SELECT l.job,
           (SELECT health::text FROM runs r
            WHERE r.job = l.job AND r.attempt = l.attempt LIMIT 1) AS health,
           (SELECT json_object_agg(code, message)::text FROM warnings w
            WHERE w.job = l.job) AS announced
    FROM live l WHERE placed OFFSET 0) placed
WHERE health IS NOT NULL OR announced IS NOT NULL ORDER BY job;
