-- Runs, GPUs and workers get identities that survive a restore and a restart, and nodes say what is
-- wrong with them. The service learns when its database has gone back or is full, and a job
-- remembers its token. No row is rewritten.

ALTER TABLE runs
    ADD id bigint,       -- Random, since a restore makes keys repeat. Null for older runs.
    ADD gpu_ids text[],  -- What `gpus` stood for, once its node's list of GPUs has changed.
    ADD lost_in_silence boolean;
ALTER TABLE runs ALTER id SET DEFAULT 1 + (random() * 1e15)::bigint;

ALTER TABLE nodes
    ADD place text,      -- Tells its worker's folder from a copy. Null under protocol 1.
    ADD problems text,   -- JSON, as its worker sent it.
    ADD unreceived bigint[] NOT NULL DEFAULT '{}', -- Jobs that have long failed to reach it.
    ADD drained_gpus text[] NOT NULL DEFAULT '{}',
    ADD drained_slots bigint NOT NULL DEFAULT 0,   -- Their places in the present inventory.
    ADD conflict text,   -- Why another worker was last refused this name, and when.
    ADD conflict_at timestamptz;

ALTER TABLE live ADD avoid bigint; -- The node that lost its last attempt.

-- Jobs of which a node may hold something: a checkpoint folder that it has asked about, or a run that
-- was lost. Only such a job is known to be deleted once it is gone: a restore may have dropped any other.
CREATE TABLE known_jobs (
    id uuid PRIMARY KEY,
    released_at timestamptz
);
CREATE INDEX known_jobs_released ON known_jobs (released_at) WHERE released_at IS NOT NULL;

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

ALTER TABLE tokens
    ADD node text,               -- The one name that a worker's token may join as.
    ADD revoked_at timestamptz,  -- Null too for one that an earlier release revoked.
    ADD replaced_at timestamptz; -- When its --admin-token-file got another.

-- The token that each server's --admin-token-file last held. A place is HOST:PATH.
CREATE TABLE admin_token_files (
    place text PRIMARY KEY,
    token bigint NOT NULL
);

-- The token that submitted it, or its first ancestor; a trial has its sweep's. Null if that is
-- unknown, or was not its owner's: see is_disowned().
ALTER TABLE jobs ADD token bigint;

ALTER TABLE runs
    ADD gap_causes integer, -- Bits of enum gap_cause. Null with a gap: --max-log.
    -- While its log is past its share of --max-storage: the position up to which all of it stays,
    -- and how many bytes stay of its end.
    ADD log_head bigint,
    ADD log_tail bigint;
