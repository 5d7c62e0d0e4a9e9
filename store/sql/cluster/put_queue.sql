SELECT put_queue($1, $2);
