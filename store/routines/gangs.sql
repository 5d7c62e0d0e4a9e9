-- Gangs: the runs of one attempt, which meet at barriers and share a verdict. Callers hold the lock
-- on the job's row of `live`.

CREATE FUNCTION reach_barrier(r runs, reached integer, value json) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE runs SET step = reached, step_value = value WHERE key = r.key;
    IF NOT EXISTS (SELECT FROM runs WHERE job = r.job AND attempt = r.attempt AND step < reached) THEN
        UPDATE runs SET passed = json_build_object('step', reached, 'values', ARRAY(
            SELECT step_value FROM runs WHERE job = r.job AND attempt = r.attempt ORDER BY rank))
        WHERE job = r.job AND attempt = r.attempt AND rank = 0;
        PERFORM tell_nodes(ARRAY[r.job]);
    END IF;
END $$;

CREATE FUNCTION passed_barrier(target bigint, its_attempt integer)
RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT passed FROM runs WHERE job = target AND attempt = its_attempt AND rank = 0);
END $$;

-- A loss explains whatever else went wrong; otherwise the first failure does.
CREATE FUNCTION gang_verdict(target bigint, its_attempt integer, OUT exit_code integer,
                             OUT signal text, OUT failure json) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
BEGIN
    SELECT exit_code, signal, CASE WHEN failure IS NOT NULL THEN json_build_object(
               'kind', failure->'kind',
               'message', format('Rank %s, on %s: %s', rank, node_name, failure->>'message'),
               'hint', failure->'hint', 'log_tail', failure->'log_tail', 'rank', rank) END
    INTO exit_code, signal, failure
    FROM runs WHERE job = target AND attempt = its_attempt
    ORDER BY (failure->>'kind' = 'node_lost') IS NOT TRUE, failure IS NULL, failed_at, rank LIMIT 1;
END $$;

-- What follows from a rank that has just been closed.
CREATE FUNCTION end_rank(l live, r runs, failed boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    verdict record;
BEGIN
    IF NOT EXISTS (SELECT FROM runs WHERE job = r.job AND attempt = r.attempt
                                      AND finished_at IS NULL) THEN
        verdict := gang_verdict(r.job, r.attempt);
        PERFORM end_attempt(l, verdict.exit_code, verdict.signal, verdict.failure);
        RETURN;
    END IF;
    IF r.stopped_at IS NULL
       AND (failed OR (r.rank = 0 AND spec_of(r.job)->>'launcher' IS NOT NULL)) THEN
        UPDATE runs SET stopped_at = now()
        WHERE job = r.job AND attempt = r.attempt AND finished_at IS NULL;
        PERFORM tell_nodes(ARRAY[r.job]);
    END IF;
    PERFORM announce('j' || r.job);
END $$;

CREATE FUNCTION gang_nodes(target bigint, its_attempt integer) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN to_json(ARRAY(SELECT node_name FROM runs WHERE job = target AND attempt = its_attempt
                         ORDER BY rank));
END $$;

-- Memory is asked for by the node, so its peak is the greatest of any.
CREATE FUNCTION gang_usage(target bigint, its_attempt integer) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT json_build_object('cpu_seconds', sum((usage->>'cpu_seconds')::numeric),
                                     'peak_memory', max((usage->>'peak_memory')::bigint))
            FROM runs WHERE job = target AND attempt = its_attempt HAVING count(usage) > 0);
END $$;

-- Each warning from the first rank that has it. One rank may rest while another works, so the gang
-- is stalled only if all are.
CREATE FUNCTION gang_health(target bigint, its_attempt integer) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        WITH going AS (
            SELECT rank, health FROM runs
            WHERE job = target AND attempt = its_attempt AND finished_at IS NULL)
        SELECT json_build_object('warnings', json_agg(first)) FROM (
            SELECT (array_agg(json_build_object(
                       'code', w->'code', 'hint', w->'hint',
                       'message', format('Rank %s: %s', rank, w->>'message')) ORDER BY rank))[1]
            FROM going, json_array_elements(health->'warnings') w GROUP BY w->>'code'
            HAVING w->>'code' <> 'stalled' OR count(*) = (SELECT count(*) FROM going)) coded (first)
        HAVING count(*) > 0);
END $$;
