SELECT cancel_job($1, $2) AS go_on_after;
