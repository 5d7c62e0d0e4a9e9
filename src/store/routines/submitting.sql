-- New jobs.

CREATE TYPE new_job AS (
    id uuid, owner text, account text, queue text, share_key text, name text,
    parent_id uuid, ancestors bigint[], spec json, secrets bytea, secret_names json,
    checkpoint uuid, shape bigint, cache_key bigint, queue_timeout text, metadata json
);

-- Takes a JSON array of new_job, and gives a row for each, in order.
CREATE FUNCTION insert_jobs(batch json)
RETURNS TABLE (key bigint, submitted_at bigint) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    keys bigint[];
BEGIN
    WITH given AS MATERIALIZED (
        SELECT nextval('jobs_key_seq') AS key, n.*
        FROM json_populate_recordset(NULL::new_job, batch) n),
    stored AS (
        INSERT INTO jobs (key, id, owner, account, queue, share_key, name, parent_id, ancestors,
                          spec, secrets, secret_names, checkpoint)
        OVERRIDING SYSTEM VALUE
        SELECT key, id, owner, account, queue, share_key, name, parent_id, ancestors,
               spec, secrets, secret_names, checkpoint
        FROM given),
    queued AS (
        INSERT INTO live (job, id, owner, shape, cache_key, deadline)
        SELECT key, id, owner, shape, cache_key, now() + seconds(queue_timeout) FROM given),
    told AS (INSERT INTO events (job, type, data) SELECT key, 'job.queued', '{}' FROM given),
    related AS (INSERT INTO lineage SELECT unnest(ancestors), key FROM given),
    labelled AS (
        INSERT INTO job_metadata
        SELECT pair.key, pair.value, given.key FROM given, json_each_text(metadata) pair
        WHERE metadata IS NOT NULL)
    SELECT array_agg(key ORDER BY key) INTO keys FROM given;

    PERFORM announce(topics('j', keys));
    RETURN QUERY SELECT unnest(keys), ms(now());
END $$;

-- The job that an earlier request with this Idempotency-Key made, or null.
CREATE FUNCTION earlier_job(whose text, key_name text, hash text)
RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    earlier idempotency_keys;
BEGIN
    SELECT * INTO earlier FROM idempotency_keys WHERE owner = whose AND name = key_name;
    IF earlier.request_hash <> hash THEN
        PERFORM refuse(422, 'idempotency_key_reused',
                       'This Idempotency-Key was used for a different request; send a new key.');
    END IF;
    RETURN (SELECT id FROM jobs WHERE key = earlier.job);
END $$;

-- `limits` is {"queue", "owner", "share_key"}: how many may be queued, where there is a limit.
CREATE FUNCTION check_queued_limits(n new_job, limits json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    scope record;
BEGIN
    PERFORM pg_advisory_xact_lock(2, hashtext(n.queue));
    FOR scope IN SELECT key AS name, value::bigint AS most FROM json_each_text(limits) LOOP
        CONTINUE WHEN scope.name = 'share_key' AND n.share_key IS NULL;
        IF scope.most <= (
            SELECT count(*) FROM (
                SELECT FROM live l, LATERAL (SELECT * FROM jobs WHERE key = l.job OFFSET 0) j
                WHERE l.state = 'queued' AND (scope.name = 'queue' OR l.owner = n.owner)
                  AND j.queue = n.queue AND (scope.name <> 'share_key' OR j.share_key = n.share_key)
                LIMIT scope.most) counted)
        THEN
            PERFORM refuse(429, 'queue_full', format(
                'Queue %s allows %s queued jobs%s, and has as many; submit again once some have '
                'started.', n.queue, scope.most,
                CASE scope.name WHEN 'owner' THEN ' for each owner'
                                WHEN 'share_key' THEN ' for each share key' ELSE '' END));
        END IF;
    END LOOP;
END $$;

-- `named` is [{"id", "field"}]. The row lock keeps retention away until the job refers to it.
CREATE FUNCTION use_packages(new_key bigint, whose text, named json)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    wanted record;
BEGIN
    FOR wanted IN SELECT * FROM json_to_recordset(named) AS (id text, field text) LOOP
        PERFORM FROM packages WHERE id = wanted.id AND owner = whose FOR KEY SHARE;
        IF NOT FOUND THEN
            PERFORM refuse(404, 'package_not_found', format(
                'There is no package %s of yours; upload it with POST /packages first.',
                wanted.id), wanted.field);
        END IF;
        UPDATE packages SET used_at = now()
        WHERE id = wanted.id AND owner = whose AND used_at < now() - interval '1 second';
        INSERT INTO job_packages VALUES (new_key, wanted.id, whose) ON CONFLICT DO NOTHING;
    END LOOP;
END $$;

-- One job that needs more than an insert. Gives its key, or the id of the `earlier` job.
CREATE FUNCTION submit_job(job_json json, guards json)
RETURNS TABLE (key bigint, submitted_at bigint, earlier text) LANGUAGE plpgsql AS $$
DECLARE
    n new_job := json_populate_record(NULL::new_job, job_json);
    key_name text := guards->>'idempotency_key';
BEGIN
    IF key_name IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(1, hashtext(n.owner || '/' || key_name));
        earlier := earlier_job(n.owner, key_name, guards->>'request_hash');
        IF earlier IS NOT NULL THEN
            RETURN NEXT;
            RETURN;
        END IF;
    END IF;

    -- Under this lock the parent's attempt cannot end without seeing the child.
    IF n.ancestors IS NOT NULL THEN
        PERFORM FROM live
        WHERE job = n.ancestors[1] AND attempt = (guards->>'parent_attempt')::integer
          AND state IN ('preparing', 'running') FOR SHARE;
        IF NOT FOUND THEN
            PERFORM refuse(409, 'parent_ended',
                           'The job whose token this is has been stopped, and can submit no more.');
        END IF;
    END IF;
    IF guards->>'queued_limits' IS NOT NULL THEN
        PERFORM check_queued_limits(n, guards->'queued_limits');
    END IF;

    SELECT * INTO key, submitted_at FROM insert_jobs(json_build_array(job_json));
    IF guards->>'packages' IS NOT NULL THEN
        PERFORM use_packages(key, n.owner, guards->'packages');
    END IF;
    IF guards->>'locks_of' IS NOT NULL THEN
        INSERT INTO job_locks
        SELECT key, request, lock, used_at FROM job_locks
        WHERE job = (guards->>'locks_of')::bigint;
    END IF;
    IF key_name IS NOT NULL THEN
        INSERT INTO idempotency_keys VALUES (n.owner, key_name, guards->>'request_hash', key);
    END IF;
    RETURN NEXT;
END $$;
