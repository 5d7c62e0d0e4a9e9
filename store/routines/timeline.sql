-- A restore, or a failover to a standby that was behind, forgets events whose ids readers still
-- hold. Such ids must not be given again, and must be known for what they are.

-- Every connection calls this first. The mark changes with each way of going back, and also with a
-- plain restart, after which the gap holds only ids that nobody was given. No more than one event is
-- made in a microsecond, so the clock is beyond any forgotten id.
CREATE FUNCTION enter_timeline() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    here text := concat_ws(' ', ms(pg_postmaster_start_time()), 'timeline'::regclass::oid,
                           (SELECT oid FROM pg_database WHERE datname = current_database()));
    earlier timeline;
BEGIN
    IF (SELECT mark FROM timeline) = here THEN
        RETURN;
    END IF;
    SELECT * INTO earlier FROM timeline WHERE mark IS DISTINCT FROM here FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE timeline SET mark = here;
    IF earlier.mark IS NOT NULL OR earlier.newest_removed > 0 THEN
        -- Not from the sequence, which in a dump or on a standby is ahead of the events.
        INSERT INTO event_gaps
        VALUES (greatest((SELECT max(id) FROM events), (SELECT max(before) FROM event_gaps),
                         earlier.newest_removed),
                setval('event_ids', greatest(nextval('event_ids'), ms(now()) * 1000)));
    END IF;
END $$;
