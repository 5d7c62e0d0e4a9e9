-- Readiness is derived from facts instead of counted, a stop has a reason, and work that grows with
-- a job's dependents or trials is stored until it is done. Rows that schema 1 could leave wrong
-- are repaired on the way.

-- What is left to do about the jobs that `job` affects, from the key `after` on: see
-- store/routines/follow_ups.sql. `cause` is the job whose change began it all.
CREATE TABLE follow_ups (
    key bigint GENERATED ALWAYS AS IDENTITY,
    cause bigint NOT NULL,
    task text NOT NULL,
    job bigint NOT NULL,
    after bigint NOT NULL DEFAULT 0,
    until bigint,
    PRIMARY KEY (cause, key)
);

-- With this, renewing the lease need not wait for a write that holds the term.
ALTER TABLE leader ADD UNIQUE (term);

ALTER TABLE jobs
    ADD patch json,      -- Of a trial: the keys in which its spec differs from its sweep's first.
    ADD own_keys text[]; -- Those that were patched on the trial itself, which its sweep leaves alone.

ALTER TABLE sweeps
    ADD admitted_to bigint, -- `parallel` lets the trials up to this key run.
    ADD queued_patch json,  -- All that patches of the sweep have changed for its queued trials,
    ADD live_patch json,    -- and for the others that have yet to end.
    DROP gated;

ALTER TABLE runs ADD stop_reason text; -- With stopped_at: why its node is told to stop it.

ALTER TABLE ended ADD CONSTRAINT only_a_failed_job_has_a_failure CHECK (
    CASE WHEN failure IS NULL THEN state IN ('succeeded', 'cancelled') ELSE state = 'failed' END
) NOT VALID;

-- Copying `live` is several times faster than updating its rows.
ALTER TABLE live RENAME TO old_live;

-- Every transition locks the job's row here first. Indexes are partial on `ready` and `placed`
-- rather than on `state`, so that a job's start updates none of them.
CREATE TABLE live (
    job bigint NOT NULL,
    id uuid NOT NULL,
    owner text NOT NULL,
    state text NOT NULL DEFAULT 'queued',
    stop_reason text,
    is_sweep boolean NOT NULL DEFAULT false,  -- It runs nothing, and has its trials' shape.
    shape bigint NOT NULL,
    cache_key bigint NOT NULL,
    attempt integer NOT NULL DEFAULT 0,
    failures integer NOT NULL DEFAULT 0,      -- Attempts that count against `retries`,
    losses integer NOT NULL DEFAULT 0,        -- and against `node_loss_retries`.
    held boolean NOT NULL DEFAULT false,
    not_before timestamptz,                   -- The end of its back-off.
    queue_timeout interval,
    -- refresh_readiness() derives these three.
    blocked_by text,
    since timestamptz NOT NULL DEFAULT now(), -- When it last began to wait.
    deadline timestamptz,                     -- The end of its queue_timeout.
    placed boolean GENERATED ALWAYS AS (state <> 'queued' AND NOT is_sweep) STORED,
    ready boolean GENERATED ALWAYS AS (state = 'queued' AND blocked_by IS NULL
                                       AND NOT is_sweep) STORED,
    CONSTRAINT only_a_stop_has_a_reason CHECK (
        CASE WHEN stop_reason IS NULL THEN state IN ('queued', 'preparing', 'running')
             ELSE state = 'stopping' END),
    CONSTRAINT a_placed_job_waits_for_nothing CHECK (
        NOT placed OR (attempt > 0 AND NOT held AND blocked_by IS NULL AND not_before IS NULL)),
    CONSTRAINT only_a_ready_job_times_out CHECK (ready OR deadline IS NULL)
);

-- `unmet` could be too high or too low, so the dependencies themselves decide. The follow-ups
-- below pass a sweep's readiness on to its trials.
WITH unmet AS MATERIALIZED (
    SELECT DISTINCT d.job FROM dependencies d
    JOIN old_live ON old_live.job = d.job AND state = 'queued' AND attempt = 0
    LEFT JOIN old_live l ON l.job = d.needs
    LEFT JOIN ended e ON e.job = d.needs
    WHERE l.job IS NOT NULL OR (condition = 'success' AND e.state <> 'succeeded')
       OR (condition = 'failure' AND e.state <> 'failed')),
timeouts AS MATERIALIZED (SELECT job, trial_spec->>'queue_timeout' AS seconds FROM sweeps)
INSERT INTO live (job, id, owner, state, stop_reason, is_sweep, shape, cache_key, attempt, failures,
                  losses, held, not_before, queue_timeout, blocked_by, since, deadline)
