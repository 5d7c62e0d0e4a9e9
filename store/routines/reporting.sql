-- What workers report of their runs.

CREATE TYPE report AS (
    run bigint, session text, clock bigint, running boolean, usage json, health json,
    log_start bigint[], log_end bigint[], log_size integer, after_gap boolean, max_log bigint,
    ends boolean, exit_code integer, signal text, failure json, ended_ago bigint,
    progress text, result text, step integer, step_value json
);

-- Keeps the log's head and a rolling tail, each half of `max_log`, with one gap between them.
CREATE FUNCTION trim_log(r runs, p report) RETURNS runs LANGUAGE plpgsql AS $$
DECLARE
    head_end bigint := coalesce(log_offset(r.gap_start), p.max_log / 2);
    tail_start bigint := log_offset(p.log_end) - p.max_log / 2;
    first_start bigint[];
    last_end bigint[];
BEGIN
    -- What the node itself dropped is a gap too, so the old tail goes to join the two.
    IF p.log_start <> r.log_end THEN
        tail_start := log_offset(p.log_start);
    END IF;
    -- Points of one log compare as arrays do, since no offset ever falls.
    WITH dropped AS (
        DELETE FROM log_chunks
        WHERE run = r.key AND end_position > greatest(head_end, log_offset(r.gap_end))
          AND end_position <= tail_start AND log_offset(starts) >= head_end
        RETURNING starts, ends)
    SELECT min(starts), max(ends) INTO first_start, last_end FROM dropped;

    IF p.log_start <> r.log_end THEN
        first_start := coalesce(first_start, r.log_end);
        last_end := p.log_start;
    END IF;
    r.gap_start := coalesce(r.gap_start, first_start);
    r.gap_end := coalesce(last_end, r.gap_end);
    RETURN r;
END $$;

CREATE FUNCTION append_log(r runs, p report, chunk bytea) RETURNS runs LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO log_chunks VALUES (r.key, log_offset(p.log_end), p.log_start, p.log_end, chunk);
    IF p.log_start <> r.log_end OR log_offset(p.log_end) > nullif(p.max_log, 0) THEN
        r := trim_log(r, p);
    END IF;
    r.log_end := p.log_end;
    RETURN r;
END $$;

CREATE FUNCTION chunk_follows(r runs, p report) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p.log_start = r.log_end
        OR (p.after_gap AND p.log_start[1] >= r.log_end[1] AND p.log_start[2] >= r.log_end[2]
            AND p.log_start[3] >= r.log_end[3])
$$;

-- The usual end of a short job, for many at once and at a quarter of the cost: it ran on one node
-- and succeeded, and its last output follows what is stored. Gives the runs that it has ended.
CREATE FUNCTION report_successes(reports report[], chunks bytea, OUT taken bigint[],
                                 OUT log_positions bigint[]) LANGUAGE plpgsql AS $$
DECLARE
    named bigint[] := ARRAY(SELECT run FROM unnest(reports) WHERE ends AND exit_code = 0);
    keys bigint[];
    lengths bigint[];
BEGIN
    IF cardinality(named) = 0 THEN
        RETURN;
    END IF;
    WITH usual AS MATERIALIZED (
        SELECT p.*
        FROM (SELECT *, sum(log_size) OVER (ROWS UNBOUNDED PRECEDING) - log_size AS chunk_at
              FROM unnest(reports)) p,
             LATERAL (SELECT * FROM runs WHERE key = p.run OFFSET 0) r,
             LATERAL (SELECT * FROM live WHERE job = r.job OFFSET 0 FOR UPDATE) l
        WHERE p.ends AND p.exit_code = 0 AND p.failure IS NULL AND p.health IS NULL
          AND (log_offset(p.log_end) > nullif(p.max_log, 0)) IS NOT TRUE
          AND r.session = p.session AND r.ranks = 1 AND l.state <> 'stopping'),
    closed AS (
        UPDATE runs r
        SET started_at = coalesce(r.started_at, now()), finished_at = now(), exit_code = 0,
            log_end = coalesce(p.log_end, r.log_end), usage = coalesce(p.usage, r.usage),
            progress = coalesce(p.progress, r.progress), result = p.result
        FROM usual p
        WHERE r.key = ANY(named) AND r.key = p.run AND r.finished_at IS NULL
          AND (p.running OR r.started_at IS NOT NULL) AND (p.log_size = 0 OR p.log_start = r.log_end)
        RETURNING r.key, r.job, r.attempt, r.started_at, r.log_end, p.log_start, p.log_size,
                  p.chunk_at),
    logged AS (
        INSERT INTO log_chunks
        SELECT key, log_offset(log_end), log_start, log_end,
               substr(chunks, chunk_at::integer + 1, log_size)
        FROM closed WHERE log_size > 0),
    told AS (
        INSERT INTO events (job, type, data)
        SELECT job, 'job.running', json_build_object('attempt', attempt)
        FROM closed WHERE started_at = now())
    SELECT array_agg(key), array_agg(log_offset(log_end)), array_agg(job),
           array_agg(ms(now()) - ms(started_at))
    INTO taken, log_positions, keys, lengths FROM closed;

    IF keys IS NOT NULL THEN
        DELETE FROM waits WHERE job = ANY(keys);
        PERFORM end_jobs(keys, 'succeeded', NULL, 0);
        PERFORM announce(topics('R', lengths));
    END IF;
END $$;

