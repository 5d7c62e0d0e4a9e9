SELECT (SELECT max(version) FROM schema_migrations) AS schema,
       (SELECT key_fingerprint FROM installation) AS key_fingerprint;
