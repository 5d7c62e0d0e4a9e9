-- The package if the owner $2 (null: anyone) uploaded it and, given $3, that job refers to it.
SELECT blob, size FROM packages
WHERE id = $1 AND owner = coalesce($2, owner)
  AND ($3::bigint IS NULL
       OR EXISTS (SELECT FROM job_packages WHERE job = sweep_of($3) AND package = $1))
LIMIT 1;
