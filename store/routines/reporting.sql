-- What workers report of their runs.

-- Its log chunk is `log_size` bytes of the batch's chunks, from `chunk_at` on.
CREATE TYPE report AS (
    run bigint, id bigint, node bigint, session text, clock bigint, running boolean, usage json, health json,
    log_start bigint[], log_end bigint[], log_size integer, chunk_at integer, after_gap boolean,
    ends boolean, exit_code integer, signal text, failure json, ended_ago bigint,
    progress text, result text, step integer, step_value json
);

-- Keeps the log's head and a rolling tail, each half of `max_log`, with one gap between them. The
-- run's last chunk began at `start`, and the one before it ended at `previous_end`.
CREATE FUNCTION trim_log(r runs, start bigint[], previous_end bigint[], max_log bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    head_end bigint := coalesce(log_offset(r.gap_start), max_log / 2);
    tail_start bigint := log_offset(r.log_end) - max_log / 2;
    first_start bigint[];
    last_end bigint[];
BEGIN
    -- What the node itself dropped is a gap too, so the old tail goes to join the two.
    IF start <> previous_end THEN
        tail_start := log_offset(start);
    END IF;
    -- Points of one log compare as arrays do, since no offset ever falls.
    WITH dropped AS (
        DELETE FROM log_chunks
        WHERE run = r.key AND end_position > greatest(head_end, log_offset(r.gap_end))
          AND end_position <= tail_start AND log_offset(starts) >= head_end
        RETURNING starts, ends)
    SELECT min(starts), max(ends) INTO first_start, last_end FROM dropped;

    IF start <> previous_end THEN
        first_start := coalesce(first_start, previous_end);
        last_end := start;
    END IF;
    UPDATE runs SET gap_start = coalesce(gap_start, first_start), gap_end = last_end
    WHERE key = r.key AND last_end IS NOT NULL;
END $$;

CREATE FUNCTION chunk_follows(stored bigint[], start bigint[], after_gap boolean)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT start = stored OR (after_gap IS TRUE AND start[1] >= stored[1] AND start[2] >= stored[2]
                              AND start[3] >= stored[3])
$$;

CREATE FUNCTION is_report_of(p report, r runs) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT r.session = p.session AND p.node IN (0, r.node) AND p.id IN (0, r.id)
$$;

-- Takes a JSON array of reports of distinct runs, and returns a row for each, in order. A report of a
-- run that is over, or that is another node's, changes nothing. An end counts only if its chunk does.
-- The node's poll decides what becomes of a run that is unknown, or that may be taken back.
CREATE FUNCTION report_runs(batch json, chunks bytea, max_log bigint)
RETURNS TABLE (run bigint, log_position bigint, ended boolean) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    reports report[] := ARRAY(SELECT json_populate_recordset(NULL::report, batch));
    named bigint[] := ARRAY(SELECT run FROM unnest(reports));
    done record;
BEGIN
    PERFORM lock_jobs_of(named);
    WITH taken AS MATERIALIZED (
        SELECT p.*, r.job, r.log_end AS previous_end, logs, ends AND logs IS NOT FALSE AS closes,
               p.running AND r.started_at IS NULL AS starts, p.step > r.step AS arrives,
               p.progress <> coalesce(r.progress, '') AS progresses,
               -- A run that was stopped has not failed, unless a rank did so before it was told.
               CASE WHEN r.stop_reason IS NULL OR (r.stop_reason = 'rank_ended'
                                                   AND r.stopped_at > now() - millis(ended_ago))
                    THEN p.failure END AS own_failure
        FROM unnest(reports) p, LATERAL (SELECT * FROM runs WHERE key = p.run OFFSET 0) r,
             LATERAL (SELECT CASE WHEN log_size > 0
                             THEN chunk_follows(r.log_end, log_start, after_gap) END AS logs) chunk
        WHERE is_report_of(p, r) AND r.open),
    logged AS (
        INSERT INTO log_chunks
        SELECT run, log_offset(log_end), log_start, log_end, substr(chunks, chunk_at + 1, log_size)
        FROM taken WHERE logs),
    saved AS (
        UPDATE runs r
        SET started_at = CASE WHEN starts THEN now() ELSE started_at END,
            started_clock = CASE WHEN starts THEN clock ELSE started_clock END,
            log_end = CASE WHEN logs THEN p.log_end ELSE r.log_end END,
            usage = coalesce(p.usage, r.usage), progress = coalesce(p.progress, r.progress),
            health = CASE WHEN p.health IS NULL THEN r.health
                          WHEN p.health::text <> '{}' THEN p.health END,
            step = greatest(p.step, r.step),
            step_value = CASE WHEN arrives THEN p.step_value ELSE r.step_value END,
            finished_at = CASE WHEN closes THEN now() END,
            exit_code = CASE WHEN closes THEN p.exit_code END,
            signal = CASE WHEN closes THEN p.signal END,
            result = CASE WHEN closes THEN p.result END,
            failure = CASE WHEN closes THEN own_failure END,
            failed_at = CASE WHEN closes AND own_failure IS NOT NULL
                             THEN now() - millis(ended_ago) END
        FROM taken p WHERE r.key = ANY(named) AND r.key = p.run
        RETURNING p.*, closes AND own_failure IS NULL AND r.ranks = 1 AS succeeds,
                  CASE WHEN r.rank = 0 THEN ms(r.finished_at) - ms(r.started_at) END AS length)
    -- Success implies the start, which saves a short job one transition.
    SELECT array_agg(job) FILTER (WHERE starts AND succeeds IS NOT TRUE) AS started,
           array_agg(run) FILTER (WHERE closes) AS closed,
           array_agg(run) FILTER (WHERE arrives) AS arrived,
           json_agg(json_build_object('run', run, 'start', log_start, 'previous_end', previous_end))
               FILTER (WHERE logs AND (log_start <> previous_end
                                       OR log_offset(log_end) > nullif(max_log, 0))) AS overlong,
           topics('l', array_agg(job) FILTER (WHERE logs))
           || topics('j', array_agg(job) FILTER (WHERE progresses))
           || topics('R', array_agg(length) FILTER (WHERE length IS NOT NULL)) AS topics
    INTO done FROM saved;

    IF done.overlong IS NOT NULL THEN
        PERFORM trim_log((SELECT r FROM runs r WHERE key = o.run), start, previous_end, max_log)
        FROM json_to_recordset(done.overlong) AS o (run bigint, start bigint[], previous_end bigint[]);
    END IF;
    IF done.started IS NOT NULL THEN
        PERFORM apply_events(events_for(ARRAY(SELECT DISTINCT unnest(done.started)), 'start'));
    END IF;
    IF done.arrived IS NOT NULL THEN
        PERFORM pass_barrier(r) FROM (SELECT DISTINCT ON (job, step) r FROM runs r
                                      WHERE key = ANY(done.arrived)) arrivals;
    END IF;
    IF done.closed IS NOT NULL THEN
        PERFORM end_runs(done.closed);
    END IF;
    PERFORM announce(done.topics);
    RETURN QUERY SELECT p.run, coalesce(log_offset(r.log_end), 0),
                        CASE WHEN r.key IS NULL THEN p.id = 0 WHEN r.open THEN false
                             WHEN r.lost_in_silence THEN NOT may_return(r.whole) ELSE true END
    FROM unnest(reports) p
    LEFT JOIN LATERAL (SELECT *, x AS whole FROM runs x WHERE key = p.run AND is_report_of(p, x)
                       OFFSET 0) r ON true;
END $$;
