-- How many jobs match, up to $4, and where the page of $3 at the cursor $2 lies among them.
SELECT json_build_object('count', least(cardinality(keys), $4), 'more', cardinality(keys) > $4,
                         'newer', newer, 'previous', keys[newer - $3]::text)
FROM job_page(json_populate_record(NULL::job_filter, $1), 9223372036854775807, $4 + 1) keys,
     LATERAL (SELECT nullif(count(*)::integer, $4 + 1) AS newer FROM unnest(keys) k WHERE k >= $2) n;
