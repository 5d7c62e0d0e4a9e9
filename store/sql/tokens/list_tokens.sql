SELECT key AS cursor,
       json_build_object('id', id, 'role', role, 'owner', owner, 'account', account,
                         'created_at', rfc3339(created_at),
                         'expires_at', rfc3339(expires_at))::text AS json
FROM tokens WHERE key > $1 AND NOT revoked ORDER BY key LIMIT $2;
