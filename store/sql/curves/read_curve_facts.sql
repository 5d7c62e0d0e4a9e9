SELECT to_json(ARRAY(SELECT DISTINCT rank FROM curves WHERE job = $1 ORDER BY rank))::text AS ranks,
       (SELECT json_agg(json_build_object('attempt', attempt, 'rank', rank, 'note', note)
                        ORDER BY attempt, rank, kind)
        FROM curve_notes WHERE job = $1)::text AS notes,
       (SELECT json_build_object('attempt', attempt, 'node', node_name) FROM runs
        WHERE job = $1 AND rank = $2 AND lacks_curves AND $3 IN (0, attempt)
        ORDER BY attempt DESC LIMIT 1)::text AS uncollected,
       (SELECT max(ranks) FROM runs WHERE job = $1 AND rank = 0) AS rank_count;
