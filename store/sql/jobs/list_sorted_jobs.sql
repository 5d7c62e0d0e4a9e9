SELECT v.*, page.place AS cursor
FROM sorted_page(json_populate_record(NULL::job_filter, $1), $4, $5, $2, $3) page,
     LATERAL (SELECT * FROM job_view(page.job) OFFSET 0) v;
