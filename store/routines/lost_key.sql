-- Going on with a new secret key. What the lost one sealed stays as it is, and never opens again.

-- No job with such secrets may be sent to a node from here on. Returns how many were ended for
-- that, or null, having changed nothing, while a server runs: it would seal more with the lost key.
CREATE FUNCTION replace_key(lost text, fresh text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    sealed bigint[];
    unsent bigint[];
    given_up job_event[];
BEGIN
    PERFORM FROM installation WHERE key_fingerprint = lost FOR UPDATE;
    IF NOT FOUND OR EXISTS (SELECT FROM leader, pg_stat_get_activity(backend)
                            WHERE expires_at > now()) THEN
        RETURN NULL;
    END IF;
    UPDATE installation SET key_fingerprint = fresh;
    sealed := ARRAY(SELECT job FROM live l
                    WHERE NOT is_sweep AND (SELECT octet_length(secrets) > 0 FROM jobs
                                            WHERE key = sweep_of(l.job))
                    ORDER BY job FOR UPDATE);
    -- One that runs has its secrets, and goes on, but as its last attempt.
    UPDATE live SET failures = 1e9, losses = 1e9 WHERE job = ANY(sealed);
    unsent := ARRAY(SELECT DISTINCT job FROM runs
                    WHERE job = ANY(sealed) AND open AND started_at IS NULL);
    PERFORM cancel_job(job) FROM unnest(unsent) job;
    given_up := ARRAY(
        SELECT (job, 'give_up',
                failure('launch', 'Its secrets were sealed with a key that has been lost.',
                        'Submit it again, with its secrets.'), NULL, NULL)::job_event
        FROM live WHERE job = ANY(sealed) AND state = 'queued');
    PERFORM follow_up(apply_events(given_up));
    RETURN cardinality(unsent) + cardinality(given_up);
END $$;
