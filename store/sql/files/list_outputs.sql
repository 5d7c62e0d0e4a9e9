SELECT o.path, row_to_json(o)::text AS json FROM list_outputs($1, $2, $3, $4, $5) o;
