UPDATE nodes SET conflict = $2, conflict_at = now() WHERE name = $1;
