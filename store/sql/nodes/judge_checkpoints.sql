-- Of the folders $1, those that no job refers to; `is_known` if one once did.
WITH asked AS (
    SELECT id, EXISTS (SELECT FROM jobs WHERE jobs.id = folder.id)
               OR EXISTS (SELECT FROM jobs WHERE jobs.checkpoint = folder.id) AS is_used,
           EXISTS (SELECT FROM known_jobs c WHERE c.id = folder.id) AS is_known
    FROM (SELECT DISTINCT json_array_elements_text($1)::uuid AS id) folder),
seen AS (
    INSERT INTO known_jobs (id) SELECT id FROM asked WHERE is_used AND NOT is_known
    ON CONFLICT DO NOTHING),
forgotten AS (DELETE FROM known_jobs WHERE released_at < now() - interval '30 days')
SELECT id::text AS name, is_known FROM asked WHERE NOT is_used;
