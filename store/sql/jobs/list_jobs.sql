SELECT v.*, page.key AS cursor
FROM unnest(job_page(json_populate_record(NULL::job_filter, $1), $2, $3)) page (key),
     LATERAL (SELECT * FROM job_view(page.key) OFFSET 0) v;
