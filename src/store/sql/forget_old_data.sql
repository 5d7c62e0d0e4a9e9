SELECT forget_logs() + forget_packages($1) + forget_blobs() + forget_locks($2) AS work;
