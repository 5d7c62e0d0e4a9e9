INSERT INTO tokens AS t (hash, role, owner, account, node, expires_at)
VALUES ($1, $2, $3, $4, $5, now() + millis(nullif($6::bigint, 0)))
RETURNING token_json(t) AS item;
