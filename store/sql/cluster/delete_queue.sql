SELECT delete_queue($1);
