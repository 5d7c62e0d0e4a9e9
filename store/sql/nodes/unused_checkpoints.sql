SELECT folder.name AS text FROM json_array_elements_text($1) folder(name)
WHERE NOT EXISTS (SELECT FROM jobs WHERE jobs.id = folder.name::uuid)
  AND NOT EXISTS (SELECT FROM jobs WHERE jobs.checkpoint = folder.name::uuid);
