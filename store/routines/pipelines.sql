-- `after`: jobs that wait for others to end.

CREATE FUNCTION meets(final_state text, condition text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE condition WHEN 'success' THEN final_state = 'succeeded'
                          WHEN 'failure' THEN final_state = 'failed' ELSE true END
$$;

CREATE FUNCTION job_label(j jobs) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'job ' || left(j.id::text, 8) || coalesce(' (' || j.name || ')', '')
$$;

CREATE FUNCTION condition_verb(condition text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE condition WHEN 'success' THEN 'succeed' WHEN 'failure' THEN 'fail' ELSE 'end' END
$$;

-- Whether a job's token may read `target` because the job comes after it, or after its sweep.
CREATE FUNCTION comes_after(later bigint, target bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM dependencies
                   WHERE job = head_of(later) AND needs IN (target, head_of(target)))
$$;

-- A job that the caller can read: one of the owner `scope`, if given, and within the reach of the
-- token of the job `family`, if given.
CREATE FUNCTION find_dependency(wanted uuid, scope text, family bigint, field text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    j jobs;
BEGIN
    SELECT * INTO j FROM jobs WHERE id = wanted;
    IF NOT FOUND OR (family IS NULL AND j.owner <> scope)
       OR (family <> j.key AND family <> ALL(coalesce(j.ancestors, '{}'))
           AND NOT comes_after(family, j.key)) THEN
        PERFORM refuse(404, 'job_not_found', format(
            'There is no job %s to come after; GET /jobs lists yours, with their ids.', wanted),
            field);
    END IF;
    RETURN j.key;
END $$;

-- `named` is [{"item", "job", "on", "field"}], where `item` is a place in `keys`. The locks keep
-- each earlier job from ending, or from being forgotten, unseen.
CREATE FUNCTION add_dependencies(keys bigint[], named json, scope text, family bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    d record;
    earlier bigint;
    over bigint[] := '{}';
BEGIN
    FOR d IN SELECT * FROM json_to_recordset(named)
             AS (item integer, job uuid, "on" text, field text) LOOP
        earlier := find_dependency(d.job, scope, family, d.field);
        PERFORM FROM live WHERE job = earlier FOR KEY SHARE;
        IF NOT FOUND THEN
            PERFORM FROM ended WHERE job = earlier FOR KEY SHARE;
            over := over || find_dependency(d.job, scope, family, d.field);
        END IF;
        INSERT INTO dependencies VALUES (earlier, keys[d.item], d."on");
        UPDATE live SET unmet = unmet + 1, deadline = NULL WHERE job = keys[d.item];
    END LOOP;
    PERFORM follow_ends(settle_dependents(over, keys[1]));
END $$;

CREATE FUNCTION fail_dependent(l live, earlier bigint, condition text, final_state text)
RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    j jobs := (SELECT j FROM jobs j WHERE key = earlier);
    trials bigint[] := CASE WHEN l.is_sweep THEN live_trials(l.job) END;
BEGIN
    PERFORM record_ends(ARRAY[l.job], 'failed', failure('dependency', format(
        'It waited for %s to %s, and that job %s.', job_label(j), condition_verb(condition),
        replace(final_state, 'cancelled', 'was cancelled')),
        format('`jobsubmit status %s` shows how that job ended.', left(j.id::text, 8))));
    IF trials IS NOT NULL THEN
        PERFORM record_ends(trials, 'cancelled', NULL);
    END IF;
    RETURN l.job || trials;
END $$;

-- Tells the jobs from the key `first` on that the jobs in `keys` have ended. Gives those that fail.
CREATE FUNCTION settle_dependents(keys bigint[], first bigint)
RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    d record;
    l live;
    failed bigint[] := '{}';
BEGIN
    FOR d IN SELECT *, (SELECT state FROM ended WHERE job = needs) AS state FROM dependencies
             WHERE needs = ANY(keys) AND job >= first ORDER BY job LOOP
        UPDATE live
        SET unmet = unmet - 1, since = CASE WHEN unmet = 1 THEN now() ELSE since END,
            deadline = CASE WHEN unmet = 1 AND NOT held AND NOT is_sweep
                            THEN now() + seconds(spec_of(job)->>'queue_timeout') END
        WHERE job = d.job AND state = 'queued' RETURNING * INTO l;
        CONTINUE WHEN NOT FOUND;
        IF NOT meets(d.state, d.condition) THEN
            failed := failed || fail_dependent(l, d.needs, d.condition, d.state);
        ELSIF l.is_sweep THEN
            PERFORM admit_trials(l.job);
        END IF;
        PERFORM announce('j' || l.job);
    END LOOP;
    RETURN failed;
END $$;

-- Why a job with this `after` waits, as {"reason", "message", "blockers"}; null if it need not.
CREATE FUNCTION dependency_gate(after json) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
            'reason', 'dependency', 'blockers', (array_agg(id))[1:10],
            'message', 'It waits for ' || array_to_string((array_agg(clause))[1:3], '; for ')
                       || coalesce('; and for ' || nullif(greatest(count(*) - 3, 0), 0) || ' more', '')
                       || '.')
        FROM (SELECT j.id, format('%s to %s (it is %s%s)', job_label(j), condition_verb(d."on"),
                                  coalesce(CASE WHEN l.held THEN 'held' END, l.state, e.state),
                                  (SELECT format(', with the warning %s: see `jobsubmit why %s`',
                                                 string_agg(code, ' and '), left(j.id::text, 8))
                                   FROM warnings w WHERE w.job = j.key HAVING count(*) > 0)) AS clause
              FROM json_to_recordset(after) AS d (job uuid, "on" text)
              JOIN jobs j ON j.id = d.job
              LEFT JOIN live l ON l.job = j.key
              LEFT JOIN ended e ON e.job = j.key
              WHERE e.job IS NULL OR NOT meets(e.state, d."on")) unmet
        HAVING count(*) > 0);
END $$;

-- The same for a queued job that has unmet dependencies, or is a trial behind its sweep's gate.
CREATE FUNCTION gate_of(target bigint) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    l live := (SELECT l FROM live l WHERE job = head_of(target));
    parallel integer := (SELECT parallel FROM sweeps WHERE job = l.job);
BEGIN
    IF l.held THEN
        RETURN json_build_object('reason', 'held', 'message', format(
            'Its sweep is held; `jobsubmit release %s` lets it be scheduled.', left(l.id::text, 8)));
    ELSIF l.unmet > 0 THEN
        RETURN dependency_gate(spec_of(l.job)->'after');
    END IF;
    RETURN CASE WHEN parallel IS NOT NULL THEN json_build_object('reason', 'quota', 'message', format(
        'Its sweep runs %s trial%s at a time (`parallel`), and earlier ones have yet to end.',
        parallel, CASE WHEN parallel > 1 THEN 's' END)) END;
END $$;

-- The job that must get room before `target` can get on: for a sweep or a dependent, another one.
CREATE FUNCTION first_in_the_way(target bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    l live;
BEGIN
    FOR depth IN 1..32 LOOP
        SELECT * INTO l FROM live WHERE job = target;
        IF l.gated THEN
            target := head_of(target);
        ELSIF l.unmet > 0 THEN
            target := (SELECT min(needs) FROM dependencies d
                       WHERE d.job = l.job AND (SELECT true FROM live WHERE job = d.needs));
        ELSIF l.is_sweep AND NOT l.held THEN
            target := (SELECT job FROM live WHERE job > l.job AND job < after_trials(l.job)
                       ORDER BY job LIMIT 1);
        ELSE
            EXIT;
        END IF;
    END LOOP;
    RETURN l.job;
END $$;
