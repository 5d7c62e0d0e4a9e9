-- Returns the fingerprint of the key that this database was first used with.
INSERT INTO installation (key_fingerprint) VALUES ($1)
ON CONFLICT (one) DO UPDATE SET one = true RETURNING key_fingerprint;
