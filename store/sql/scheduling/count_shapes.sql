SELECT w.shape, (SELECT count(*) FROM live WHERE ready AND shape = w.shape) AS count
FROM unnest($1::bigint[]) w (shape);
