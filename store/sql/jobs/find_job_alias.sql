-- The job with the alias $3 among those that the viewer sees; one of the owner $4's goes first.
SELECT j.id::text FROM job_aliases a, LATERAL (SELECT * FROM jobs WHERE key = a.job OFFSET 0) j
WHERE a.name = $3 AND may_see($1, $2, key, j.owner, ancestors, true)
ORDER BY j.owner = $4 DESC, job DESC LIMIT 1;
