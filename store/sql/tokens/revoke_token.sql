UPDATE tokens SET revoked = true WHERE id = $1 AND NOT revoked RETURNING key;
