-- A row for each id of a JSON array, in order; all null for an unknown one.
SELECT v.*
FROM json_array_elements_text($1) wanted (id)
LEFT JOIN LATERAL (
    SELECT v.* FROM jobs found, job_view(found.key) v
    WHERE found.id = wanted.id::uuid OFFSET 0) v ON true;
