SELECT add_package($1, $2, $3, $4) AS added;
