-- $1 is [{"id", "viewer", "job"}]; $2 is may_see()'s `with_inputs`.
SELECT * FROM job_views(ARRAY(
    SELECT (SELECT key FROM jobs WHERE id = w.id AND may_see(viewer, job, key, owner, ancestors, $2))
    FROM json_to_recordset($1) AS w (id uuid, viewer text, job bigint)));
