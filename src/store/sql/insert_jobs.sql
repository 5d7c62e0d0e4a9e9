SELECT * FROM insert_jobs($1);
