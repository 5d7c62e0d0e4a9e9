-- For a dry run: refuses what add_dependencies() would.
SELECT count(find_dependency((item->>'job')::uuid, $2, $3, format('after[%s]', place - 1)))
FROM json_array_elements($1) WITH ORDINALITY given (item, place);
