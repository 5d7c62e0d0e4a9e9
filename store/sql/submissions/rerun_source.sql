SELECT h.secrets, h.id::text AS sealed_for, coalesce(j.checkpoint, j.id)::text AS checkpoint,
       (SELECT secret FROM webhooks WHERE job = j.key) AS webhook_secret
FROM jobs j, jobs h WHERE j.key = $1 AND h.key = sweep_of($1);
