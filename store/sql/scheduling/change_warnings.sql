SELECT change_warnings($1, $2);
