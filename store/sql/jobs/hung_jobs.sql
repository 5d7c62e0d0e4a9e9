-- The newest jobs with any of the warnings in $1; only those of the owner $2, if it is given.
-- Given the job $3, only it and its descendants.
SELECT json_build_object('id', j.id, 'name', j.name, 'owner', j.owner, 'warnings', ARRAY(
           SELECT code FROM warnings WHERE job = j.key ORDER BY code))::text AS item
FROM (SELECT DISTINCT w.job
      FROM unnest(string_to_array($1, ',')) hang (code),
           LATERAL (SELECT job FROM warnings w
                    WHERE w.code BETWEEN hang.code AND hang.code
                      AND ($2::text IS NULL OR (SELECT owner FROM live WHERE job = w.job) = $2)
                    ORDER BY code DESC, job DESC LIMIT 100) w
      ORDER BY 1 DESC LIMIT 100) hung,
     LATERAL (SELECT * FROM jobs WHERE key = hung.job OFFSET 0) j
WHERE $3::bigint IS NULL OR $3 = j.key OR $3 = ANY(j.ancestors);
