-- The newest event in this statement's snapshot, and then the transactions that may yet commit an
-- older one: those that hold next_event_id()'s lock. `waiting` tells if any of $1 still does.
WITH writers AS (
    SELECT array_agg(virtualtransaction) AS ids FROM pg_locks
    WHERE locktype = 'advisory' AND classid = 5 AND objid = 0 AND objsubid = 2
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
SELECT (SELECT max(id) FROM events) AS newest, ids::text AS writers,
       ids && $1::text[] AS waiting
FROM writers;
