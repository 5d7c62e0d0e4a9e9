-- A job is one row of `jobs`, which only a patch changes, and one row of `live` or of `ended`.
-- The live rows are narrow and apart from history, so that finished jobs slow nothing. There are
-- no foreign keys: they nearly triple the cost of a batch, and forget_jobs() is the only deleter.
-- Users' documents are text or json, never jsonb, which would reorder keys and rewrite numbers.

CREATE TABLE installation (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    key_fingerprint text NOT NULL
);

-- The scheduler's lease. Every write that only the leader may make checks the term.
CREATE TABLE leader (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    term bigint NOT NULL,
    backend integer,
    expires_at timestamptz NOT NULL
);
INSERT INTO leader (term, expires_at) VALUES (0, '-infinity');

-- Recent use and reservations, as the leader last stored them.
CREATE TABLE plan_memory (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    body text NOT NULL
);
INSERT INTO plan_memory (body) VALUES ('{}');

CREATE TABLE cluster_samples (
    time timestamptz PRIMARY KEY,
    running integer NOT NULL,
    queued integer NOT NULL,
    used_cpus double precision NOT NULL,
    used_gpus double precision NOT NULL,
    used_memory bigint NOT NULL,
    total_cpus double precision NOT NULL,
    total_gpus double precision NOT NULL,
    total_memory bigint NOT NULL
);

CREATE TABLE tokens (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    hash text NOT NULL UNIQUE,
    role text NOT NULL,
    owner text NOT NULL,
    account text,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    -- The row stays, so that a revoked --admin-token-file does not come back at the next start.
    revoked boolean NOT NULL DEFAULT false
);

CREATE TABLE queues (
    name text PRIMARY KEY,
    settings text NOT NULL
);
INSERT INTO queues VALUES ('default', '{}');

CREATE TABLE nodes (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    identity text NOT NULL,
    session text NOT NULL, -- A hash of its identity and boot id, which its requests must match.
    revision bigint NOT NULL DEFAULT 1, -- Raised by every join.
    address text,
    version text NOT NULL,
    inventory text NOT NULL,
    draining boolean NOT NULL DEFAULT false,
    departed boolean NOT NULL DEFAULT false,
    trouble text,
    free_disk bigint,
    clock_ahead bigint, -- Of the database's, in milliseconds.
    -- Its runs that were open when the newest of all runs was `looked_to`: see open_runs().
    were_open bigint[] NOT NULL DEFAULT '{}',
    looked_to bigint NOT NULL DEFAULT 0,
    seen_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);

-- Keys leave room after each job for the trials of a sweep: trial N has its sweep's key + 1 + N.
-- So any index on the key finds a sweep's trials, or skips them, and they keep its place in line.
CREATE TABLE jobs (
    key bigint GENERATED ALWAYS AS IDENTITY (START 131072 INCREMENT 131072) PRIMARY KEY,
    id uuid NOT NULL UNIQUE,
    owner text NOT NULL,
    account text,
    queue text NOT NULL,
    share_key text,
    name text,
    parent_id uuid,
    ancestors bigint[], -- The parent first.
    submitted_at timestamptz NOT NULL DEFAULT now(),
    spec json,       -- The very text that replies carry. Null for a trial that has its sweep's.
    secrets bytea,   -- Sealed. A trial has its sweep's, as it has its packages and locks.
    secret_names json,
    checkpoint uuid, -- Another job's id, when it resumes that job's checkpoint folder.
    index integer,   -- Of a trial, and of a job that runs one again.
    params json
);
CREATE INDEX jobs_by_owner ON jobs (owner, key);
CREATE INDEX jobs_by_queue ON jobs (queue, key);
CREATE INDEX jobs_by_name ON jobs (name, key) WHERE name IS NOT NULL;
CREATE INDEX jobs_by_parent ON jobs (parent_id, key) WHERE parent_id IS NOT NULL;
CREATE INDEX jobs_by_checkpoint ON jobs (checkpoint) WHERE checkpoint IS NOT NULL;

