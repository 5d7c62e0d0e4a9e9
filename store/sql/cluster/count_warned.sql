SELECT count(*) FROM (SELECT FROM warnings WHERE code = $1 LIMIT $2) counted;
