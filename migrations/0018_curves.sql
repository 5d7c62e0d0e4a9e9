-- What jobs report over time. See store/routines/curves.sql.

-- One series, over all attempts. Its points are packed, so that reading it takes a few pages
-- however long it grew beside others, and a report rewrites only the short `recent`.
CREATE TABLE curves (
    job bigint NOT NULL,
    rank integer NOT NULL,
    name text COLLATE "C" NOT NULL,
    attempt integer NOT NULL,            -- Of its last point.
    base bigint NOT NULL DEFAULT 0,      -- Added to the numbers of that attempt's points.
    next_number bigint NOT NULL DEFAULT 0,
    thinnings bigint NOT NULL DEFAULT 0, -- So that two at once cannot both count.
    kept bytea NOT NULL DEFAULT '',
    recent bytea NOT NULL DEFAULT '',
    is_due boolean GENERATED ALWAYS AS (octet_length(recent) > 1400) STORED, -- To be thinned.
    PRIMARY KEY (job, rank, name)
) WITH (fillfactor = 60);
ALTER TABLE curves ALTER kept SET STORAGE EXTERNAL, ALTER recent SET STORAGE EXTERNAL;
CREATE INDEX due_curves ON curves (job) WHERE is_due;

-- What a job's curves lack: the first note of each kind.
CREATE TABLE curve_notes (
    job bigint NOT NULL,
    kind text NOT NULL,
    attempt integer NOT NULL,
    rank integer NOT NULL,
    note text NOT NULL,
    PRIMARY KEY (job, kind)
);

CREATE TABLE forgotten_curves (job bigint PRIMARY KEY);

-- Both are true or null. A run has its node's, as it was when the run was assigned.
ALTER TABLE nodes ADD lacks_curves boolean GENERATED ALWAYS AS (
    CASE WHEN inventory !~ '"abilities": ?\[[^]]*"curves"' THEN true END) STORED;
ALTER TABLE runs ADD lacks_curves boolean DEFAULT true;
ALTER TABLE runs ALTER lacks_curves DROP DEFAULT;

ALTER TABLE runs ADD curves_end bigint; -- How much of its node's spool of curves has come.
