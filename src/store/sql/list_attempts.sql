SELECT attempt AS cursor,
       json_build_object('attempt', attempt, 'node_names', ARRAY[node_name], 'gpus', slots(gpus),
                         'assigned_at', rfc3339(assigned_at), 'started_at', rfc3339(started_at),
                         'finished_at', rfc3339(finished_at), 'exit_code', exit_code,
                         'signal', signal, 'failure', failure, 'usage', usage)::text AS item
FROM runs WHERE job = $3 AND attempt > $1::bigint ORDER BY attempt LIMIT $2;
