-- Packages, and forgetting whatever has expired. Each call removes a small batch.

-- Gives the owner the package: the bytes already stored under its id, else the blob `uploaded`.
-- False if there is neither.
CREATE FUNCTION add_package(package_id text, whose text, bytes bigint, uploaded bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    stored bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(4, hashtext(package_id));
    stored := coalesce((SELECT blob FROM packages WHERE id = package_id LIMIT 1), uploaded);
    IF stored IS NULL THEN
        RETURN false;
    END IF;
    PERFORM keep_blob(stored);
    INSERT INTO packages VALUES (package_id, whose, stored, bytes)
    ON CONFLICT (id, owner) DO UPDATE SET used_at = now();
    RETURN true;
END $$;

-- Leaves what may be large (logs, outputs, trials) to the functions below.
CREATE FUNCTION purge_jobs(keys bigint[]) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    j jobs;
    folders uuid[];
BEGIN
    PERFORM settle_ticks(keys);
    WITH gone AS (DELETE FROM ended WHERE job = ANY(keys) RETURNING job)
    SELECT array_agg(job) INTO keys FROM gone;
    INSERT INTO known_jobs
    SELECT DISTINCT (SELECT id FROM jobs WHERE key = r.job), now() FROM runs r
    WHERE job = ANY(keys) AND lost_in_silence IS NOT NULL ON CONFLICT DO NOTHING;
    FOR j IN DELETE FROM jobs WHERE key = ANY(keys) RETURNING * LOOP
        IF j.ancestors IS NOT NULL THEN
            DELETE FROM lineage WHERE ancestor = ANY(j.ancestors) AND job = j.key;
        END IF;
        folders := folders || coalesce(j.checkpoint, j.id);
        UPDATE known_jobs SET released_at = now() WHERE id = coalesce(j.checkpoint, j.id);
        DELETE FROM job_metadata m USING json_each_text(j.spec->'metadata') pair
        WHERE m.name = pair.key AND m.value = pair.value AND m.job = j.key;
    END LOOP;
    WITH gone AS (DELETE FROM runs WHERE job = ANY(keys) RETURNING *),
    takes AS (DELETE FROM stacks WHERE run = ANY(ARRAY(SELECT key FROM gone))),
    files AS (INSERT INTO forgotten_outputs SELECT DISTINCT job FROM gone WHERE output_count > 0)
    INSERT INTO forgotten_logs SELECT key FROM gone
    WHERE log_offset(log_end) > 0 OR (SELECT true FROM ray_sections WHERE run = gone.key LIMIT 1);
    WITH gone AS (DELETE FROM dependencies WHERE job = ANY(keys)),
    reusing AS (DELETE FROM reused_sweeps WHERE sweep = ANY(keys))
    INSERT INTO forgotten_sweeps SELECT job FROM sweeps WHERE job = ANY(keys);
    WITH gone AS (DELETE FROM events WHERE job = ANY(keys) RETURNING id)
    UPDATE timeline SET newest_removed = greatest(newest_removed, (SELECT max(id) FROM gone))
    WHERE (SELECT max(id) FROM gone) = (SELECT max(id) FROM events);
    DELETE FROM warnings WHERE job = ANY(keys);
    PERFORM forget_curves(keys);
    PERFORM purge_checkpoints(folders);
    DELETE FROM webhooks WHERE job = ANY(keys);
    DELETE FROM outbox WHERE job = ANY(keys);
    DELETE FROM idempotency_keys WHERE job = ANY(keys);
    DELETE FROM job_packages WHERE job = ANY(keys);
    PERFORM release_trees('job', keys), release_trees('outputs', keys);
    DELETE FROM job_aliases WHERE job = ANY(keys);
    IF keys IS NOT NULL THEN
        PERFORM purge_summaries(keys);
    END IF;
    DELETE FROM job_locks WHERE job = ANY(keys);
    RETURN coalesce(cardinality(keys), 0);
END $$;

CREATE FUNCTION purge_trials(sweep bigint) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    work integer := purge_jobs(ARRAY(
        SELECT job FROM ended WHERE job > sweep AND job < after_trials(sweep) LIMIT 1000));
BEGIN
    IF work < 1000 THEN
        DELETE FROM sweeps WHERE job = sweep;
        DELETE FROM forgotten_sweeps WHERE job = sweep;
    END IF;
    RETURN work + (sweep IS NOT NULL)::integer;
END $$;

-- The id of a live job that is to get the outputs of `target`, or of one of its trials; or null.
CREATE FUNCTION awaited_by(target bigint) RETURNS uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT l.id FROM dependencies d, LATERAL (SELECT * FROM live WHERE job = d.job OFFSET 0) l
            WHERE d.needs >= target AND d.needs < after_trials(target) LIMIT 1);
END $$;

