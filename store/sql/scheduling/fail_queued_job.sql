SELECT fail_queued_job($1, $2, $3, $4, $5);
