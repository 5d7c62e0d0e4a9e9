SELECT key, revision, name, address, version, inventory FROM nodes WHERE key = ANY($1);
