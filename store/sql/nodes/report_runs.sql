SELECT * FROM report_runs($1, $2, $3, $4);
