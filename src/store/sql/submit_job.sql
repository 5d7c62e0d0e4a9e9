SELECT * FROM submit_job($1, $2);
