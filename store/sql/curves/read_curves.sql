SELECT name, CASE WHEN is_wanted_curve(name, $3) THEN kept END AS kept,
       CASE WHEN is_wanted_curve(name, $3) THEN recent END AS recent
FROM curves WHERE job = $1 AND rank = $2 ORDER BY name;
