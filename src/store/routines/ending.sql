-- How attempts and jobs end. Callers hold the lock on each job's row of `live`.

CREATE FUNCTION clear_warnings(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM warnings WHERE job = ANY(keys)) THEN
        WITH cleared AS (DELETE FROM warnings WHERE job = ANY(keys) RETURNING job, code)
        INSERT INTO events (job, type, data)
        SELECT job, 'job.warning_cleared', json_build_object('code', code) FROM cleared;
    END IF;
END $$;

-- The only way into a final state.
CREATE FUNCTION end_jobs(keys bigint[], final_state text, reason json,
                         code integer DEFAULT NULL, signal_name text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM clear_warnings(keys);
    WITH gone AS (DELETE FROM live WHERE job = ANY(keys) RETURNING job, owner, attempt),
    kept AS (
        INSERT INTO ended (job, owner, state, attempt, expires_at, exit_code, signal, failure)
        SELECT job, owner, final_state, attempt,
               (SELECT expiry(spec, now()) FROM jobs WHERE key = job), code, signal_name, reason
        FROM gone)
    INSERT INTO events (job, type, data)
    SELECT job, 'job.finished',
           json_build_object('state', final_state, 'attempt', attempt, 'exit_code', code,
                             'signal', signal_name, 'kind', reason->>'kind',
                             'message', reason->>'message')
    FROM gone;
    PERFORM announce(topics('j', keys) || upper(left(final_state, 1)) || cardinality(keys));
END $$;

-- A queued job ends now. A placed one is `stopping` until its node reports its processes gone.
CREATE FUNCTION cancel_live_jobs(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    queued bigint[];
    started bigint[];
    told bigint[];
BEGIN
    SELECT array_agg(job) FILTER (WHERE state = 'queued'),
           array_agg(job) FILTER (WHERE state IN ('preparing', 'running'))
    INTO queued, started
    FROM (SELECT job, state FROM live WHERE job = ANY(keys) ORDER BY job FOR UPDATE) locked;

    IF queued IS NOT NULL THEN
        PERFORM end_jobs(queued, 'cancelled', NULL);
    END IF;
    IF started IS NOT NULL THEN
        UPDATE live SET state = 'stopping' WHERE job = ANY(started);
        INSERT INTO events (job, type, data)
        SELECT unnest(started), 'job.updated', '{"state": "stopping"}';
        WITH raised AS (
            UPDATE runs SET revision = revision + 1
            WHERE job = ANY(started) AND finished_at IS NULL RETURNING node)
        SELECT array_agg(DISTINCT node) INTO told FROM raised;
        PERFORM announce(topics('j', started) || topics('n', told));
    END IF;
END $$;

CREATE FUNCTION cancel_descendants(root bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    remaining bigint[];
BEGIN
    -- A descendant may submit a child until it is itself cancelled, so look again.
    LOOP
        remaining := ARRAY(
            SELECT d.job FROM lineage d
            WHERE d.ancestor = root AND (SELECT state FROM live WHERE job = d.job) <> 'stopping');
        EXIT WHEN cardinality(remaining) = 0;
        PERFORM cancel_live_jobs(remaining);
    END LOOP;
END $$;

CREATE FUNCTION cancel_job(target bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM cancel_live_jobs(ARRAY[target]);
    PERFORM cancel_descendants(target);
END $$;

-- Queues the job again if its retry settings allow it after this kind of failure.
CREATE FUNCTION retry_job(l live, reason json) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    spec json := (SELECT spec FROM jobs WHERE key = l.job);
    kind text := reason->>'kind';
    delay integer := 0;
BEGIN
    IF kind IN ('node_lost', 'network') AND l.losses < (spec->>'node_loss_retries')::integer THEN
        l.losses := l.losses + 1;
    ELSIF kind IN ('exit', 'signal', 'out_of_memory', 'time_limit')
          AND l.failures < (spec->>'retries')::integer THEN
        delay := least(1 << least(l.failures, 9), 300);
        l.failures := l.failures + 1;
    ELSE
        RETURN false;
    END IF;

    PERFORM clear_warnings(ARRAY[l.job]);
    UPDATE live
    SET state = 'queued', since = now(), failures = l.failures, losses = l.losses,
        not_before = CASE WHEN delay > 0 THEN now() + millis(delay * 1000) END,
        deadline = now() + millis(delay * 1000) + seconds(spec->>'queue_timeout')
    WHERE job = l.job;
    INSERT INTO events (job, type, data)
    VALUES (l.job, 'job.retrying', json_build_object(
        'attempt', l.attempt, 'kind', kind, 'message', reason->>'message', 'delay', delay));
    PERFORM announce('j' || l.job);
    RETURN true;
END $$;

-- Decides what follows from an attempt whose run has just been closed. A cancel that committed
-- first wins, however the run ended.
CREATE FUNCTION end_attempt(l live, code integer, signal_name text, reason json)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM waits WHERE job = l.job;
    IF l.state = 'stopping' THEN
        PERFORM end_jobs(ARRAY[l.job], 'cancelled', NULL, code, signal_name);
    ELSIF reason IS NULL THEN
        PERFORM end_jobs(ARRAY[l.job], 'succeeded', NULL, code, signal_name);
    ELSE
        IF NOT retry_job(l, reason) THEN
            PERFORM end_jobs(ARRAY[l.job], 'failed', reason, code, signal_name);
        END IF;
        PERFORM cancel_descendants(l.job);
    END IF;
END $$;

-- Ends a run without its node's word; the node kills it on its return. Takes the lock itself.
CREATE FUNCTION lose_run(run bigint, message text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    l live;
    lost_on bigint;
    reason json := failure('node_lost', message,
                           'See the worker''s log on that node. A job runs again after such a '
                           'loss as often as its node_loss_retries allows.');
BEGIN
    SELECT * INTO l FROM live WHERE job = (SELECT job FROM runs WHERE key = run) FOR UPDATE;
    UPDATE runs
    SET finished_at = now(), health = NULL,
        failure = CASE WHEN l.state <> 'stopping' THEN reason END
    WHERE key = run AND finished_at IS NULL RETURNING node INTO lost_on;
    IF FOUND THEN
        PERFORM end_attempt(l, NULL, NULL, reason);
        PERFORM announce('n' || lost_on);
    END IF;
END $$;
