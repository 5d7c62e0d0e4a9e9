SELECT * FROM insert_jobs($1, $2);
