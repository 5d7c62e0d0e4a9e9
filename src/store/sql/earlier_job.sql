SELECT earlier_job($1, $2, $3)::text AS earlier;
