-- A job remembers its token, an admin token its file, and a log's gap its cause. No row is rewritten.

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
