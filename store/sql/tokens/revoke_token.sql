UPDATE tokens SET revoked = true, revoked_at = now() WHERE id = $1 AND NOT revoked RETURNING key;
