UPDATE packages SET used_at = now() WHERE id = $1 AND owner = $2 RETURNING blob, size;
