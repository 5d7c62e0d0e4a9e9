SELECT name AS alias, document::text FROM job_aliases WHERE job = $1;
