SELECT fail_queued_jobs($1, $2);
