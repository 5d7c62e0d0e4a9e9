-- The lease, and the writes that only its holder may make.

-- Renews the lease of term `held`, or takes a free one; returns the caller's term, or 0. A lease is
-- free at once when its holder's connection is gone, since the term keeps the holder out.
CREATE FUNCTION keep_lease(held bigint, length bigint) RETURNS bigint LANGUAGE sql AS $$
    WITH kept AS (
        UPDATE leader
        SET term = CASE WHEN term = held AND expires_at > now() THEN term ELSE term + 1 END,
            backend = pg_backend_pid(), expires_at = now() + millis(length)
        WHERE term = held OR expires_at <= now()
           OR expires_at > now() + millis(2 * length) -- The clock has stepped back.
           OR NOT EXISTS (SELECT FROM pg_stat_get_activity(backend))
        RETURNING term)
    SELECT coalesce(max(term), 0) FROM kept
$$;

-- The share lock keeps the term from changing until the caller commits.
CREATE FUNCTION check_term(held bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM leader WHERE term = held FOR KEY SHARE;
    IF NOT FOUND THEN
        PERFORM refuse('not_leader');
    END IF;
END $$;

-- `starts` is [{"job", "shape", "rank", "ranks", "node", "revision", "gpus"}], one for each run. A
-- job is left out if it, its sweep or any of its nodes has changed since it was planned. Returns
-- the jobs that start, which the caller announces.
CREATE FUNCTION assign_jobs(held bigint, starts json)
RETURNS TABLE (job bigint, attempt integer, name text, assigned_at bigint) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    keys bigint[];
    attempts integer[];
    assigned job_event[];
    told bigint[];
    waits bigint[];
    sweeps bigint[];
    unrestored bigint[];
BEGIN
    PERFORM check_term(assign_jobs.held);
    WITH valid AS MATERIALIZED (
        SELECT s.job, l.attempt + 1 AS attempt, l.since, s.rank, s.ranks, s.gpus, n.key AS node,
               n.name, n.session, n.checkpoint_root, n.lacks_curves, l.homes,
               count(*) OVER (PARTITION BY s.job) = s.ranks AS whole
        FROM json_to_recordset(starts) AS s (job bigint, shape bigint, rank integer, ranks integer,
                                             node bigint, revision bigint, gpus bigint),
             LATERAL (SELECT * FROM nodes WHERE key = s.node OFFSET 0) n,
             LATERAL (SELECT * FROM live WHERE job = s.job OFFSET 0 FOR UPDATE SKIP LOCKED) l
        WHERE l.ready AND l.shape = s.shape
          AND (NOT is_trial(s.job) OR (SELECT blocked_by IS NULL AND state <> 'stopping' FROM live
                                       WHERE job = sweep_of(s.job) FOR NO KEY UPDATE SKIP LOCKED))
          AND n.revision = s.revision AND NOT n.draining AND NOT n.departed
          AND n.drained_slots & s.gpus = 0),
    made AS (
        INSERT INTO runs (job, attempt, rank, ranks, node, node_name, session, gpus, checkpoint_root,
                          lacks_curves)
        SELECT job, attempt, rank, ranks, node, name, session, gpus, checkpoint_root, lacks_curves
        FROM valid WHERE whole)
    SELECT array_agg(job) FILTER (WHERE rank = 0), array_agg(attempt) FILTER (WHERE rank = 0),
           array_agg((job, 'assign', NULL, NULL, NULL)::job_event) FILTER (WHERE rank = 0),
           array_agg(DISTINCT node),
           array_agg(ms(now()) - ms(since)) FILTER (WHERE rank = 0),
           array_agg(sweep_of(job)) FILTER (WHERE is_trial(job)),
           array_agg(job) FILTER (WHERE homes IS NOT NULL AND checkpoint_root IS NULL)
    INTO keys, attempts, assigned, told, waits, sweeps, unrestored FROM valid WHERE whole;
    IF sweeps IS NOT NULL THEN
        PERFORM apply_events(events_for(ARRAY(SELECT DISTINCT unnest(sweeps)), 'assign'));
    END IF;
    PERFORM apply_events(assigned);
    IF unrestored IS NOT NULL THEN
        PERFORM warn_of_older_workers(unrestored);
    END IF;
    RETURN QUERY SELECT key, attempts[array_position(keys, key)], name, ms(now())
    FROM jobs WHERE key = ANY(keys);
    PERFORM announce(topics('n', told) || topics('W', waits));
END $$;

-- `given` is [{"job", "kind", "message", "hint"}]. One that has ceased to be ready, or overdue, is
-- left out; so is one that is locked, until the next pass finds it again.
CREATE FUNCTION fail_queued_jobs(held bigint, given json) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM check_term(held);
    PERFORM follow_up(apply_events(ARRAY(
        SELECT (f.job, 'give_up', failure(kind, message, hint), NULL, NULL)::job_event
        FROM json_to_recordset(given) AS f (job bigint, kind text, message text, hint text),
             LATERAL (SELECT * FROM live WHERE job = f.job OFFSET 0 FOR UPDATE SKIP LOCKED) l
        WHERE l.ready AND (kind <> 'queue_timeout' OR l.deadline <= now()))));
END $$;

-- And the waits for a `start_at`, which a sweep's trials share.
CREATE FUNCTION end_backoffs() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM follow_up(refresh_readiness(ARRAY(
        SELECT job FROM live WHERE not_before <= now()
        ORDER BY not_before LIMIT 5000 FOR UPDATE SKIP LOCKED)));
END $$;

-- Loses the runs of a node that is still silent, or that has been deleted.
CREATE FUNCTION lose_node(held bigint, silent bigint, timeout bigint, in_words text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM check_term(held);
    IF NOT EXISTS (SELECT FROM nodes WHERE key = silent AND is_recent(seen_at, timeout)) THEN
        PERFORM lose_runs(ARRAY(SELECT key FROM runs WHERE node = silent AND open),
                          coalesce((SELECT 'silent' FROM nodes WHERE key = silent), 'deleted'),
                          in_words);
    END IF;
END $$;

-- `changes` is [{"job", "placed", "attempt", "code", "message", "hint"}]; no message clears one.
-- A change is left out if its job has moved on since it was judged.
CREATE FUNCTION change_warnings(held bigint, changes json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c record;
BEGIN
    PERFORM check_term(held);
    FOR c IN SELECT * FROM json_to_recordset(changes)
             AS (job bigint, placed boolean, attempt integer, code text, message text, hint text)
    LOOP
        PERFORM FROM live l
        WHERE job = c.job AND (state <> 'queued') = c.placed AND attempt = c.attempt
          AND (c.message IS NULL OR (blocked_by IN ('held', 'backoff')) IS NOT TRUE)
        FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;

        IF c.message IS NULL THEN
            DELETE FROM warnings WHERE job = c.job AND code = c.code;
            CONTINUE WHEN NOT FOUND;
            INSERT INTO events (job, type, data)
            VALUES (c.job, 'job.warning_cleared', json_build_object('code', c.code));
        ELSE
            UPDATE warnings SET message = c.message, hint = c.hint
            WHERE job = c.job AND code = c.code;
            CONTINUE WHEN FOUND;
            INSERT INTO warnings VALUES (c.job, c.code, c.message, c.hint);
            -- The last rank to stand still may have had no warning of its own, and so taken no stacks.
            PERFORM ask_for_stacks(c.job, now() - interval '1 second')
            FROM reported_hang(c.job, c.attempt) h
            WHERE c.code = 'no_progress' AND h.code = c.code AND (spec_of(c.job)->>'nodes')::integer > 1;
            INSERT INTO events (job, type, data)
            VALUES (c.job, 'job.warning',
                    json_build_object('code', c.code, 'message', c.message, 'hint', c.hint));
        END IF;
        PERFORM announce('j' || c.job);
    END LOOP;
END $$;
