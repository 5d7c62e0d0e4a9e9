SELECT job, rank, name, thinnings, kept, recent FROM curves WHERE is_due ORDER BY job LIMIT $1;
