-- A page of the jobs that have an alias, oldest first, after the key $3.
SELECT v.*, a.name AS alias, a.document::text
FROM job_views(ARRAY(
         SELECT job FROM job_aliases
         WHERE job > $3 AND (SELECT may_see($1, $2, key, owner, ancestors) FROM jobs WHERE key = job)
         ORDER BY job LIMIT $4)) v,
     LATERAL (SELECT * FROM job_aliases WHERE job = v.key OFFSET 0) a;
