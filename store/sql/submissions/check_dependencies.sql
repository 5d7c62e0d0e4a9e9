-- For a dry run: refuses what add_dependencies() would, and gives the job's blocker_facts().
SELECT (SELECT json_agg(d) FROM unmet_dependencies($3) d)::text
FROM json_array_elements($3) WITH ORDINALITY given (item, place)
HAVING count(find_dependency((item->>'job')::uuid, $1, $2, format('after[%s]', place - 1))) > 0;
