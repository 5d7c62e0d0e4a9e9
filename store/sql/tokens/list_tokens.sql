SELECT key AS cursor, token_json(t) AS json
FROM tokens t WHERE key > $1 AND NOT revoked ORDER BY key LIMIT $2;
