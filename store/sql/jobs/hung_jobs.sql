SELECT * FROM hung_jobs(string_to_array($3, ','), $1, $2, $4, $5);
