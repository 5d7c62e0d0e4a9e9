UPDATE leader SET expires_at = '-infinity' WHERE term = $1;
