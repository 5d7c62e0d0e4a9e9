SELECT leave_node($1, $2, $3);
