-- What workers report of their runs.

-- Its log chunk is `log_size` bytes of the batch's chunks, from `chunk_at` on.
CREATE TYPE report AS (
    run bigint, id bigint, node bigint, session text, clock bigint, running boolean, usage json, health json,
    log_start bigint[], log_end bigint[], log_size integer, chunk_at integer, after_gap boolean,
    ends boolean, exit_code integer, signal text, failure json, ended_ago bigint, log_sent bigint,
    progress text, result text, step integer, step_value json, unmatched_outputs bigint[],
    unkept_files json, dropped_outputs text, worked_alone boolean, stacks json, holds boolean,
    gpu_use json, curves json, curves_from bigint, curves_to bigint
);

CREATE FUNCTION chunk_follows(stored bigint[], start bigint[], after_gap boolean)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT start = stored OR (after_gap IS TRUE AND start[1] >= stored[1] AND start[2] >= stored[2]
                              AND start[3] >= stored[3])
$$;

CREATE FUNCTION is_report_of(p report, r runs) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT r.session = p.session AND p.node IN (0, r.node) AND p.id IN (0, r.id)
$$;

-- Takes a JSON array of reports of distinct runs, and returns a row for each, in order. A report of a
-- run that is over, or that is another node's, changes nothing. An end counts only if its chunk and
-- its curves do.
-- The node's poll decides what becomes of a run that is unknown, or that may be taken back.
-- `room` is what logs have left of --max-storage; it and `max_log` may be null. Each row has the
-- `growth` of all the logs.
CREATE FUNCTION report_runs(batch json, chunks bytea, max_log bigint, room bigint)
RETURNS TABLE (run bigint, log_position bigint, curves_position bigint, ended boolean, growth bigint)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    reports report[] := ARRAY(SELECT json_populate_recordset(NULL::report, batch));
    named bigint[] := ARRAY(SELECT run FROM unnest(reports));
    done record;
    dropped bigint := 0;
