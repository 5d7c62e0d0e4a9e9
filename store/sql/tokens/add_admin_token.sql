INSERT INTO tokens (hash, role, owner) VALUES ($1, 'admin', 'admin')
ON CONFLICT (hash) DO UPDATE SET hash = excluded.hash RETURNING revoked;
