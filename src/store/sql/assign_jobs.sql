SELECT assign_jobs($1, $2) AS made;
