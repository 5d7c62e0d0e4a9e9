SELECT replace_key($1, $2) AS ended;
