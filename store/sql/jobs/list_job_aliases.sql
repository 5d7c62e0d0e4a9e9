-- Jobs that have an alias, oldest first, after the key $1: those of the owner $2 (null: anyone)
-- and, given $3, only that job and its descendants.
SELECT a.name AS alias, a.document::text, v.*
FROM (SELECT * FROM job_aliases g
      WHERE job > $1 AND owner = coalesce($2, owner)
        AND ($3::bigint IS NULL OR job = $3
             OR EXISTS (SELECT FROM lineage WHERE ancestor = $3 AND job = g.job))
      ORDER BY job LIMIT $4) a,
     LATERAL (SELECT * FROM job_view(a.job) OFFSET 0) v;
