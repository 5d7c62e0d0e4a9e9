INSERT INTO package_aliases VALUES ($1, $2, $3)
ON CONFLICT (owner, name) DO UPDATE SET package = excluded.package;
