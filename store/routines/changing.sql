-- What users do to a job that exists.

CREATE FUNCTION has_queued_work(l live) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(l.state = 'queued' OR (l.is_sweep AND l.state = 'running'), false)
$$;

CREATE FUNCTION hold_job(target bigint, hold boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    l live;
BEGIN
    SELECT * INTO l FROM live WHERE job = target FOR UPDATE;
    IF hold AND NOT has_queued_work(l) THEN
        PERFORM refuse(409, 'not_queued', format(
            'Only a queued job can be held; this one is %s.', coalesce(l.state, 'over')));
    END IF;
    IF l.held <> hold THEN
        -- A hold is the user's own wait: it neither runs out the queue_timeout nor counts as long.
        PERFORM clear_warnings(ARRAY[target]);
        UPDATE live
        SET held = hold, since = now(),
            deadline = CASE WHEN NOT hold AND unmet = 0 AND NOT gated AND NOT is_sweep
                            THEN now() + seconds(spec_of(target)->>'queue_timeout') END
        WHERE job = target;
        IF l.is_sweep AND hold THEN
            PERFORM gate_queued_trials(target);
        ELSIF l.is_sweep THEN
            PERFORM admit_trials(target);
        END IF;
        INSERT INTO events (job, type, data)
        VALUES (target, 'job.updated', json_build_object('held', hold));
        PERFORM announce('j' || target);
    END IF;
END $$;

-- `scope` is which jobs the patch's `field` may be applied to: any, live or queued. Gives false
-- if the spec is no longer the one that was patched. A sweep comes with its trials' new spec.
CREATE FUNCTION patch_job(target bigint, old_spec text, new_spec json, new_shape bigint,
                          scope text, field text, changed json, limits json, shared_spec json)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    l live;
    j jobs;
BEGIN
    SELECT * INTO l FROM live WHERE job = target FOR UPDATE;
    IF (scope = 'queued' AND NOT has_queued_work(l)) OR (scope = 'live' AND l.job IS NULL) THEN
        PERFORM refuse(409, 'not_' || scope, format(
            'Only a %s job''s %s can be changed; this one is %s.', scope, field,
            coalesce(l.state, 'over')), field);
    END IF;
    SELECT * INTO j FROM jobs WHERE key = target FOR UPDATE;
    IF spec_of(target)::text IS DISTINCT FROM old_spec THEN
        RETURN false;
    END IF;

    UPDATE jobs SET spec = new_spec, queue = new_spec->>'queue' WHERE key = target;
    IF l.is_sweep AND scope <> 'any' THEN
        PERFORM patch_trials(target, shared_spec, new_shape, scope);
    END IF;
    IF limits IS NOT NULL AND j.queue <> new_spec->>'queue' THEN
        PERFORM check_queued_limits(new_spec->>'queue', j.owner, j.share_key, limits);
    END IF;
    UPDATE live SET shape = new_shape WHERE job = target;
    UPDATE ended SET expires_at = expiry(new_spec, finished_at) WHERE job = target;
    PERFORM tell_nodes(ARRAY[target]);
    INSERT INTO events (job, type, data)
    VALUES (target, 'job.updated', json_build_object('changed', changed));
    PERFORM announce('j' || target);
    RETURN true;
END $$;

CREATE FUNCTION put_queue(queue_name text, body text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO queues VALUES (queue_name, body) ON CONFLICT (name) DO UPDATE SET settings = body;
    PERFORM announce('c0');
END $$;

CREATE FUNCTION delete_queue(queue_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF queue_name = 'default' THEN
        PERFORM refuse(409, 'queue_in_use', 'The default queue cannot be deleted.');
    END IF;
    DELETE FROM queues WHERE name = queue_name;
    IF NOT FOUND THEN
        PERFORM refuse(404, 'queue_not_found', format('There is no queue %s.', queue_name));
    END IF;
    IF EXISTS (SELECT FROM live WHERE (SELECT queue FROM jobs WHERE key = job) = queue_name) THEN
        PERFORM refuse(409, 'queue_in_use', format(
            'Queue %s has unfinished jobs; move or cancel them first.', queue_name));
    END IF;
    PERFORM announce('c0');
END $$;
