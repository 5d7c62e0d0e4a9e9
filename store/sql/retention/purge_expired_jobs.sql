SELECT purge_expired_jobs($1) AS work;
