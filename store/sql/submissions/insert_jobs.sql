SELECT * FROM insert_jobs($1, $2, string_to_array($3, ','));
