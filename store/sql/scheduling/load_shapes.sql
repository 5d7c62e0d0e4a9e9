-- The spec of each job, and the shape that it has now.
SELECT l.shape, j.owner, spec_of(j.key)::text AS spec, to_json(j.ancestors)::text AS ancestors
FROM live l, LATERAL (SELECT * FROM jobs WHERE key = l.job OFFSET 0) j
WHERE l.job = ANY(bigints($1));
