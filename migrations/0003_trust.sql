-- Runs, GPUs and workers get identities that survive a restore and a restart, and nodes say what is
-- wrong with them.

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

-- The checkpoint folders that workers have been seen to hold. Only such a one is known to be unused
-- once its jobs are gone: any other may be of a job that a restore has dropped.
CREATE TABLE checkpoints (
    id uuid PRIMARY KEY,
    released_at timestamptz
);
CREATE INDEX checkpoints_released ON checkpoints (released_at) WHERE released_at IS NOT NULL;
