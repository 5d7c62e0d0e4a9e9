SELECT hold_job($1, $2);
