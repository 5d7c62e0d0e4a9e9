-- The last $1, averaged over steps of $2. A step in which no server ran is left out.
SELECT json_build_object('step', $2::bigint / 1000, 'samples', ARRAY(
    SELECT json_build_object(
        'time', rfc3339(step), 'running', avg(running)::real, 'queued', avg(queued)::real,
        'used', json_build_object('cpus', avg(used_cpus)::real, 'gpus', avg(used_gpus)::real,
                                  'memory', avg(used_memory)::bigint),
        'total', json_build_object('cpus', avg(total_cpus)::real, 'gpus', avg(total_gpus)::real,
                                   'memory', avg(total_memory)::bigint))
    FROM cluster_samples, date_bin(millis($2::bigint), time, 'epoch') step
    WHERE time >= now() - millis($1) GROUP BY step ORDER BY step))::text AS item;
