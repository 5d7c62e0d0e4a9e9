SELECT name FROM json_array_elements_text($1) name
WHERE NOT EXISTS (SELECT FROM jobs WHERE id = name::uuid)
  AND NOT EXISTS (SELECT FROM jobs WHERE checkpoint = name::uuid);
