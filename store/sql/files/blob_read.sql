SELECT substr(data, $3 + 1, $4) AS data FROM blob_chunks WHERE blob = $1 AND number = $2;
