SELECT has_room($1);
