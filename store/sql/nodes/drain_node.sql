SELECT drain_node($1, $2);
