SELECT forget_expired_jobs($1) AS work;
