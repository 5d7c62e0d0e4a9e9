SELECT keep_lease($1, $2) AS term;
