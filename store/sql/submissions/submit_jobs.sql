SELECT * FROM submit_jobs($1, $2, $3, $4);
