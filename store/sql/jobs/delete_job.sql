SELECT delete_job($1);
