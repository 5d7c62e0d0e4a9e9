SELECT take_reserve($1);
