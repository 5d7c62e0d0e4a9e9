INSERT INTO tokens (hash, role, owner, account, expires_at)
VALUES ($1, $2, $3, $4, now() + millis(nullif($5::bigint, 0)))
RETURNING json_build_object('id', id, 'role', role, 'owner', owner, 'account', account,
                            'created_at', rfc3339(created_at),
                            'expires_at', rfc3339(expires_at))::text AS item;
