-- The job with the alias $1 among those of the owner $3 (null: anyone); one of $2's goes first.
SELECT (SELECT id::text FROM jobs WHERE key = job) AS id FROM job_aliases
WHERE name = $1 AND owner = coalesce($3, owner)
ORDER BY owner = $2 DESC, job DESC LIMIT 1;
