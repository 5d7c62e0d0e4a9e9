SELECT secrets, coalesce(checkpoint, id)::text AS checkpoint,
       (SELECT secret FROM webhooks WHERE job = key) AS webhook_secret
FROM jobs WHERE key = $1;
