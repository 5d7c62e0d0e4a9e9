SELECT comes_after($1, $2) AS yes;