SELECT job, id, owner, state, CASE WHEN state = 'stopping' THEN 'cancel' END, is_sweep, shape,
       cache_key, attempt, failures, losses, held, not_before, queue_timeout, blocked_by, since,
       CASE WHEN state = 'queued' AND blocked_by IS NULL AND NOT is_sweep
            THEN coalesce(deadline, now() + queue_timeout) END
FROM (
    SELECT l.*,
           CASE WHEN l.placed THEN NULL
                WHEN held THEN 'held'
                WHEN not_before IS NOT NULL THEN 'backoff'
                WHEN gated THEN 'parallel'
                WHEN u.job IS NOT NULL THEN 'dependency' END AS blocked_by,
           CASE WHEN t.job IS NOT NULL THEN t.seconds
                WHEN NOT ready OR deadline IS NOT NULL
                THEN (SELECT spec->>'queue_timeout' FROM jobs WHERE key = l.job)
           END::double precision * interval '1 second' AS queue_timeout
    FROM old_live l LEFT JOIN unmet u USING (job)
    LEFT JOIN timeouts t ON t.job = l.job >> 17 << 17 OFFSET 0) derived;

UPDATE sweeps s SET admitted_to = CASE WHEN parallel IS NULL THEN job + 131071 ELSE coalesce(
    (SELECT max(job) FROM old_live WHERE job > s.job AND job < s.job + 131072 AND NOT gated),
    job) END;

-- A trial that was cancelled just as its sweep gave up was counted twice.
UPDATE sweeps s SET (succeeded, failed, cancelled) = (
    SELECT count(*) FILTER (WHERE state = 'succeeded'), count(*) FILTER (WHERE state = 'failed'),
           count(*) FILTER (WHERE state = 'cancelled')
    FROM ended WHERE job > s.job AND job < s.job + 131072)
WHERE succeeded + failed + cancelled > total OR job IN (SELECT job FROM live WHERE is_sweep);
ALTER TABLE sweeps ALTER admitted_to SET NOT NULL,
                   ADD CHECK (succeeded + failed + cancelled <= total);

UPDATE runs r
SET stop_reason = CASE WHEN l.state = 'stopping' THEN 'cancel' ELSE 'rank_ended' END,
    stopped_at = coalesce(stopped_at, now())
FROM live l WHERE r.open AND l.job = r.job AND (l.state = 'stopping' OR stopped_at IS NOT NULL);

DROP TABLE old_live CASCADE;
ALTER TABLE live ADD PRIMARY KEY (job);
CREATE INDEX live_ready ON live (shape, job) WHERE ready;
CREATE INDEX live_placed ON live (job) WHERE placed;
CREATE INDEX live_by_owner ON live (owner, job);
CREATE INDEX live_blocked ON live (blocked_by, job) WHERE blocked_by IS NOT NULL;
CREATE INDEX live_not_before ON live (not_before) WHERE not_before IS NOT NULL;
CREATE INDEX live_deadline ON live (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX live_sweeps ON live (job) WHERE is_sweep;
ANALYZE live;

-- A trial with a copy of the spec missed its sweep's later patches.
WITH copies AS (
    UPDATE jobs j SET own_keys = ARRAY(
        SELECT DISTINCT json_object_keys(data->'changed') FROM events
        WHERE job = j.key AND type = 'job.updated')
    WHERE key IN (SELECT job FROM live WHERE job & 131071 <> 0) AND spec IS NOT NULL
    RETURNING key >> 17 << 17 AS sweep),
patched AS (
    UPDATE sweeps SET (queued_patch, live_patch) = (
        SELECT patch, patch
        FROM events e, json_build_object('time_limit', data->'changed'->'time_limit') patch
        WHERE e.job = sweeps.job AND data->'changed'->'time_limit' IS NOT NULL
        ORDER BY e.id DESC LIMIT 1)
    WHERE job IN (SELECT sweep FROM copies) RETURNING job)
INSERT INTO follow_ups (cause, task, job) SELECT job, 'patch_trials', job FROM patched;

-- A queue could be deleted amid a submission.
INSERT INTO queues
SELECT DISTINCT queue, '{}' FROM jobs JOIN live ON job = key WHERE queue <> 'default'
ON CONFLICT DO NOTHING;

-- A cancel ended with its server. A job could miss the end of one that it follows.
INSERT INTO follow_ups (cause, task, job)
SELECT ancestor, 'cancel_descendants', ancestor FROM lineage JOIN live USING (job)
WHERE ancestor IN (SELECT job FROM live WHERE state = 'stopping'
                   UNION ALL SELECT job FROM ended WHERE state = 'cancelled')
UNION
SELECT needs, 'settle_dependents', needs FROM dependencies JOIN live USING (job)
WHERE blocked_by IS NOT NULL AND needs IN (SELECT job FROM ended)
UNION
SELECT job, task, job FROM live, unnest('{settle_sweep,refresh_trials}'::text[]) task WHERE is_sweep;
