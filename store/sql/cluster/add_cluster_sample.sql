-- $1 is the cluster as the API shows it. There is one sample for each period $2, kept for $3.
WITH forgotten AS (DELETE FROM cluster_samples WHERE time < now() - millis($3))
INSERT INTO cluster_samples
SELECT date_bin(millis($2), now(), 'epoch'), c.running, c.queued, used.*, total.*
FROM json_to_record($1) c (running integer, queued integer, used json, total json),
     json_to_record(c.used) used (cpus float8, gpus float8, memory bigint),
     json_to_record(c.total) total (cpus float8, gpus float8, memory bigint)
ON CONFLICT DO NOTHING;
