SELECT lose_node($1, $2, $3, $4);