CREATE FUNCTION delete_job(target bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- Its node may not have asked about its folder yet.
    INSERT INTO known_jobs (id) SELECT coalesce(checkpoint, id) FROM jobs WHERE key = target
    ON CONFLICT DO NOTHING;
    IF is_trial(target) THEN
        PERFORM refuse('job_is_trial');
    ELSIF purge_jobs(ARRAY[target]) = 0 AND EXISTS (SELECT FROM jobs WHERE key = target) THEN
        PERFORM refuse('job_is_live');
    ELSIF awaited_by(target) IS NOT NULL THEN
        PERFORM refuse('job_is_needed', ARRAY[left(awaited_by(target)::text, 8)]);
    ELSIF reused_by(target) IS NOT NULL THEN
        PERFORM refuse('sweep_is_reused', ARRAY[left(reused_by(target)::text, 8)]);
    END IF;
    PERFORM purge_trials(job) FROM forgotten_sweeps WHERE job = target;
END $$;

-- A job stays while it has a webhook to deliver, or while a job that comes after it, a descendant
-- or an ancestor, which may yet ask how it ended, is live. A sweep stays while another reuses it.
CREATE FUNCTION is_needed(target bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox WHERE job = target)
        OR awaited_by(target) IS NOT NULL OR reused_by(target) IS NOT NULL
        OR EXISTS (SELECT FROM lineage d
                   WHERE d.ancestor = target AND (SELECT true FROM live WHERE job = d.job))
        OR EXISTS (SELECT FROM live
                   WHERE job = ANY((SELECT ancestors FROM jobs WHERE key = target)::bigint[]));
END $$;

-- `keep` is --keep-jobs, or 0 for ever.
CREATE FUNCTION purge_expired_jobs(keep bigint) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    keys bigint[] := ARRAY(
        (SELECT job FROM ended WHERE expires_at <= now() AND NOT is_needed(job)
         ORDER BY expires_at LIMIT 250)
        UNION ALL
        (SELECT job FROM ended
         WHERE keep > 0 AND expires_at IS NULL AND finished_at <= now() - millis(keep)
           AND NOT is_needed(job)
         ORDER BY finished_at LIMIT 250));
BEGIN
    -- Look again, now that no submission can come to follow them.
    keys := ARRAY(SELECT job FROM ended WHERE job = ANY(keys) FOR UPDATE SKIP LOCKED);
    keys := ARRAY(SELECT key FROM unnest(keys) key WHERE awaited_by(key) IS NULL
                                                    AND reused_by(key) IS NULL);
    INSERT INTO event_horizons AS h
    SELECT owner, max((SELECT max(id) FROM events WHERE job = e.job))
    FROM ended e WHERE job = ANY(keys) GROUP BY owner
    ON CONFLICT (owner) DO UPDATE SET event = greatest(h.event, excluded.event);
    RETURN purge_jobs(keys);
END $$;

CREATE FUNCTION purge_logs() RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    forgotten bigint;
    work integer := 0;
    bytes bigint := 0;
    size integer;
    chunk bigint;
    moved bigint;
BEGIN
    FOR forgotten IN SELECT run FROM forgotten_logs ORDER BY run LIMIT 500 LOOP
        FOR chunk, size, moved IN SELECT end_position, octet_length(frames), blob FROM log_chunks
                                  WHERE run = forgotten ORDER BY end_position LOOP
            DELETE FROM log_chunks WHERE run = forgotten AND end_position = chunk;
            IF moved IS NOT NULL THEN
                PERFORM release_blobs(ARRAY[moved]);
            END IF;
            work := work + 1;
            bytes := bytes + size;
            IF work >= 5000 OR bytes >= 64 << 20 THEN
                RETURN work;
            END IF;
        END LOOP;
        bytes := bytes + purge_ray_logs(forgotten);
        DELETE FROM forgotten_logs WHERE run = forgotten;
        work := work + 1;
        EXIT WHEN bytes >= 64 << 20;
    END LOOP;
    RETURN work;
END $$;

CREATE FUNCTION purge_outputs() RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    forgotten bigint;
    work integer := 0;
    loosened bigint[];
BEGIN
    FOR forgotten IN SELECT job FROM forgotten_outputs ORDER BY job LIMIT 500 LOOP
        WITH gone AS (
            DELETE FROM outputs WHERE job = forgotten AND (attempt, path) <= (
                SELECT attempt, path FROM (SELECT * FROM outputs WHERE job = forgotten
                                           ORDER BY attempt, path LIMIT 2000) batch
                ORDER BY attempt DESC, path DESC LIMIT 1)
            RETURNING blob)
        SELECT coalesce(array_agg(blob), '{}') INTO loosened FROM gone;
        PERFORM release_blobs(loosened);
        DELETE FROM forgotten_outputs WHERE job = forgotten AND cardinality(loosened) < 2000;
        work := work + cardinality(loosened) + 1;
        EXIT WHEN work > 2000;
    END LOOP;
    RETURN work;
END $$;

CREATE FUNCTION purge_packages(keep bigint) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    p packages;
    work integer := 0;
BEGIN
    FOR p IN SELECT * FROM packages k
             WHERE keep > 0 AND used_at < now() - millis(keep)
               AND NOT EXISTS (SELECT FROM job_packages WHERE package = k.id AND owner = k.owner)
             LIMIT 100 FOR UPDATE SKIP LOCKED
    LOOP
        -- Look again, now that no submission or upload can come between.
        CONTINUE WHEN NOT pg_try_advisory_xact_lock(4, hashtext(p.id));
        CONTINUE WHEN EXISTS (SELECT FROM job_packages WHERE package = p.id AND owner = p.owner);
        DELETE FROM packages WHERE id = p.id AND owner = p.owner;
        DELETE FROM package_aliases WHERE package = p.id AND owner = p.owner;
        PERFORM release_blobs(ARRAY[p.blob]) WHERE NOT EXISTS (SELECT FROM packages WHERE id = p.id);
        work := work + 1;
    END LOOP;
    RETURN work;
END $$;

CREATE FUNCTION purge_locks(ttl bigint) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    keys bigint[] := ARRAY(
        SELECT key FROM locks k
        WHERE ttl > 0 AND created_at < now() - millis(ttl) - interval '1 hour'
          AND NOT EXISTS (SELECT FROM job_locks WHERE lock = k.key)
        LIMIT 500 FOR UPDATE SKIP LOCKED);
BEGIN
    DELETE FROM locks WHERE key = ANY(keys);
    RETURN cardinality(keys);
END $$;
