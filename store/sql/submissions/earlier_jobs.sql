SELECT earlier::text FROM earlier_jobs($1, $2, $3) earlier;
