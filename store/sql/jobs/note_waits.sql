-- A pause longer than --warn-after ($3) begins a new wait.
INSERT INTO waits AS w
SELECT $1, target, now(), now() FROM unnest($2::bigint[]) target
WHERE target <> $1::bigint ORDER BY target
ON CONFLICT (job, target) DO UPDATE
SET first_at = CASE WHEN w.last_at < now() - millis($3) THEN now() ELSE w.first_at END,
    last_at = now()
WHERE w.last_at < now() - millis($3) / 8;
