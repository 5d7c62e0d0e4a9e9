-- The new points are parts of $2. A report may have appended since, or may hold the row.
UPDATE curves c
SET kept = CASE WHEN t.kept_size > 0 THEN substr($2::bytea, t.kept_at + 1, t.kept_size) ELSE c.kept END,
    recent = substr($2::bytea, t.recent_at + 1, t.recent_size) || substr(c.recent, t.replaced + 1),
    thinnings = c.thinnings + 1
FROM json_to_recordset($1) AS t (job bigint, rank integer, name text, thinnings bigint, replaced integer,
                                 kept_at integer, kept_size integer, recent_at integer,
                                 recent_size integer),
     LATERAL (SELECT FROM curves WHERE job = t.job AND rank = t.rank AND name = t.name
              OFFSET 0 FOR UPDATE SKIP LOCKED) locked
WHERE c.job = t.job AND c.rank = t.rank AND c.name = t.name AND c.thinnings = t.thinnings;