-- Every transition locks the job's row here first. Indexes are partial on `ready` and `placed`
-- rather than on `state`, so that a job's start updates none of them.
CREATE TABLE live (
    job bigint PRIMARY KEY,
    id uuid NOT NULL,
    owner text NOT NULL,
    state text NOT NULL DEFAULT 'queued',
    shape bigint NOT NULL,
    cache_key bigint NOT NULL,
    since timestamptz NOT NULL DEFAULT now(), -- When it last began to wait.
    held boolean NOT NULL DEFAULT false,
    not_before timestamptz,                   -- The end of its back-off.
    deadline timestamptz,                     -- The end of its queue_timeout.
    attempt integer NOT NULL DEFAULT 0,
    failures integer NOT NULL DEFAULT 0,      -- Attempts that count against `retries`,
    losses integer NOT NULL DEFAULT 0,        -- and against `node_loss_retries`.
    unmet integer NOT NULL DEFAULT 0,         -- How many of its `after` jobs are still live.
    gated boolean NOT NULL DEFAULT false,     -- A trial that its sweep has yet to let through.
    is_sweep boolean NOT NULL DEFAULT false,  -- It runs nothing, and has its trials' shape.
    placed boolean GENERATED ALWAYS AS (state <> 'queued' AND NOT is_sweep) STORED,
    ready boolean GENERATED ALWAYS AS (state = 'queued' AND NOT held AND not_before IS NULL
                                       AND unmet = 0 AND NOT gated AND NOT is_sweep) STORED
);
CREATE INDEX live_ready ON live (shape, job) WHERE ready;
CREATE INDEX live_placed ON live (job) WHERE placed;
CREATE INDEX live_by_owner ON live (owner, job);
CREATE INDEX live_held ON live (job) WHERE held;
CREATE INDEX live_not_before ON live (not_before) WHERE not_before IS NOT NULL;
CREATE INDEX live_deadline ON live (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX live_unmet ON live (job) WHERE unmet > 0;
CREATE INDEX live_gated ON live (job) WHERE gated;
CREATE INDEX live_sweeps ON live (job) WHERE is_sweep;

CREATE TABLE sweeps (
    job bigint PRIMARY KEY,
    trial_spec json NOT NULL,
    parallel integer,
    started_at timestamptz,
    total integer NOT NULL, -- Of its trials, and how many of them are so:
    gated integer NOT NULL,
    succeeded integer NOT NULL DEFAULT 0,
    failed integer NOT NULL DEFAULT 0,
    cancelled integer NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- `job` has `needs` under `after`.
CREATE TABLE dependencies (
    needs bigint NOT NULL,
    job bigint NOT NULL,
    condition text NOT NULL,
    PRIMARY KEY (needs, job)
);
CREATE INDEX dependencies_by_job ON dependencies (job, needs);

CREATE TABLE ended (
    job bigint PRIMARY KEY,
    owner text NOT NULL,
    state text NOT NULL,
    attempt integer NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz, -- From its own `keep`; null leaves it to --keep-jobs.
    exit_code integer,
    signal text,
    failure json
);
CREATE INDEX ended_by_state ON ended (state, job);
CREATE INDEX ended_by_owner ON ended (owner, state, job);
CREATE INDEX ended_by_age ON ended (finished_at) WHERE expires_at IS NULL;
CREATE INDEX ended_by_expiry ON ended (expires_at) WHERE expires_at IS NOT NULL;

-- One rank of one attempt on one node. A point in its log is an array of three offsets: stdout,
-- stderr and setup. All of the log is stored but what lies between gap_start and gap_end.
CREATE TABLE runs (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job bigint NOT NULL,
    attempt integer NOT NULL,
    rank integer NOT NULL,
    node bigint NOT NULL,
    node_name text NOT NULL,
    session text NOT NULL,
    gpus bigint NOT NULL,                -- A bit for each slot.
    revision integer NOT NULL DEFAULT 0, -- Raised when the worker must be told something.
    assigned_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    started_clock bigint,                -- The node's own clock, in the report of its start.
    finished_at timestamptz,
    open boolean GENERATED ALWAYS AS (finished_at IS NULL) STORED,
    usage json,
    health json,                         -- Null while it is busy and has no warnings.
    exit_code integer,
    signal text,
    failure json,
    log_end bigint[] NOT NULL DEFAULT '{0,0,0}',
    gap_start bigint[],
    gap_end bigint[],
    progress text,                       -- Both are JSON.
    result text,
    output_bytes bigint NOT NULL DEFAULT 0, -- Of the whole attempt, at its rank 0.
    output_count integer NOT NULL DEFAULT 0,
    -- For gangs.
    ranks integer NOT NULL DEFAULT 1,
    stopped_at timestamptz,              -- When another rank's end made it pointless.
    failed_at timestamptz,
    step integer NOT NULL DEFAULT 0,     -- The last barrier that it has reached, and with what.
    step_value json,
    passed json,                         -- At rank 0: the last barrier that all have reached.
    UNIQUE (job, attempt, rank)
) WITH (fillfactor = 85);
CREATE INDEX runs_open ON runs (node, key) WHERE open;
CREATE INDEX runs_by_node ON runs (node_name, job);

CREATE TABLE log_chunks (
    run bigint NOT NULL,
    end_position bigint NOT NULL, -- The sum of `ends`.
    starts bigint[] NOT NULL,
    ends bigint[] NOT NULL,
    frames bytea NOT NULL,
    PRIMARY KEY (run, end_position)
);
-- The default compression is several times slower than the disk.
ALTER TABLE log_chunks ALTER frames SET STORAGE EXTERNAL;

-- A sequence's order is not the order of commits. Every writer of an event holds this shared lock
-- until it commits, so a reader can tell from pg_locks when all ids up to some one are settled.
CREATE SEQUENCE event_ids;
CREATE FUNCTION next_event_id() RETURNS bigint LANGUAGE sql AS $$
    SELECT CASE WHEN pg_advisory_xact_lock_shared(5, 0) IS NOT NULL THEN nextval('event_ids') END
$$;

CREATE TABLE events (
    id bigint PRIMARY KEY DEFAULT next_event_id(),
    job bigint NOT NULL,
    type text NOT NULL,
    time timestamptz NOT NULL DEFAULT now(),
    data json NOT NULL
);
CREATE INDEX events_by_job ON events (job, id);

-- Each owner's newest event that retention has removed.
CREATE TABLE event_horizons (
    owner text PRIMARY KEY,
    event bigint NOT NULL
);

CREATE TABLE webhooks (
    job bigint PRIMARY KEY,
    url text NOT NULL,
    origin text NOT NULL, -- Its host and port, by which deliveries are limited.
    types text[] NOT NULL,
    secret bytea          -- Sealed.
);

CREATE TABLE outbox (
    event bigint PRIMARY KEY,
    job bigint NOT NULL,
    origin text NOT NULL,
    due timestamptz NOT NULL DEFAULT now(),
    tries integer NOT NULL DEFAULT 0
);
CREATE INDEX outbox_due ON outbox (origin, due);
CREATE INDEX outbox_by_job ON outbox (job);

-- A trigger, so that no way of writing an event can forget its webhook.
CREATE FUNCTION fill_outbox() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO outbox (event, job, origin)
    SELECT e.id, e.job, w.origin
    FROM added e, LATERAL (SELECT * FROM webhooks WHERE job = e.job OFFSET 0) w
    WHERE e.type = ANY(w.types);
    IF FOUND THEN
        RAISE INFO USING ERRCODE = 'JS000', MESSAGE = 'w0';
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER fill_outbox AFTER INSERT ON events REFERENCING NEW TABLE AS added
EXECUTE FUNCTION fill_outbox();

-- Those that hold now, and have been announced by an event.
CREATE TABLE warnings (
    job bigint NOT NULL,
    code text NOT NULL,
    message text NOT NULL,
    hint text,
    since timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (job, code)
);
CREATE INDEX warnings_by_code ON warnings (code, job);

-- A running job's token has kept asking about the unfinished `target`: evidence of a deadlock.
CREATE TABLE waits (
    job bigint NOT NULL,
    target bigint NOT NULL,
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    PRIMARY KEY (job, target)
);

CREATE TABLE lineage (
    ancestor bigint NOT NULL,
    job bigint NOT NULL,
    PRIMARY KEY (ancestor, job)
);

CREATE TABLE job_metadata (
    name text NOT NULL,
    value text NOT NULL,
    job bigint NOT NULL,
    PRIMARY KEY (name, value, job)
);

CREATE TABLE idempotency_keys (
    owner text NOT NULL,
    name text NOT NULL,
    request_hash text NOT NULL,
    job bigint NOT NULL,
    PRIMARY KEY (owner, name, job)
);
CREATE INDEX idempotency_keys_by_job ON idempotency_keys (job);

CREATE TABLE blobs (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Null once something refers to it; until then it is an upload, or garbage.
    loose_since timestamptz DEFAULT now()
);
CREATE INDEX blobs_loose ON blobs (loose_since) WHERE loose_since IS NOT NULL;

CREATE TABLE blob_chunks (
    blob bigint NOT NULL,
    number integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (blob, number)
);
ALTER TABLE blob_chunks ALTER data SET STORAGE EXTERNAL;

-- A row for each owner who uploaded the bytes, which are stored once.
CREATE TABLE packages (
    id text NOT NULL,
    owner text NOT NULL,
    blob bigint NOT NULL,
    size bigint NOT NULL,
    used_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (id, owner)
);

CREATE TABLE job_packages (
    job bigint NOT NULL,
    package text NOT NULL,
    owner text NOT NULL,
    PRIMARY KEY (job, package)
);
CREATE INDEX job_packages_by_package ON job_packages (package, owner);

-- The names that Ray's clients give to jobs and packages.
CREATE TABLE job_aliases (
    job bigint PRIMARY KEY,
    owner text NOT NULL,
    name text NOT NULL,
    document json NOT NULL, -- What they expect to be shown as they sent it.
    UNIQUE (name, owner)
);

CREATE TABLE package_aliases (
    owner text NOT NULL,
    name text NOT NULL,
    package text NOT NULL,
    PRIMARY KEY (owner, name)
);
CREATE INDEX package_aliases_by_package ON package_aliases (package, owner);

CREATE TABLE outputs (
    job bigint NOT NULL,
    attempt integer NOT NULL,
    path text COLLATE "C" NOT NULL,
    size bigint NOT NULL,
    sha256 text NOT NULL,
    blob bigint NOT NULL,
    PRIMARY KEY (job, attempt, path)
);

CREATE TABLE locks (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner text NOT NULL,
    request text NOT NULL,
    body json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX locks_by_request ON locks (owner, request, key);

CREATE TABLE job_locks (
    job bigint NOT NULL,
    request text NOT NULL,
    lock bigint NOT NULL,
    used_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (job, request)
);
CREATE INDEX job_locks_by_lock ON job_locks (lock);

-- Runs of forgotten jobs whose log chunks have yet to be removed.
CREATE TABLE forgotten_logs (
    run bigint PRIMARY KEY
);

-- Forgotten jobs whose outputs, or whose trials, have yet to be removed.
CREATE TABLE forgotten_outputs (
    job bigint PRIMARY KEY
);
CREATE TABLE forgotten_sweeps (
    job bigint PRIMARY KEY
);
