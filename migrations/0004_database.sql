-- What the service knows of its own database: that it has gone back in time, or is out of room.

-- See store/routines/timeline.sql.
CREATE TABLE timeline (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    mark text,                     -- Of the copy of the database, and its start, that was last used.
    newest_removed bigint NOT NULL -- The last event that was the newest of all when it was removed.
);
INSERT INTO timeline (newest_removed)
SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM event_ids;

-- An event whose id lies between these two was never in this database.
CREATE TABLE event_gaps (
    after bigint NOT NULL,
    before bigint PRIMARY KEY
);

-- See store/routines/room.sql, which also makes and drops the reserve. The row is always
-- there, since a change of it must need no new page.
CREATE TABLE room (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    full_since timestamptz,
    most_stored bigint -- In packages, logs and outputs, since then.
);
INSERT INTO room DEFAULT VALUES;
