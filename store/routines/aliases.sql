-- Names that clients give to their jobs and packages.

-- `alias` is {"name", "document"}.
CREATE FUNCTION add_job_alias(target bigint, whose text, alias json)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO job_aliases VALUES (target, whose, alias->>'name', alias->'document')
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        PERFORM refuse(409, 'alias_taken', format('A job named %s exists.', alias->>'name'));
    END IF;
END $$;
