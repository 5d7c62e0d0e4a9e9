SELECT before FROM (SELECT * FROM event_gaps WHERE before > $1 ORDER BY before LIMIT 1) next
WHERE after < $1;
