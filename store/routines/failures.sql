-- The failures that no node reports. Their words are here, and nowhere else in SQL, because they are
-- stored with the job and its event by the transaction that decides on them.

CREATE FUNCTION failure(kind text, message text, hint text) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT json_build_object('kind', kind, 'message', message, 'hint', hint,
                             'log_tail', NULL, 'rank', NULL)
$$;

-- `timeout` is how long a silent node was waited for, in words.
CREATE FUNCTION loss_failure(cause text, node text, timeout text)
RETURNS json LANGUAGE sql STABLE AS $$
    SELECT failure('node_lost', format(CASE cause
                       WHEN 'silent' THEN 'Node %s was not heard from for %s.'
                       WHEN 'restarted' THEN 'Node %s was restarted while the job was on it.'
                       WHEN 'deleted' THEN 'Node %s was deleted while the job was on it.'
                       WHEN 'gpu_gone' THEN 'Node %s no longer has a GPU that the job was given.'
                       WHEN 'missing' THEN 'Node %s no longer has the job.' END, node, timeout),
                   'See the worker''s log on that node. A job runs again after such a '
                   'loss as often as its node_loss_retries allows.')
$$;

CREATE FUNCTION hang_failure(warning text, id uuid) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT failure('hang', warning, format(
        'Its on_hang stopped it. `jobsubmit stack %1$s` shows where it stood. If it was only slow, '
        'run it again with a longer stall_after: `jobsubmit rerun %1$s --resume --stall-after DURATION`',
        left(id::text, 8)))
$$;

-- It names no job, since not all who see the victim may see the other.
CREATE FUNCTION preemption_failure() RETURNS json LANGUAGE sql STABLE AS $$
    SELECT failure('preempted', 'The job was stopped to make way for another.', NULL)
$$;

CREATE FUNCTION requeue_failure(drained_node text) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT failure('requeued', concat('The job was requeued', ' to drain node ' || drained_node, '.'), NULL)
$$;

CREATE FUNCTION rank_failure(failure json, rank integer, node text)
RETURNS json LANGUAGE sql STABLE STRICT AS $$
    SELECT json_build_object(
        'kind', failure->'kind', 'message', format('Rank %s, on %s: %s', rank, node, failure->>'message'),
        'hint', failure->'hint', 'log_tail', failure->'log_tail', 'rank', rank)
$$;

-- How a job has ended, for those that follow it: its state, or 'not_needed'.
CREATE FUNCTION outcome_of(state text, failure json) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN failure->>'not_needed' = 'true' THEN 'not_needed' ELSE state END
$$;

-- Null unless a job that `target` follows has ended the wrong way. Given `earlier`, looks at that
-- one alone. A pipeline's step is not needed if nothing has gone wrong with that job; one with which
-- something has is preferred, so that a handler of the failure runs. Any other job has plainly
-- failed, which programs written against release 0.1.0 may rely on.
CREATE FUNCTION dependency_failure(target bigint, earlier bigint)
RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT (failure('dependency', format(
            'It waited for job %s%s to %s, and that job %s.', left(j.id::text, 8),
            ' (' || j.name || ')', CASE d.condition WHEN 'success' THEN 'succeed' ELSE 'fail' END,
            CASE outcome WHEN 'cancelled' THEN 'was cancelled'
                         WHEN 'not_needed' THEN 'was not needed' ELSE outcome END),
            format('`jobsubmit status %1$s` shows how that job ended.' || CASE
                WHEN d.condition = 'failure' OR is_trial(j.key) OR e.failure->>'kind' = 'dependency'
                THEN '' ELSE ' To run both again: `jobsubmit rerun %1$s%2$s --downstream`' END,
                left(j.id::text, 8), (SELECT ' --failed' FROM sweeps WHERE job = j.key)))::jsonb
            || CASE WHEN spec_of(target)->'metadata'->'jobsubmit_step' IS NULL THEN '{}' ELSE
                jsonb_build_object('not_needed', outcome IN ('succeeded', 'not_needed')) END)::json
        FROM dependencies d, LATERAL (SELECT * FROM ended WHERE job = d.needs OFFSET 0) e,
             LATERAL (SELECT * FROM jobs WHERE key = d.needs OFFSET 0) j,
             outcome_of(e.state, e.failure) outcome
        WHERE d.job = target AND d.needs BETWEEN coalesce(earlier, 0) AND coalesce(earlier, target)
          AND NOT meets(outcome, d.condition)
        ORDER BY outcome IN ('succeeded', 'not_needed') LIMIT 1);
END $$;

CREATE FUNCTION trials_failure(s sweeps, id uuid, allowed integer)
RETURNS json LANGUAGE sql STABLE AS $$
    SELECT failure('trials', format(
        '%s of its %s trials did not succeed: %s.%s', s.total - s.succeeded, s.total,
        concat_ws(', ', nullif(s.failed, 0) || ' failed', nullif(s.cancelled, 0) || ' cancelled'),
        ' Its max_failures allows ' || nullif(allowed, 0) || '.'),
        format('`jobsubmit status %1$s` groups them by cause, and `jobsubmit rerun %1$s --failed` '
               'runs them again.', left(id::text, 8)))
$$;
