SELECT forget_trials((SELECT min(job) FROM forgotten_sweeps)) + forget_logs() + forget_outputs()
       + forget_packages($1) + forget_blobs() + forget_locks($2) AS work;