BEGIN
    PERFORM lock_jobs_of(named);
    WITH taken AS MATERIALIZED (
        SELECT p.*, r.job, r.log_end AS previous_end, logs, curves_follow,
               ends AND logs IS NOT FALSE AND curves_follow IS NOT FALSE AS closes,
               p.running AND r.started_at IS NULL AS starts, p.step > r.step AS arrives,
               p.holds AND r.held_at IS NULL
                   AND coalesce(r.stop_reason, 'hang') IN ('hang', 'debug_hold') AS begins_hold,
               p.progress <> coalesce(r.progress, '') AS progresses, r.log_tail,
               CASE WHEN logs THEN log_share(room, r.job, r.attempt, r.ranks) END AS share,
               -- A run that was stopped has not failed, unless a rank did so before it was told.
               -- One with a stop_failure has that, unless it ended by itself before it was told.
               CASE WHEN r.stop_reason IS NULL OR (r.stop_reason NOT IN ('cancel', 'hold_over')
                                                   AND r.stopped_at > now() - millis(ended_ago))
                    THEN p.failure
                    -- A keeper reports no success once it has heard of a stop. A rank may have
                    -- heard of it from another.
                    WHEN is_put_back(r.stop_reason) AND (p.failure IS NOT NULL OR r.ranks > 1)
                    THEN r.stop_failure
                    WHEN r.stop_reason = 'hang'
                    THEN merged(r.stop_failure, json_build_object('log_tail', p.failure->'log_tail'))
               END AS own_failure
        FROM unnest(reports) p, LATERAL (SELECT * FROM runs WHERE key = p.run OFFSET 0) r,
             LATERAL (SELECT CASE WHEN log_size > 0
                             THEN chunk_follows(r.log_end, log_start, after_gap)
                             -- A restore has taken some of the log back.
                             WHEN log_offset(r.log_end) < log_sent THEN false END AS logs,
                             curves_from <= coalesce(r.curves_end, 0) AS curves_follow) chunk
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
            curves_end = CASE WHEN curves_follow THEN greatest(curves_end, curves_to) ELSE curves_end END,
            usage = CASE WHEN p.usage IS NULL OR r.usage IS NULL THEN coalesce(p.usage, r.usage)
                         ELSE greater_usage(r.usage, p.usage) END,
            usage_at = CASE WHEN p.usage IS NULL THEN usage_at
                            WHEN r.usage IS NULL OR cpu_seconds(p.usage) > cpu_seconds(r.usage)
                            THEN now() ELSE usage_at END,
            progress = coalesce(p.progress, r.progress),
            gpu_use = CASE WHEN p.gpu_use IS NULL THEN r.gpu_use
                           ELSE add_gpu_reading(r.gpu_use, p.gpu_use) END,
            health = CASE WHEN p.health IS NULL THEN r.health
                          WHEN r.gap_causes & gap_cause('max_storage') > 0
                          THEN with_storage_warning(p.health)
                          WHEN p.health::text <> '{}' THEN p.health END,
            step = greatest(p.step, r.step),
            step_value = CASE WHEN arrives THEN p.step_value ELSE r.step_value END,
            finished_at = CASE WHEN closes THEN now() END,
            held_at = CASE WHEN begins_hold THEN now() ELSE held_at END,
            exit_code = CASE WHEN closes OR begins_hold THEN p.exit_code ELSE r.exit_code END,
            signal = CASE WHEN closes OR begins_hold THEN p.signal ELSE r.signal END,
            result = CASE WHEN closes THEN p.result END,
            unmatched_outputs = CASE WHEN closes THEN p.unmatched_outputs END,
            dropped_outputs = CASE WHEN closes THEN p.dropped_outputs END,
            worked_alone = CASE WHEN closes THEN p.worked_alone END,
            unkept_files = CASE WHEN closes THEN p.unkept_files END,
            failure = CASE WHEN held_at IS NOT NULL THEN r.failure
                           WHEN closes OR begins_hold THEN own_failure END,
            failed_at = CASE WHEN held_at IS NOT NULL THEN failed_at
                             WHEN (closes OR begins_hold) AND own_failure IS NOT NULL
                             THEN now() - millis(ended_ago) END
        -- With a plain equality, a plan made while `runs` was small may read all of it.
        FROM taken p WHERE r.key = ANY(ARRAY[p.run])
        RETURNING p.*, closes AND own_failure IS NULL AND r.ranks = 1 AS succeeds,
                  CASE WHEN r.rank = 0 THEN ms(r.finished_at) - ms(r.started_at) END AS length)
    -- Success implies the start, which saves a short job one transition.
    SELECT array_agg(job) FILTER (WHERE starts AND succeeds IS NOT TRUE) AS started,
           array_agg(run) FILTER (WHERE closes) AS closed,
           array_agg(job) FILTER (WHERE begins_hold AND own_failure IS NOT NULL) AS held,
           array_agg(run) FILTER (WHERE arrives) AS arrived,
           array_agg(run) FILTER (WHERE stacks IS NOT NULL) AS with_stacks,
           array_agg(run) FILTER (WHERE curves_follow AND curves IS NOT NULL) AS with_curves,
           json_agg(json_build_object('run', run, 'start', log_start, 'previous_end', previous_end,
                                      'share', share))
               FILTER (WHERE logs AND (log_start <> previous_end OR log_tail IS NOT NULL
                                       OR log_offset(log_end) > least(max_log, share))) AS overlong,
           sum(log_offset(log_end) - log_offset(previous_end)) FILTER (WHERE logs) AS printed,
           topics('l', array_agg(job) FILTER (WHERE logs))
           || topics('j', array_agg(job) FILTER (WHERE progresses))
           || topics('R', array_agg(length) FILTER (WHERE length IS NOT NULL)) AS topics
    INTO done FROM saved;

    IF done.overlong IS NOT NULL THEN
        SELECT sum(trim_log(o.run, start, previous_end, max_log, share)) INTO dropped
        FROM json_to_recordset(done.overlong)
             AS o (run bigint, start bigint[], previous_end bigint[], share bigint);
    END IF;
    IF done.with_stacks IS NOT NULL THEN
        PERFORM keep_take(p.run, take, p.clock)
        FROM unnest(reports) p, json_array_elements(p.stacks) take
        WHERE p.run = ANY(done.with_stacks);
    END IF;
    IF done.with_curves IS NOT NULL THEN
        PERFORM add_curve_pieces(p.run, p.curves) FROM unnest(reports) p
        WHERE p.run = ANY(done.with_curves);
    END IF;
    IF done.started IS NOT NULL THEN
        PERFORM apply_events(events_for(ARRAY(SELECT DISTINCT unnest(done.started)), 'start'));
    END IF;
    IF done.held IS NOT NULL THEN
        PERFORM follow_up(apply_events(events_for(ARRAY(SELECT DISTINCT unnest(done.held)), 'hold')));
    END IF;
    IF done.arrived IS NOT NULL THEN
        PERFORM pass_barrier(r) FROM (SELECT DISTINCT ON (job, step) r FROM runs r
                                      WHERE key = ANY(done.arrived)) arrivals;
    END IF;
    IF done.closed IS NOT NULL THEN
        PERFORM end_runs(done.closed);
    END IF;
    PERFORM announce(done.topics);
    RETURN QUERY SELECT p.run, coalesce(log_offset(r.log_end), 0), r.curves_end,
                        CASE WHEN r.key IS NULL THEN NOT EXISTS (
                                 SELECT FROM nodes WHERE key = p.node AND place IS NOT NULL)
                             WHEN r.open THEN false
                             WHEN r.lost_in_silence THEN NOT may_return(r.whole) ELSE true END,
                        (done.printed - dropped)::bigint
    FROM unnest(reports) p
    LEFT JOIN LATERAL (SELECT *, x AS whole FROM runs x WHERE key = p.run AND is_report_of(p, x)
                       OFFSET 0) r ON true;
END $$;
