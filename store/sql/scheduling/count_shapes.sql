SELECT w.shape, (SELECT count(*) FROM live WHERE ready AND shape = w.shape) AS count
FROM unnest(bigints($1)) w (shape);
