SELECT dependency_gate($1)::text AS gate;
