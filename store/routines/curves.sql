-- Curves. A report appends to a curve's `recent` points, and server/thinning.c thins those and
-- moves them to `kept`. store/curves.c reads the same layout as packed_point writes.

CREATE FUNCTION packed_point(number bigint, at bigint, attempt integer, step float8, value float8)
RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT int8send(number) || int8send(at) || int4send(attempt) || float8send(step)
           || float8send(value)
$$;

CREATE FUNCTION note_on_curves(r runs, its_kind text, its_note text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO curve_notes VALUES (r.job, its_kind, r.attempt, r.rank, its_note)
    ON CONFLICT DO NOTHING;
END $$;

-- A node bounds the series of one run. This bounds a job's, over all its attempts and ranks, in
-- such a way that neither other ranks nor system series crowd out what it reports.
CREATE FUNCTION has_room_for_curve(r runs, its_name text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    is_system boolean := its_name LIKE 'system/%';
    most integer := CASE WHEN r.rank = 0 THEN 200 ELSE 500 END;
    its_kind text := concat('too_many_', CASE WHEN is_system THEN 'system_' END,
                            CASE WHEN r.rank = 0 THEN 'of_job' ELSE 'of_ranks' END);
BEGIN
    -- Each rank of a large gang asks again with each report.
    IF EXISTS (SELECT FROM curve_notes WHERE job = r.job AND kind = its_kind) THEN
        RETURN false;
    END IF;
    IF (SELECT count(*) FROM curves
        WHERE job = r.job AND (rank = 0) = (r.rank = 0) AND (name LIKE 'system/%') = is_system) < most
    THEN
        RETURN true;
    END IF;
    PERFORM note_on_curves(r, its_kind, format(
        'The series "%s" is skipped, as later ones will be: %s %s already.', its_name,
        CASE WHEN r.rank = 0 THEN 'the job has' ELSE 'the ranks after the first have' END, most));
    RETURN false;
END $$;

-- `pieces` is as in common/protocol/curve_spool.h. The caller has locked the job.
CREATE FUNCTION add_curve_pieces(its_run bigint, pieces json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    r runs;
    p record;
    c record;
BEGIN
    SELECT * INTO r FROM runs WHERE key = its_run;
    FOR p IN SELECT * FROM json_to_recordset(pieces)
             AS (name text, numbers bigint[], times bigint[], steps float8[], "values" float8[],
                 note text)
    LOOP
        IF p.note IS NOT NULL THEN
            PERFORM note_on_curves(r, p.name, p.note);
            CONTINUE;
        END IF;
        SELECT CASE WHEN attempt = r.attempt THEN base ELSE next_number END AS base, next_number
        INTO c FROM curves WHERE job = r.job AND rank = r.rank AND name = p.name;
        IF NOT FOUND THEN
            CONTINUE WHEN NOT has_room_for_curve(r, p.name);
            INSERT INTO curves (job, rank, name, attempt) VALUES (r.job, r.rank, p.name, r.attempt)
            RETURNING base, next_number INTO c;
        END IF;
        CONTINUE WHEN c.base + p.numbers[cardinality(p.numbers)] < c.next_number;
        UPDATE curves
        SET attempt = r.attempt, base = c.base,
            next_number = c.base + p.numbers[cardinality(p.numbers)] + 1,
            recent = recent || (
                SELECT string_agg(packed_point(c.base + number, at, r.attempt, step, value), ''
                                  ORDER BY number)
                FROM unnest(p.numbers, p.times, p.steps, p."values") AS point (number, at, step, value)
                WHERE c.base + number >= c.next_number)
        WHERE job = r.job AND rank = r.rank AND name = p.name;
    END LOOP;
END $$;

-- `wanted` is a list with commas, in which a name that ends in * stands for all that begin so.
CREATE FUNCTION is_wanted_curve(name text, wanted text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN wanted IS NULL OR strpos(',' || wanted || ',', ',' || name || ',') > 0
        OR EXISTS (SELECT FROM unnest(string_to_array(wanted, ',')) one
                   WHERE right(one, 1) = '*' AND starts_with(name, left(one, -1)));
END $$;

-- The jobs are gone. Their curves may be large, and are left to purge_curves.
CREATE FUNCTION forget_curves(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM curve_notes WHERE job = ANY(keys);
    INSERT INTO forgotten_curves SELECT DISTINCT job FROM curves WHERE job = ANY(keys);
END $$;

CREATE FUNCTION purge_curves() RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    forgotten bigint;
    work integer := 0;
BEGIN
    FOR forgotten IN SELECT job FROM forgotten_curves ORDER BY job LIMIT 500 LOOP
        WITH gone AS (DELETE FROM curves WHERE job = forgotten RETURNING job)
        SELECT work + count(*) INTO work FROM gone;
        DELETE FROM forgotten_curves WHERE job = forgotten;
        EXIT WHEN work >= 1000;
    END LOOP;
    RETURN work;
END $$;
