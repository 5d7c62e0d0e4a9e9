-- Sweeps. A sweep lets its trials through a gate, to keep to `parallel` and while it is itself held
-- or waits for `after`. Behind the gate a trial is a job like any other.

-- The trials have the `params` of a JSON array, or are those of the sweep `source` again.
CREATE FUNCTION add_trials(sweep bigint, shared_spec json, params json, source bigint,
                           only_failed boolean, resume boolean)
RETURNS void LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    j jobs := (SELECT j FROM jobs j WHERE key = sweep);
    l live := (SELECT l FROM live l WHERE job = sweep);
    line bigint[] := (sweep || j.ancestors)[1:64];
    parallel integer := j.spec->'sweep'->>'parallel';
    behind_gate boolean := parallel IS NOT NULL OR json_array_length(j.spec->'after') > 0;
    made integer;
BEGIN
    WITH given AS MATERIALIZED (
        SELECT sweep + 1 + index AS key, gen_random_uuid() AS id, *
        FROM (SELECT place::integer - 1 AS index, value AS params, NULL::uuid AS checkpoint
              FROM json_array_elements(add_trials.params) WITH ORDINALITY p (value, place)
              UNION ALL
              SELECT index, params, CASE WHEN resume THEN coalesce(checkpoint, id) END FROM jobs
              WHERE key > source AND key < after_trials(source)
                AND NOT (only_failed AND (SELECT state FROM ended WHERE job = key) = 'succeeded')
             ) trial),
    stored AS (
        INSERT INTO jobs (key, id, owner, account, queue, share_key, parent_id, ancestors,
                          secret_names, checkpoint, index, params)
        OVERRIDING SYSTEM VALUE
        SELECT key, id, j.owner, j.account, j.queue, j.share_key, j.id, line, j.secret_names,
               checkpoint, index, params
        FROM given),
    queued AS (
        INSERT INTO live (job, id, owner, shape, cache_key, deadline, gated)
        SELECT key, id, l.owner, l.shape, l.cache_key,
               CASE WHEN NOT behind_gate THEN l.deadline END, behind_gate
        FROM given),
    -- The sweep's own event has taken the lock that next_event_id() takes.
    told AS (
        INSERT INTO events (id, job, type, data)
        SELECT nextval('event_ids'), key, 'job.queued', '{}' FROM given),
    related AS (INSERT INTO lineage SELECT unnest(line), key FROM given)
    SELECT count(*) INTO made FROM given;
    IF made = 0 THEN
        PERFORM refuse(409, 'no_trials', 'This sweep has no trials to run again.');
    END IF;

    UPDATE live SET is_sweep = true, deadline = NULL WHERE job = sweep;
    INSERT INTO sweeps (job, trial_spec, parallel, total, gated)
    VALUES (sweep, shared_spec, parallel, made, CASE WHEN behind_gate THEN made ELSE 0 END);
    IF NOT behind_gate THEN
        PERFORM announce(topics('j', live_trials(sweep)));
    ELSIF json_array_length(j.spec->'after') = 0 THEN
        PERFORM admit_trials(sweep);
    END IF;
END $$;

CREATE FUNCTION live_trials(sweep bigint) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT job FROM live WHERE job > sweep AND job < after_trials(sweep))
$$;

CREATE FUNCTION trials_left(s sweeps) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT s.total - s.succeeded - s.failed - s.cancelled
$$;

