-- The locked versions of an environment, on which all of a job's nodes agree.

-- Returns the job's lock for the request, which the first proposal to arrive becomes.
CREATE FUNCTION agree_on_lock(asking bigint, wanted text, proposal json, ttl bigint)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    j jobs;
    agreed bigint;
BEGIN
    asking := sweep_of(asking);
    agreed := (SELECT lock FROM job_locks WHERE job = asking AND request = wanted);
    SELECT * INTO j FROM jobs WHERE key = asking;
    IF agreed IS NULL AND proposal IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(3, hashtext(j.owner || wanted));
    END IF;
    IF agreed IS NULL AND (j.spec->'runtime_env'->>'refresh')::boolean IS NOT TRUE THEN
        SELECT key INTO agreed FROM locks
        WHERE owner = j.owner AND request = wanted AND (ttl = 0 OR created_at > now() - millis(ttl))
        ORDER BY key DESC LIMIT 1 FOR KEY SHARE;
    END IF;
    IF agreed IS NULL AND proposal IS NOT NULL THEN
        INSERT INTO locks (owner, request, body) VALUES (j.owner, wanted, proposal)
        RETURNING key INTO agreed;
    END IF;
    IF agreed IS NOT NULL THEN
        INSERT INTO job_locks VALUES (asking, wanted, agreed)
        ON CONFLICT (job, request) DO UPDATE SET used_at = now() RETURNING lock INTO agreed;
    END IF;
    RETURN (SELECT body::text FROM locks WHERE key = agreed);
END $$;
