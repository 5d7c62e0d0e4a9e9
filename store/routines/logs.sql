-- What is kept of a log: its head and a rolling tail, with one gap between them. Points of one log
-- compare as arrays do, since no offset ever falls.

-- As enum gap_cause of store/files.h.
CREATE FUNCTION gap_cause(name text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE name WHEN 'max_log' THEN 1 WHEN 'max_storage' THEN 2 WHEN 'node' THEN 4 END
$$;

CREATE FUNCTION causes_of_gap(r runs) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(r.gap_causes, CASE WHEN r.gap_end IS NULL THEN 0 ELSE gap_cause('max_log') END)
$$;

CREATE FUNCTION gap_size(r runs) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(log_offset(r.gap_end) - log_offset(r.gap_start), 0)
$$;

CREATE FUNCTION widen_gap(its_run bigint, first_start bigint[], last_end bigint[], causes integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE runs r SET gap_start = coalesce(gap_start, first_start), gap_end = last_end,
                      gap_causes = causes_of_gap(r) | causes
    WHERE key = its_run;
END $$;

-- Drops the chunks that lie wholly between two positions.
CREATE FUNCTION drop_chunks(r runs, head_end bigint, tail_start bigint, causes integer)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    first_start bigint[];
    last_end bigint[];
BEGIN
    WITH dropped AS (
        DELETE FROM log_chunks
        WHERE run = r.key AND end_position > greatest(head_end, log_offset(r.gap_end))
          AND end_position <= tail_start AND log_offset(starts) >= head_end
        RETURNING starts, ends)
    SELECT min(starts), max(ends) INTO first_start, last_end FROM dropped;
    IF last_end IS NOT NULL THEN
        PERFORM widen_gap(r.key, first_start, last_end, causes);
    END IF;
END $$;

-- As in common/protocol/log_frames.h.
CREATE FUNCTION frame_header(stream integer, size integer) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN size > 0 THEN int4send(stream << 24 | size) ELSE '' END
$$;

-- Makes a chunk end at the position `cut`, unless the one that spans it has at most `tolerated` bytes.
CREATE FUNCTION split_chunk(its_run bigint, cut bigint, tolerated bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c log_chunks;
    whole bytea;
    point bigint[];
    at integer := 0;
    stream integer;
    size integer;
    taken integer;
BEGIN
    SELECT * INTO c FROM log_chunks WHERE run = its_run AND end_position > cut
    ORDER BY end_position LIMIT 1;
    IF NOT FOUND OR log_offset(c.starts) >= cut
       OR c.end_position - log_offset(c.starts) <= tolerated THEN
        RETURN;
    END IF;
    whole := c.frames || ''; -- Fetched once, and not for each byte.
    point := c.starts;
    LOOP
        stream := get_byte(whole, at);
        size := (get_byte(whole, at + 1) << 16) + (get_byte(whole, at + 2) << 8)
                + get_byte(whole, at + 3);
        taken := least(size, cut - log_offset(point));
        point[stream + 1] := point[stream + 1] + taken;
        EXIT WHEN log_offset(point) = cut;
        at := at + 4 + size;
    END LOOP;
    INSERT INTO log_chunks
    VALUES (its_run, cut, c.starts, point,
            substr(whole, 1, at) || frame_header(stream, taken) || substr(whole, at + 5, taken));
    UPDATE log_chunks
    SET starts = point, frames = frame_header(stream, size - taken) || substr(whole, at + 5 + taken)
    WHERE run = its_run AND end_position = c.end_position;
END $$;

-- The node has dropped what lay between two points. Past a limit, the old tail goes too. Otherwise
-- what lies between two such holes stays, though only a read of the whole log finds it.
-- A node drops nothing for --max-log before half of that, nor of a log that stays within it.
CREATE FUNCTION join_node_gap(r runs, previous_end bigint[], start bigint[], max_log bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    is_past boolean := log_offset(previous_end) >= max_log / 2 AND log_offset(r.log_end) > max_log;
    causes integer := gap_cause(CASE WHEN is_past THEN 'max_log' ELSE 'node' END);
BEGIN
    IF causes_of_gap(r) | causes <> gap_cause('node') THEN
        PERFORM drop_chunks(r, coalesce(log_offset(r.gap_start), CASE WHEN is_past THEN max_log / 2 END,
                                        log_offset(previous_end)), log_offset(start), causes);
    END IF;
    PERFORM widen_gap(r.key, previous_end, start, causes);
END $$;

-- How far a run's head, and also its tail, may grow while logs have `room` under --max-storage. All
-- runs of a job or a sweep share one part of the room, so that no flood of one takes it all. However
-- full the store is, a job keeps enough to show why it failed.
CREATE FUNCTION log_share(room bigint, target bigint, attempt integer, ranks integer)
RETURNS bigint LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    parts bigint := attempt::bigint * ranks;
BEGIN
    IF is_trial(target) THEN
        parts := parts * (SELECT total FROM sweeps WHERE job = sweep_of(target));
    END IF;
    RETURN greatest(greatest(room / 8, 64 << 10) / parts, 256);
END $$;

-- A node knows nothing of what the server drops, so this joins the warnings that it reports.
CREATE FUNCTION with_storage_warning(health json) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT merged(health, json_build_object('warnings', coalesce(health::jsonb->'warnings', '[]')
        || jsonb_build_object(
            'code', 'log_truncated',
            'message', 'The job has printed more than its share of the room under --max-storage, '
                       'so its log lacks the middle.',
            'hint', 'Print less, delete finished jobs, or have the limit raised.')))
$$;

-- The share shrinks as others fill the store, but that only ever stops a log's growth: what it had
-- before is its head, and its tail never gets shorter. A null share is no limit.
CREATE FUNCTION keep_to_share(r runs, previous_end bigint, share bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    total bigint := log_offset(r.log_end);
    head_end bigint := coalesce(log_offset(r.gap_start),
                                greatest(coalesce(r.log_head, previous_end), share));
    old_tail_start bigint := coalesce(log_offset(r.gap_end), head_end);
    tail bigint := greatest(coalesce(r.log_tail, previous_end - old_tail_start),
                            least(share, total - old_tail_start));
BEGIN
    IF share IS NULL OR total <= share THEN
        UPDATE runs SET log_head = NULL, log_tail = NULL WHERE key = r.key;
        RETURN;
    END IF;
    IF total - tail > old_tail_start THEN
        PERFORM split_chunk(r.key, head_end, 0);
        PERFORM split_chunk(r.key, total - tail, tail / 4);
        PERFORM drop_chunks(r, head_end, total - tail, gap_cause('max_storage'));
    END IF;
    UPDATE runs SET log_head = head_end, log_tail = tail,
                    health = CASE WHEN (gap_causes & ~causes_of_gap(r)) = gap_cause('max_storage')
                                  THEN with_storage_warning(health) ELSE health END
    WHERE key = r.key;
END $$;

CREATE FUNCTION run_of(wanted bigint) RETURNS runs LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT r FROM runs r WHERE key = wanted);
END $$;

-- After a chunk that began at `start`, where the one before it ended at `previous_end`. The head and
-- the tail each get half of `max_log`, which may be null. Returns how much the gap has grown.
CREATE FUNCTION trim_log(its_run bigint, start bigint[], previous_end bigint[], max_log bigint,
                         share bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    r runs := run_of(its_run);
BEGIN
    IF start <> previous_end THEN
        PERFORM join_node_gap(r, previous_end, start, max_log);
    ELSIF log_offset(r.log_end) > max_log THEN
        PERFORM drop_chunks(r, coalesce(log_offset(r.gap_start), max_log / 2),
                            log_offset(r.log_end) - max_log / 2, gap_cause('max_log'));
    END IF;
    IF share IS NOT NULL OR r.log_tail IS NOT NULL THEN
        PERFORM keep_to_share(run_of(its_run), log_offset(previous_end), share);
    END IF;
    RETURN gap_size(run_of(its_run)) - gap_size(r);
END $$;
