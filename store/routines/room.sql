-- Room on the database's disk. A table holds some in reserve, and is dropped when the disk is full.
-- It is unlogged, so it costs no WAL and no standby has it. PostgreSQL also empties such a table
-- before it recovers from a crash, which gives it room to come back from a full WAL.

CREATE FUNCTION filler(bytes bigint) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT repeat('x', 8192) FROM generate_series(1, bytes / 8192);
END $$;

-- No function tells an ordinary role how much is free, so this spills that much to a temporary file.
CREATE FUNCTION has_room(bytes bigint) RETURNS boolean LANGUAGE plpgsql
SET work_mem = '64kB' SET temp_tablespaces = '' AS $$
BEGIN
    PERFORM count(*) FROM filler(bytes);
    RETURN true;
EXCEPTION
    WHEN disk_full THEN RETURN false;
    WHEN configuration_limit_exceeded THEN RETURN true; -- temp_file_limit
END $$;

CREATE FUNCTION reserve_table() RETURNS regclass LANGUAGE sql STABLE AS $$
    SELECT to_regclass(format('%I.jobsubmit_reserve', current_schema()))
$$;

-- With this fill factor, each row takes a page. CREATE TABLE AS, unlike INSERT, does not push other
-- pages out of PostgreSQL's cache.
CREATE FUNCTION take_reserve(bytes bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM room WHERE full_since IS NULL FOR UPDATE;
    IF FOUND THEN
        PERFORM drop_reserve();
        CREATE UNLOGGED TABLE IF NOT EXISTS jobsubmit_reserve
        WITH (fillfactor = 10, autovacuum_enabled = false)
        AS SELECT repeat('x', 400) FROM generate_series(1, (bytes + 8191) / 8192);
    END IF;
END $$;

-- Unlike TRUNCATE, this adds no row to the catalog. Somebody's pg_dump may hold the table.
CREATE FUNCTION drop_reserve() RETURNS void LANGUAGE plpgsql SET lock_timeout = '100ms' AS $$
BEGIN
    IF reserve_table() IS NOT NULL THEN
        DROP TABLE jobsubmit_reserve;
    END IF;
EXCEPTION WHEN lock_not_available OR undefined_table THEN
    NULL;
END $$;

-- A crash empties the reserve. If a full WAL caused it, logs would at once take that room too.
CREATE FUNCTION is_full_after_crash(needed bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF pg_relation_size(reserve_table()) = 0 THEN
        PERFORM FROM room FOR UPDATE;
        IF pg_relation_size(reserve_table()) = 0 THEN
            UPDATE room SET full_since = now() WHERE full_since IS NULL AND NOT has_room(needed);
            PERFORM drop_reserve();
        END IF;
    END IF;
    RETURN (SELECT full_since IS NOT NULL FROM room);
END $$;