-- Takes a JSON array of reports and their log chunks end to end; gives a row for each, in order.
-- A report of a run that is over, or that is another node's, changes nothing.
CREATE FUNCTION report_runs(batch json, chunks bytea)
RETURNS TABLE (log_position bigint, ended boolean) LANGUAGE plpgsql AS $$
DECLARE
    reports report[] := ARRAY(SELECT json_populate_recordset(NULL::report, batch));
    succeeded record := report_successes(reports, chunks);
    p report;
    r runs;
    l live;
    consumed integer := 0;
    changed text := '';
BEGIN
    FOREACH p IN ARRAY reports LOOP
        consumed := consumed + p.log_size;
        IF p.run = ANY(succeeded.taken) THEN
            log_position := succeeded.log_positions[array_position(succeeded.taken, p.run)];
            ended := true;
            RETURN NEXT;
            CONTINUE;
        END IF;
        SELECT * INTO l FROM live WHERE job = (SELECT job FROM runs WHERE key = p.run) FOR UPDATE;
        SELECT * INTO r FROM runs WHERE key = p.run AND session = p.session;
        ended := r.open IS NOT TRUE;

        IF NOT ended THEN
            IF p.log_size > 0 AND chunk_follows(r, p) THEN
                r := append_log(r, p, substr(chunks, consumed - p.log_size + 1, p.log_size));
                changed := changed || ' l' || r.job;
            ELSIF p.log_size > 0 THEN
                p.ends := false;
            END IF;

            IF p.running AND r.started_at IS NULL THEN
                r.started_at := now();
                r.started_clock := p.clock;
                IF l.state = 'preparing' AND (NOT p.ends OR r.ranks > 1) THEN
                    UPDATE live SET state = 'running' WHERE job = r.job;
                    changed := changed || ' ' || topics('j', ARRAY[r.job, head_of(r.job)]);
                END IF;
                IF l.state = 'preparing' OR r.ranks = 1 THEN
                    INSERT INTO events (job, type, data)
                    VALUES (r.job, 'job.running', json_build_object('attempt', r.attempt));
                END IF;
            END IF;
            IF p.progress <> coalesce(r.progress, '') THEN
                changed := changed || ' j' || r.job;
            END IF;
            -- A rank that was stopped for another's sake has not failed, unless it did so before.
            IF r.stopped_at <= now() - millis(p.ended_ago) THEN
                p.failure := NULL;
            END IF;

            UPDATE runs
            SET started_at = r.started_at, started_clock = r.started_clock,
                log_end = r.log_end, gap_start = r.gap_start, gap_end = r.gap_end,
                usage = coalesce(p.usage, usage),
                health = CASE WHEN p.health IS NULL THEN health
                              WHEN p.health::text <> '{}' THEN p.health END,
                finished_at = CASE WHEN p.ends THEN now() END,
                exit_code = CASE WHEN p.ends THEN p.exit_code END,
                signal = CASE WHEN p.ends THEN p.signal END,
                failure = CASE WHEN p.ends AND l.state <> 'stopping' THEN p.failure END,
                failed_at = CASE WHEN p.ends AND p.failure IS NOT NULL
                                 THEN now() - millis(p.ended_ago) END,
                progress = coalesce(p.progress, progress),
                result = CASE WHEN p.ends THEN p.result END
            WHERE key = r.key;
            IF p.step > r.step THEN
                PERFORM reach_barrier(r, p.step, p.step_value);
            END IF;
            IF p.ends AND r.ranks > 1 THEN
                PERFORM end_rank(l, r, p.failure IS NOT NULL);
            ELSIF p.ends THEN
                PERFORM end_attempt(l, p.exit_code, p.signal, p.failure);
            END IF;
            ended := p.ends;
            IF p.ends AND r.rank = 0 THEN
                changed := changed || coalesce(' R' || ms(now()) - ms(r.started_at), '');
            END IF;
        END IF;

        log_position := coalesce(log_offset(r.log_end), 0);
        RETURN NEXT;
    END LOOP;
    PERFORM announce(changed);
END $$;

-- Gives the job's lock for the request, which the first proposal to arrive becomes.
CREATE FUNCTION agree_on_lock(asking bigint, wanted text, proposal json, ttl bigint)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    j jobs;
    agreed bigint;
BEGIN
    asking := head_of(asking);
    agreed := (SELECT lock FROM job_locks WHERE job = asking AND request = wanted);
    SELECT * INTO j FROM jobs WHERE key = asking;
    IF agreed IS NULL AND proposal IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(3, hashtext(j.owner || wanted));
    END IF;
    IF agreed IS NULL AND (j.spec->'runtime_env'->>'refresh')::boolean IS NOT TRUE THEN
        SELECT key INTO agreed FROM locks
        WHERE owner = j.owner AND request = wanted AND (ttl = 0 OR created_at > now() - millis(ttl))
        ORDER BY key DESC LIMIT 1 FOR KEY SHARE;
    END IF;
    IF agreed IS NULL AND proposal IS NOT NULL THEN
        INSERT INTO locks (owner, request, body) VALUES (j.owner, wanted, proposal)
        RETURNING key INTO agreed;
    END IF;
    IF agreed IS NOT NULL THEN
        INSERT INTO job_locks VALUES (asking, wanted, agreed)
        ON CONFLICT (job, request) DO UPDATE SET used_at = now() RETURNING lock INTO agreed;
    END IF;
    RETURN (SELECT body::text FROM locks WHERE key = agreed);
END $$;
