-- $1 is [{"shape", "after", "most"}]; the rows come in that order.
SELECT w.shape, l.job, l.id::text, l.cache_key
FROM json_to_recordset($1) AS w (shape bigint, after bigint, most integer),
     LATERAL (SELECT * FROM live WHERE ready AND shape = w.shape AND job > w.after
              ORDER BY job LIMIT w.most) l;
