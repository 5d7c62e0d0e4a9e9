SELECT delete_node($1, $2);
