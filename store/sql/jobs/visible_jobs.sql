SELECT key FROM jobs WHERE key = ANY($3) AND may_see($1, $2, key, owner, ancestors) ORDER BY key;
