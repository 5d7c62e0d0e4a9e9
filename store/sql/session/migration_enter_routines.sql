-- What is created from here on goes into the routines' own schema.
DO $$
DECLARE
    path text := current_setting('search_path');
    routines text := substring(path FROM '[^ ]+$');
BEGIN
    EXECUTE format('CREATE SCHEMA %I', routines);
    PERFORM set_config('search_path', routines || ', ' || path, true);
    -- So that a routine may call one of a later file.
    PERFORM set_config('check_function_bodies', 'off', true);
END $$;
