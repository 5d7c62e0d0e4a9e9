-- One probe of the index for each shape, however many jobs have it.
WITH RECURSIVE shapes AS (
    (SELECT shape FROM live WHERE ready ORDER BY shape LIMIT 1)
    UNION ALL
    SELECT (SELECT shape FROM live WHERE ready AND shape > s.shape ORDER BY shape LIMIT 1)
    FROM shapes s WHERE s.shape IS NOT NULL)
SELECT shape AS key FROM shapes WHERE shape IS NOT NULL;
