-- Firing schedules, and what comes of it. Every server tries each tick that is due. The transaction
-- that submits a tick's jobs also moves its schedule on, so one server gets through, or none.

-- `due` and `next` are 0 for a tick that a user asks for, who is `caller`.
CREATE TYPE tick AS (schedule bigint, revision bigint, due bigint, next bigint, caller text,
                     token bigint);

-- Ticks that have been missed since `due` go with it.
CREATE FUNCTION take_tick(t tick) RETURNS schedules LANGUAGE plpgsql AS $$
DECLARE
    s schedules := lock_schedule(t.schedule, t.revision);
BEGIN
    IF t.due = 0 THEN
        PERFORM check_may_fire(s);
    ELSIF ms(s.next_at) = t.due AND pause_reason(s) IS NULL THEN
        UPDATE schedules SET next_at = to_timestamp(t.next / 1000), served_to = now() WHERE key = s.key;
    ELSE
        PERFORM refuse('schedule_changed');
    END IF;
    RETURN s;
END $$;

-- A tick's trouble lasts until a tick that began after it has succeeded. A failure says more than
-- the skips that came of it.
CREATE FUNCTION troubled_tick(target bigint) RETURNS schedule_ticks LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT t FROM schedule_ticks t
            WHERE schedule = target
              AND trouble_at > (SELECT coalesce(max(fired_at), '-infinity') FROM schedule_ticks
                                WHERE schedule = target AND state = 'succeeded')
            ORDER BY state = 'skipped', trouble_at DESC LIMIT 1);
END $$;

-- A schedule keeps its newest ticks, those whose jobs have yet to end, and its trouble.
CREATE FUNCTION add_tick(t tick, its_state text, its_message text, keys bigint[])
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    added bigint;
    troubled bigint;
BEGIN
    INSERT INTO schedule_ticks (schedule, due_at, state, message, job_ids, trouble_at)
    VALUES (t.schedule, to_timestamp(nullif(t.due, 0) / 1000.0), its_state, its_message,
            ARRAY(SELECT id FROM jobs WHERE key = ANY(keys) ORDER BY key),
            CASE WHEN its_state <> 'submitted' THEN now() END)
    RETURNING key INTO added;
    troubled := (troubled_tick(t.schedule)).key;
    DELETE FROM schedule_ticks old
    WHERE key = ANY(ARRAY(SELECT key FROM schedule_ticks WHERE schedule = t.schedule
                          ORDER BY key DESC OFFSET 20))
      AND key IS DISTINCT FROM troubled
      AND NOT EXISTS (SELECT FROM scheduled_jobs WHERE schedule = t.schedule AND tick = old.key);
    RETURN added;
END $$;

-- These two are for submit_jobs(): before it has made anything, and once it has.
CREATE FUNCTION begin_tick(given json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    t tick := json_populate_record(NULL::tick, given);
    s schedules := take_tick(t);
    rival uuid;
BEGIN
    SELECT l.id INTO rival
    FROM scheduled_jobs j, LATERAL (SELECT * FROM live WHERE job = j.job OFFSET 0) l
    WHERE s.overlap = 'skip' AND j.schedule = s.key ORDER BY j.job LIMIT 1;
    IF FOUND THEN
        PERFORM refuse('schedule_overlaps', ARRAY[left(rival::text, 8)]);
    END IF;
    IF t.due = 0 THEN
        PERFORM act_as(t.caller, nullif(t.token, 0));
        PERFORM audit_schedule('run', s);
    END IF;
END $$;

CREATE FUNCTION finish_tick(given json, keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    t tick := json_populate_record(NULL::tick, given);
    added bigint := add_tick(t, 'submitted', NULL, keys);
BEGIN
    INSERT INTO scheduled_jobs SELECT unnest(keys), t.schedule, added;
END $$;

-- Moves the schedule on without jobs. With no state, the tick leaves no trace.
CREATE FUNCTION pass_tick(given json, its_state text, its_message text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    t tick := json_populate_record(NULL::tick, given);
BEGIN
    PERFORM take_tick(t);
    IF its_state IS NOT NULL THEN
        PERFORM add_tick(t, its_state, its_message, '{}');
    END IF;
END $$;

-- Whoever changes a tick that has jobs holds this, so that the last two to end see each other.
CREATE FUNCTION lock_ticks() RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(31, 0)
$$;

-- A job that its own pipeline had no use for, such as one that follows a failure, is no failure.
-- If it follows only `siblings`, that holds even once they have been deleted.
CREATE FUNCTION is_passed_over(e ended, siblings uuid[]) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT e.failure->>'kind' = 'dependency' AND (
        SELECT bool_and(id = ANY(siblings)) OR bool_or(id = ANY(siblings) AND (
            SELECT NOT meets(outcome_of(state, failure), d->>'on') FROM ended
            WHERE job = (SELECT key FROM jobs WHERE jobs.id = earlier.id)))
        FROM json_array_elements(dependencies_of(spec_of(e.job))) d,
             CAST(d->>'job' AS uuid) earlier (id))
$$;

-- Notes in their ticks how those of these jobs ended that have. A tick keeps its first failure. The
-- servers do this every second, and purge_jobs() before a job goes, so a job's end pays nothing.
CREATE FUNCTION settle_ticks(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    e ended;
    counted scheduled_jobs;
BEGIN
    keys := ARRAY(SELECT job FROM scheduled_jobs s
                  WHERE job = ANY(keys) AND (SELECT true FROM ended WHERE job = s.job));
    IF cardinality(keys) = 0 THEN
        RETURN;
    END IF;
    PERFORM lock_ticks();
    FOR e IN SELECT * FROM ended WHERE job = ANY(keys) ORDER BY finished_at, job LOOP
        DELETE FROM scheduled_jobs WHERE job = e.job RETURNING * INTO counted;
        CONTINUE WHEN NOT FOUND;
        UPDATE schedule_ticks
        SET state = e.state, trouble_at = CASE WHEN e.state = 'failed' THEN e.finished_at END,
            message = (SELECT concat('Job ', left(id::text, 8), ' (' || name || ')',
                                     coalesce(': ' || (e.failure->>'message'), ' was cancelled.'))
                       FROM jobs WHERE key = e.job)
        WHERE key = counted.tick AND e.state <> 'succeeded' AND state NOT IN ('failed', e.state)
          AND is_passed_over(e, job_ids) IS NOT TRUE;
        UPDATE schedule_ticks SET state = 'succeeded'
        WHERE key = counted.tick AND state = 'submitted' AND NOT EXISTS (
            SELECT FROM scheduled_jobs WHERE schedule = counted.schedule AND tick = counted.tick);
    END LOOP;
END $$;
