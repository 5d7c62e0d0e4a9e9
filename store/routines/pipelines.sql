-- `after`: jobs that wait for others to end.

CREATE FUNCTION meets(outcome text, condition text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE condition WHEN 'success' THEN outcome = 'succeeded'
                          WHEN 'failure' THEN outcome = 'failed' ELSE true END
$$;

-- A job that is gone was judged before it went. One statement, so that it sees a job that is ending
-- in one table or the other.
CREATE FUNCTION is_met(earlier bigint, condition text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT false FROM live WHERE job = earlier),
                    (SELECT meets(outcome_of(state, failure), condition) FROM ended
                     WHERE job = earlier), true);
END $$;

CREATE FUNCTION find_dependency(wanted uuid, viewer text, viewer_job bigint, field text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    earlier bigint := (SELECT key FROM jobs
                       WHERE id = wanted AND may_see(viewer, viewer_job, key, owner, ancestors, true));
BEGIN
    IF earlier IS NULL THEN
        PERFORM refuse('dependency_not_found', ARRAY[wanted::text], field);
    END IF;
    RETURN earlier;
END $$;

-- `named` is [{"item", "job", "on", "field"}], where `item` is a place in `keys`. The locks keep
-- each earlier job from ending, or from being deleted, before its dependents can be seen.
CREATE FUNCTION add_dependencies(keys bigint[], named json, viewer text, viewer_job bigint)
RETURNS follow_up[] LANGUAGE plpgsql AS $$
DECLARE
    earlier bigint[];
    later bigint[];
BEGIN
    WITH added AS (
        INSERT INTO dependencies
        SELECT find_dependency(job, viewer, viewer_job, field), keys[item], "on"
        FROM json_to_recordset(named) AS (item integer, job uuid, "on" text, field text)
        RETURNING *)
    SELECT array_agg(DISTINCT needs), array_agg(DISTINCT job) INTO earlier, later FROM added;
    PERFORM FROM live WHERE job = ANY(earlier) ORDER BY job FOR KEY SHARE;
    PERFORM FROM ended WHERE job = ANY(earlier) ORDER BY job FOR KEY SHARE;
    IF (SELECT count(*) FROM jobs WHERE key = ANY(earlier)) < cardinality(earlier) THEN
        PERFORM find_dependency(job, viewer, viewer_job, field)
        FROM json_to_recordset(named) AS (job uuid, field text);
    END IF;
    RETURN settle_dependents(later, NULL);
END $$;

-- Fails those that can no longer start, since the job `earlier` (null: any) has ended the wrong way.
CREATE FUNCTION settle_dependents(keys bigint[], earlier bigint)
RETURNS follow_up[] LANGUAGE plpgsql AS $$
DECLARE
    work follow_up[] := apply_events(ARRAY(
        SELECT (key, 'give_up', failure, NULL, NULL)::job_event
        FROM unnest(keys) key, dependency_failure(key, earlier) failure WHERE failure IS NOT NULL));
BEGIN
    RETURN work || refresh_readiness(ARRAY(
        SELECT job FROM live WHERE job = ANY(keys) AND state = 'queued'));
END $$;

-- A spec's `after`, and the other jobs whose outputs it mounts: job_spec_dependencies(), in SQL.
CREATE FUNCTION dependencies_of(spec json) RETURNS json LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(json_agg(item), '[]') FROM (
        SELECT json_array_elements(spec->'after')
        UNION ALL
        SELECT json_build_object('job', id, 'on', 'success')
        FROM (SELECT substring(value FROM '^job:([^/]*)') FROM json_each_text(spec->'mounts')
              EXCEPT SELECT value->>'job' FROM json_array_elements(spec->'after')) mounted (id)
        WHERE id IS NOT NULL) given (item)
$$;

-- Of those: the first few jobs that have yet to end the right way, and how many there are.
CREATE FUNCTION unmet_dependencies(after json)
RETURNS TABLE (id text, name text, condition text, state text, held boolean, warnings text[],
               total bigint) LANGUAGE sql STABLE AS $$
    SELECT j.id::text, j.name, d."on", coalesce(l.state, e.state), l.held,
           ARRAY(SELECT code FROM warnings WHERE job = j.key), count(*) OVER ()
    FROM json_to_recordset(after) AS d (job uuid, "on" text)
    CROSS JOIN LATERAL (SELECT * FROM jobs WHERE id = d.job OFFSET 0) j
    LEFT JOIN LATERAL (SELECT * FROM live WHERE job = j.key OFFSET 0) l ON true
    LEFT JOIN LATERAL (SELECT * FROM ended WHERE job = j.key OFFSET 0) e ON true
    WHERE e.job IS NULL OR NOT meets(outcome_of(e.state, e.failure), d."on") LIMIT 10
$$;

-- The job that must get room before `target` can get on: for a sweep or a dependent, another one.
CREATE FUNCTION first_blocker(target bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    l live;
BEGIN
    FOR depth IN 1..32 LOOP
        SELECT * INTO l FROM live WHERE job = target;
        IF is_trial(target) AND l.blocked_by IN ('parallel', 'dependency') THEN
            target := sweep_of(target);
        ELSIF l.blocked_by = 'dependency' THEN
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
