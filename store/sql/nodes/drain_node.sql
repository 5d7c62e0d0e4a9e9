SELECT drain_node($1, $2, nullif($3::integer, -1));
