SELECT * FROM submit_jobs($1, $2, string_to_array($3, ','), $4);
