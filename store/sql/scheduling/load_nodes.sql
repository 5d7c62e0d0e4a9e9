-- Without the inventories, which are large and change only with the revision.
SELECT key, revision, draining, departed, trouble, free_disk, clock_ahead, ms(seen_at) AS seen_at
FROM nodes ORDER BY key;
