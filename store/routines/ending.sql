-- How attempts and jobs end. Callers hold the lock on each job's row of `live`.

CREATE FUNCTION clear_warnings(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM warnings WHERE job = ANY(keys)) THEN
        WITH cleared AS (DELETE FROM warnings WHERE job = ANY(keys) RETURNING job, code)
        INSERT INTO events (job, type, data)
        SELECT job, 'job.warning_cleared', json_build_object('code', code) FROM cleared;
    END IF;
END $$;

-- Makes the nodes of these jobs' open runs look at them again.
CREATE FUNCTION tell_nodes(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    told bigint[];
BEGIN
    WITH raised AS (
        UPDATE runs SET revision = revision + 1
        WHERE job = ANY(keys) AND finished_at IS NULL RETURNING node)
    SELECT array_agg(DISTINCT node) INTO told FROM raised;
    PERFORM announce(topics('n', told));
END $$;

-- The only way into a final state. A trial has no expiry of its own: it goes with its sweep.
CREATE FUNCTION record_ends(keys bigint[], final_state text, reason json,
                            code integer DEFAULT NULL, signal_name text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM clear_warnings(keys);
    IF is_trial(keys[1]) OR cardinality(keys) > 1 THEN
        UPDATE sweeps s
        SET gated = s.gated - t.gated,
            succeeded = succeeded + t.count * (final_state = 'succeeded')::integer,
            failed = failed + t.count * (final_state = 'failed')::integer,
            cancelled = cancelled + t.count * (final_state = 'cancelled')::integer
        FROM (SELECT head_of(job) AS sweep, count(*), count(*) FILTER (WHERE gated) AS gated
              FROM live WHERE job = ANY(keys) AND is_trial(job) GROUP BY 1) t
        WHERE s.job = t.sweep AND s.job = ANY(ARRAY(SELECT head_of(unnest(keys))));
    END IF;
    WITH gone AS (DELETE FROM live WHERE job = ANY(keys) RETURNING job, owner, attempt),
    kept AS (
        INSERT INTO ended (job, owner, state, attempt, expires_at, exit_code, signal, failure)
        SELECT job, owner, final_state, attempt,
               CASE WHEN is_trial(job) THEN 'infinity'
                    ELSE (SELECT expiry(spec, now()) FROM jobs WHERE key = job) END,
               code, signal_name, reason
        FROM gone)
    INSERT INTO events (job, type, data)
    SELECT job, 'job.finished',
           json_build_object('state', final_state, 'attempt', attempt, 'exit_code', code,
                             'signal', signal_name, 'kind', reason->>'kind',
                             'message', reason->>'message')
    FROM gone;
    PERFORM announce(topics('e', keys) || upper(left(final_state, 1)) || cardinality(keys));
END $$;

-- An end may end a sweep or a dependent job, and that another: a chain too long for recursion.
CREATE FUNCTION follow_ends(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    further bigint[];
BEGIN
    WHILE cardinality(keys) > 0 LOOP
        further := '{}';
        IF is_trial(keys[1]) OR cardinality(keys) > 1 THEN
            further := settle_sweeps(keys);
        END IF;
        IF EXISTS (SELECT FROM dependencies WHERE needs = ANY(keys)) THEN
            further := further || settle_dependents(keys, 0);
        END IF;
        keys := further;
    END LOOP;
END $$;

CREATE FUNCTION end_jobs(keys bigint[], final_state text, reason json,
                         code integer DEFAULT NULL, signal_name text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM record_ends(keys, final_state, reason, code, signal_name);
    PERFORM follow_ends(keys);
END $$;

-- A queued job ends now. A placed one is `stopping` until its node reports its processes gone, and
-- a sweep until its last trial ends.
CREATE FUNCTION cancel_live_jobs(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    queued bigint[];
    started bigint[];
BEGIN
    SELECT array_agg(job) FILTER (WHERE at_once), array_agg(job) FILTER (WHERE NOT at_once)
    INTO queued, started
    FROM (SELECT job, state = 'queued' AND NOT is_sweep AS at_once FROM live
          WHERE job = ANY(keys) AND state <> 'stopping' ORDER BY job FOR UPDATE) locked;

    IF started IS NOT NULL THEN
        UPDATE live SET state = 'stopping' WHERE job = ANY(started);
        INSERT INTO events (job, type, data)
        SELECT unnest(started), 'job.updated', '{"state": "stopping"}';
        PERFORM tell_nodes(started);
        PERFORM announce(topics('j', started));
    END IF;
    IF queued IS NOT NULL THEN
        PERFORM end_jobs(queued, 'cancelled', NULL);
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

-- A large family is cancelled a batch to a call, so that nobody waits long for its locks: gives the
-- key to go on after, or null at the end. The running jobs go last, since they keep the queued ones
-- from taking their place meanwhile.
CREATE FUNCTION cancel_job(target bigint, after bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    batch bigint[] := ARRAY(SELECT job FROM lineage WHERE ancestor = target AND job > after
                            ORDER BY job LIMIT 2000);
BEGIN
    PERFORM cancel_live_jobs(ARRAY[target]);
    IF cardinality(batch) = 2000 THEN
        PERFORM cancel_live_jobs(ARRAY(SELECT job FROM live WHERE job = ANY(batch) AND NOT placed));
        RETURN batch[2000];
    END IF;
    PERFORM cancel_descendants(target);
    RETURN NULL;
END $$;

-- Queues the job again if its retry settings allow it after this kind of failure.
CREATE FUNCTION retry_job(l live, reason json) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    spec json := spec_of(l.job);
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
    PERFORM announce(topics('j', ARRAY[l.job, head_of(l.job)]));
    RETURN true;
END $$;

-- Decides what follows from an attempt whose last run has just been closed. A cancel that committed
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
-- Without a message it is no loss: the run was stopped before it had reached its node.
CREATE FUNCTION lose_run(run bigint, message text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    l live;
    r runs;
    reason json := failure('node_lost', message,
                           'See the worker''s log on that node. A job runs again after such a '
                           'loss as often as its node_loss_retries allows.');
BEGIN
    SELECT * INTO l FROM live WHERE job = (SELECT job FROM runs WHERE key = run) FOR UPDATE;
    UPDATE runs
    SET finished_at = now(), health = NULL,
        failure = CASE WHEN l.state <> 'stopping' AND message IS NOT NULL THEN reason END
    WHERE key = run AND finished_at IS NULL RETURNING * INTO r;
    IF r.ranks > 1 THEN
        PERFORM end_rank(l, r, true);
    ELSIF r.ranks = 1 THEN
        PERFORM end_attempt(l, NULL, NULL, reason);
    END IF;
    PERFORM announce('n' || r.node);
END $$;
