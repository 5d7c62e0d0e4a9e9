-- The package then stays as if it had been uploaded now.
UPDATE packages SET used_at = now()
WHERE owner = $1 AND id = (SELECT package FROM package_aliases WHERE owner = $1 AND name = $2)
RETURNING id;
