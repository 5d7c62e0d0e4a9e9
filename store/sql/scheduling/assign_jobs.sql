SELECT * FROM assign_jobs($1, $2);
