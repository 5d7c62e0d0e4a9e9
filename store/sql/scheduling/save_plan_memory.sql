UPDATE plan_memory SET body = $2 WHERE body <> $2 AND (SELECT term FROM leader) = $1;
