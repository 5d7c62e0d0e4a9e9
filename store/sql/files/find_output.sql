SELECT size, sha256, blob FROM find_output($1, $2, $3, $4);
