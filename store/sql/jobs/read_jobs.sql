-- $1 is [{"id", "viewer", "job"}], with $3 items; $2 is may_see()'s `with_inputs`. A row for each, in
-- order. It is all null if the job is not to be seen, or one of several and over its share of a page.
SELECT v.*
FROM json_to_recordset($1) AS w (id uuid, viewer text, job bigint)
LEFT JOIN LATERAL (
    SELECT v.* FROM jobs found, job_view(found.key) v
    WHERE found.id = w.id AND may_see(viewer, job, found.key, found.owner, found.ancestors, $2)
    OFFSET 0) v
ON $3::integer = 1
   OR view_size(v.spec, v.result, v.params, v.failure, v.progress, v.node_names) <= page_bytes() / $3;
