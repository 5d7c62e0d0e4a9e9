SELECT key, revision, name, address, version, inventory FROM nodes WHERE key = ANY(bigints($1));
