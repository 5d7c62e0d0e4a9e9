SELECT purge_trials((SELECT min(job) FROM forgotten_sweeps)) + purge_logs() + purge_outputs()
       + expire_abandoned_saves() + purge_trees() + purge_packages($1)
       + purge_curves() + purge_locks($2) + release_mounts() AS work;