-- Lets through as many as may go, up to a batch. The leader calls it again by the clock, for the
-- rest and for those that were locked.
CREATE FUNCTION admit_trials(sweep bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s sweeps;
    keys bigint[];
BEGIN
    SELECT * INTO s FROM sweeps WHERE job = sweep FOR UPDATE;
    IF s.gated > 0 AND (SELECT NOT held AND unmet = 0 AND state <> 'stopping' FROM live
                        WHERE job = sweep) THEN
        keys := ARRAY(
            SELECT job FROM live WHERE gated AND job > sweep AND job < after_trials(sweep)
            ORDER BY job LIMIT least(greatest(coalesce(s.parallel, s.total)
                                              - (trials_left(s) - s.gated), 0), 5000)
            FOR UPDATE SKIP LOCKED);
    END IF;
    IF cardinality(keys) > 0 THEN
        UPDATE live
        SET gated = false, since = now(),
            deadline = CASE WHEN NOT held THEN now() + seconds(s.trial_spec->>'queue_timeout') END
        WHERE job = ANY(keys);
        UPDATE sweeps SET gated = gated - cardinality(keys) WHERE job = sweep;
        PERFORM announce(topics('j', keys));
    END IF;
END $$;

-- The condition spares the sweeps that have nothing to do from being locked.
CREATE FUNCTION tend_sweeps() RETURNS void LANGUAGE sql AS $$
    SELECT admit_trials(l.job)
    FROM live l, LATERAL (SELECT s FROM sweeps s WHERE job = l.job OFFSET 0) its
    WHERE l.is_sweep AND NOT l.held AND l.unmet = 0 AND (s).gated > 0
      AND trials_left(s) - (s).gated < coalesce((s).parallel, (s).total)
$$;

CREATE FUNCTION gate_queued_trials(sweep bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    keys bigint[];
BEGIN
    WITH closed AS (
        UPDATE live SET gated = true, deadline = NULL
        WHERE job > sweep AND job < after_trials(sweep) AND state = 'queued' AND NOT gated
        RETURNING job)
    SELECT coalesce(array_agg(job), '{}') INTO keys FROM closed;
    UPDATE sweeps SET gated = gated + cardinality(keys) WHERE job = sweep;
    PERFORM clear_warnings(keys);
    PERFORM announce(topics('j', keys));
END $$;

-- A sweep is running from when its first trial has a node.
CREATE FUNCTION start_sweeps(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    sweep bigint;
BEGIN
    FOR sweep IN UPDATE live SET state = 'running' WHERE job = ANY(keys) AND state = 'queued'
                 RETURNING job LOOP
        UPDATE sweeps SET started_at = now() WHERE job = sweep;
        PERFORM clear_warnings(ARRAY[sweep]);
        INSERT INTO events (job, type, data) VALUES (sweep, 'job.running', '{"attempt": 0}');
    END LOOP;
    PERFORM announce(topics('j', keys));
END $$;

CREATE FUNCTION end_sweep(s sweeps) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    l live;
BEGIN
    SELECT * INTO l FROM live WHERE job = s.job FOR UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    ELSIF l.state = 'stopping' THEN
        PERFORM record_ends(ARRAY[s.job], 'cancelled', NULL);
    ELSIF s.succeeded = s.total THEN
        PERFORM record_ends(ARRAY[s.job], 'succeeded', NULL);
    ELSE
        PERFORM record_ends(ARRAY[s.job], 'failed', failure('trials', format(
            '%s of its %s trials did not succeed: %s.', s.total - s.succeeded, s.total,
            concat_ws(', ', nullif(s.failed, 0) || ' failed',
                      nullif(s.cancelled, 0) || ' cancelled')), format(
            '`jobsubmit status %1$s` groups them by cause, and `jobsubmit rerun %1$s --failed` '
            'runs them again.', left(l.id::text, 8))));
    END IF;
    RETURN true;
END $$;

-- Of jobs that have just ended, the trials make way for others. Gives the sweeps that end so.
CREATE FUNCTION settle_sweeps(keys bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    s sweeps;
    over bigint[] := '{}';
BEGIN
    FOR s IN SELECT * FROM sweeps
             WHERE job = ANY(ARRAY(SELECT head_of(key) FROM unnest(keys) key WHERE is_trial(key)))
    LOOP
        IF s.gated > 0 THEN
            PERFORM admit_trials(s.job);
        ELSIF trials_left(s) = 0 AND end_sweep(s) THEN
            over := over || s.job;
        END IF;
        PERFORM announce('j' || s.job);
    END LOOP;
    RETURN over;
END $$;

CREATE FUNCTION sweep_counts(sweep bigint) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT json_build_object('queued', trials_left(s) - placed, 'preparing', preparing,
                                 'running', running, 'stopping', placed - preparing - running,
                                 'succeeded', succeeded, 'failed', failed, 'cancelled', cancelled)
        FROM sweeps s, LATERAL (
            SELECT count(*) AS placed, count(*) FILTER (WHERE state = 'preparing') AS preparing,
                   count(*) FILTER (WHERE state = 'running') AS running
            FROM live WHERE placed AND job > sweep AND job < after_trials(sweep)) counted
        WHERE s.job = sweep);
END $$;

CREATE FUNCTION sweep_start(sweep bigint) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT started_at FROM sweeps WHERE job = sweep);
END $$;

-- A sweep's patch reaches its trials, but not those that have been patched by themselves, nor
-- those in a state to which the patch's `scope` does not apply: they keep the spec that they had.
CREATE FUNCTION patch_trials(sweep bigint, shared_spec json, new_shape bigint, scope text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    keys bigint[] := ARRAY(
        SELECT job FROM live l
        WHERE job > sweep AND job < after_trials(sweep) AND (scope = 'live' OR state = 'queued')
          AND (SELECT spec IS NULL FROM jobs WHERE key = l.job)
        ORDER BY job FOR UPDATE);
BEGIN
    UPDATE jobs j SET spec = trial_spec(key)
    WHERE key > sweep AND key < after_trials(sweep) AND spec IS NULL
      AND NOT coalesce((SELECT scope = 'live' OR state = 'queued' FROM live WHERE job = j.key),
                       false);
    UPDATE sweeps SET trial_spec = shared_spec WHERE job = sweep;
    UPDATE jobs SET queue = shared_spec->>'queue'
    WHERE key = ANY(keys) AND queue <> shared_spec->>'queue';
    UPDATE live SET shape = new_shape WHERE job = ANY(keys);
    PERFORM tell_nodes(keys);
    PERFORM announce(topics('j', keys));
END $$;
