--
-- PostgreSQL database dump
--

\restrict myFGlVp5VGAEf4Z7nrXOSLhfQftSlp649Ad1ZiYwgrX6ME4NGBCqHhIiBGb7vsl

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: runs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.runs (
    key bigint NOT NULL,
    job bigint NOT NULL,
    attempt integer NOT NULL,
    rank integer NOT NULL,
    node bigint NOT NULL,
    node_name text NOT NULL,
    session text NOT NULL,
    gpus bigint NOT NULL,
    revision integer DEFAULT 0 NOT NULL,
    assigned_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    started_clock bigint,
    finished_at timestamp with time zone,
    open boolean GENERATED ALWAYS AS ((finished_at IS NULL)) STORED,
    usage json,
    health json,
    exit_code integer,
    signal text,
    failure json,
    log_end bigint[] DEFAULT '{0,0,0}'::bigint[] NOT NULL,
    gap_start bigint[],
    gap_end bigint[],
    progress text,
    result text,
    output_bytes bigint DEFAULT 0 NOT NULL,
    output_count integer DEFAULT 0 NOT NULL,
    ranks integer DEFAULT 1 NOT NULL,
    stopped_at timestamp with time zone,
    failed_at timestamp with time zone,
    step integer DEFAULT 0 NOT NULL,
    step_value json,
    passed json
)
WITH (fillfactor='85');


--
-- Name: live; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.live (
    job bigint NOT NULL,
    id uuid NOT NULL,
    owner text NOT NULL,
    state text DEFAULT 'queued'::text NOT NULL,
    shape bigint NOT NULL,
    cache_key bigint NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL,
    held boolean DEFAULT false NOT NULL,
    not_before timestamp with time zone,
    deadline timestamp with time zone,
    attempt integer DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    losses integer DEFAULT 0 NOT NULL,
    unmet integer DEFAULT 0 NOT NULL,
    gated boolean DEFAULT false NOT NULL,
    is_sweep boolean DEFAULT false NOT NULL,
    placed boolean GENERATED ALWAYS AS (((state <> 'queued'::text) AND (NOT is_sweep))) STORED,
    ready boolean GENERATED ALWAYS AS (((state = 'queued'::text) AND (NOT held) AND (not_before IS NULL) AND (unmet = 0) AND (NOT gated) AND (NOT is_sweep))) STORED
);


--
-- Name: sweeps; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sweeps (
    job bigint NOT NULL,
    trial_spec json NOT NULL,
    parallel integer,
    started_at timestamp with time zone,
    total integer NOT NULL,
    gated integer NOT NULL,
    succeeded integer DEFAULT 0 NOT NULL,
    failed integer DEFAULT 0 NOT NULL,
    cancelled integer DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');


--
-- Name: next_event_id(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.next_event_id() RETURNS bigint
    LANGUAGE sql
    AS $$
    SELECT CASE WHEN pg_advisory_xact_lock_shared(5, 0) IS NOT NULL THEN nextval('event_ids') END
$$;


--
-- Name: events; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.events (
    id bigint DEFAULT public.next_event_id() NOT NULL,
    job bigint NOT NULL,
    type text NOT NULL,
    "time" timestamp with time zone DEFAULT now() NOT NULL,
    data json NOT NULL
);


--
-- Name: nodes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.nodes (
    key bigint NOT NULL,
    name text NOT NULL,
    identity text NOT NULL,
    session text NOT NULL,
    revision bigint DEFAULT 1 NOT NULL,
    address text,
    version text NOT NULL,
    inventory text NOT NULL,
    draining boolean DEFAULT false NOT NULL,
    departed boolean DEFAULT false NOT NULL,
    trouble text,
    free_disk bigint,
    clock_ahead bigint,
    were_open bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    looked_to bigint DEFAULT 0 NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL
)
WITH (fillfactor='50');


--
-- Name: outputs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.outputs (
    job bigint NOT NULL,
    attempt integer NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    size bigint NOT NULL,
    sha256 text NOT NULL,
    blob bigint NOT NULL
);


--
-- Name: jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.jobs (
    key bigint NOT NULL,
    id uuid NOT NULL,
    owner text NOT NULL,
    account text,
    queue text NOT NULL,
    share_key text,
    name text,
    parent_id uuid,
    ancestors bigint[],
    submitted_at timestamp with time zone DEFAULT now() NOT NULL,
    spec json,
    secrets bytea,
    secret_names json,
    checkpoint uuid,
    index integer,
    params json
);


--
-- Name: fill_outbox(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.fill_outbox() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: blob_chunks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.blob_chunks (
    blob bigint NOT NULL,
    number integer NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY public.blob_chunks ALTER COLUMN data SET STORAGE EXTERNAL;


--
-- Name: blobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.blobs (
    key bigint NOT NULL,
    loose_since timestamp with time zone DEFAULT now()
);


--
-- Name: blobs_key_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.blobs ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.blobs_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: cluster_samples; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cluster_samples (
    "time" timestamp with time zone NOT NULL,
    running integer NOT NULL,
    queued integer NOT NULL,
    used_cpus double precision NOT NULL,
    used_gpus double precision NOT NULL,
    used_memory bigint NOT NULL,
    total_cpus double precision NOT NULL,
    total_gpus double precision NOT NULL,
    total_memory bigint NOT NULL
);


--
-- Name: dependencies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.dependencies (
    needs bigint NOT NULL,
    job bigint NOT NULL,
    condition text NOT NULL
);


--
-- Name: ended; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ended (
    job bigint NOT NULL,
    owner text NOT NULL,
    state text NOT NULL,
    attempt integer NOT NULL,
    finished_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    exit_code integer,
    signal text,
    failure json
);


--
-- Name: event_horizons; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.event_horizons (
    owner text NOT NULL,
    event bigint NOT NULL
);


--
-- Name: event_ids; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.event_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: forgotten_logs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.forgotten_logs (
    run bigint NOT NULL
);


--
-- Name: forgotten_outputs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.forgotten_outputs (
    job bigint NOT NULL
);


--
-- Name: forgotten_sweeps; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.forgotten_sweeps (
    job bigint NOT NULL
);


--
-- Name: idempotency_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.idempotency_keys (
    owner text NOT NULL,
    name text NOT NULL,
    request_hash text NOT NULL,
    job bigint NOT NULL
);


--
-- Name: installation; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.installation (
    one boolean DEFAULT true NOT NULL,
    key_fingerprint text NOT NULL,
    CONSTRAINT installation_one_check CHECK (one)
);


--
-- Name: job_aliases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.job_aliases (
    job bigint NOT NULL,
    owner text NOT NULL,
    name text NOT NULL,
    document json NOT NULL
);


--
-- Name: job_locks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.job_locks (
    job bigint NOT NULL,
    request text NOT NULL,
    lock bigint NOT NULL,
    used_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: job_metadata; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.job_metadata (
    name text NOT NULL,
    value text NOT NULL,
    job bigint NOT NULL
);


--
-- Name: job_packages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.job_packages (
    job bigint NOT NULL,
    package text NOT NULL,
    owner text NOT NULL
);


--
-- Name: jobs_key_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.jobs ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.jobs_key_seq
    START WITH 131072
    INCREMENT BY 131072
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: leader; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.leader (
    one boolean DEFAULT true NOT NULL,
    term bigint NOT NULL,
    backend integer,
    expires_at timestamp with time zone NOT NULL,
    CONSTRAINT leader_one_check CHECK (one)
);


--
-- Name: lineage; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.lineage (
    ancestor bigint NOT NULL,
    job bigint NOT NULL
);


--
-- Name: locks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.locks (
    key bigint NOT NULL,
    owner text NOT NULL,
    request text NOT NULL,
    body json NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: locks_key_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.locks ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.locks_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: log_chunks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.log_chunks (
    run bigint NOT NULL,
    end_position bigint NOT NULL,
    starts bigint[] NOT NULL,
    ends bigint[] NOT NULL,
    frames bytea NOT NULL
);
ALTER TABLE ONLY public.log_chunks ALTER COLUMN frames SET STORAGE EXTERNAL;


--
-- Name: nodes_key_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.nodes ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.nodes_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: outbox; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.outbox (
    event bigint NOT NULL,
    job bigint NOT NULL,
    origin text NOT NULL,
    due timestamp with time zone DEFAULT now() NOT NULL,
    tries integer DEFAULT 0 NOT NULL
);


--
-- Name: package_aliases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.package_aliases (
    owner text NOT NULL,
    name text NOT NULL,
    package text NOT NULL
);


--
-- Name: packages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.packages (
    id text NOT NULL,
    owner text NOT NULL,
    blob bigint NOT NULL,
    size bigint NOT NULL,
    used_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: plan_memory; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.plan_memory (
    one boolean DEFAULT true NOT NULL,
    body text NOT NULL,
    CONSTRAINT plan_memory_one_check CHECK (one)
);


--
-- Name: queues; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.queues (
    name text NOT NULL,
    settings text NOT NULL
);


--
-- Name: runs_key_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.runs ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.runs_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: schema_migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.schema_migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: tokens; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tokens (
    key bigint NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    hash text NOT NULL,
    role text NOT NULL,
    owner text NOT NULL,
    account text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    revoked boolean DEFAULT false NOT NULL
);


--
-- Name: tokens_key_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.tokens ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tokens_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: waits; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.waits (
    job bigint NOT NULL,
    target bigint NOT NULL,
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL
);


--
-- Name: warnings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.warnings (
    job bigint NOT NULL,
    code text NOT NULL,
    message text NOT NULL,
    hint text,
    since timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: webhooks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhooks (
    job bigint NOT NULL,
    url text NOT NULL,
    origin text NOT NULL,
    types text[] NOT NULL,
    secret bytea
);


--
-- Data for Name: blob_chunks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.blob_chunks (blob, number, data) FROM stdin;
1	0	\\x776569676874730a
2	0	\\x1f8b08005c582e6b02ffedcecb0980301004d02dc5122284a49e58829ffe8d9ec4bb82f8de6596b9ccb6785eea4ace6776f7ecc6cb7df425d51a437ae1b7d896b5cd7d32fe690a000000000000000000be680746dbea3a00280000
3	0	\\x1f8b08005c582e6b02ffedcd310ac2400004c07bca11b49553437c81952f4869a16813e42eb1f2f11e69047b4570a6d9659bcdd3b02a97f051a9eada76ceea3d53da74af3eefbb75da8698c2174c653ce67a19fed32d5f87f11c9725368bc3be6fe223e6d33d000000000000000000f0e39e341df76f00280000
\.


--
-- Data for Name: blobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.blobs (key, loose_since) FROM stdin;
1	\N
2	\N
3	\N
\.


--
-- Data for Name: cluster_samples; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cluster_samples ("time", running, queued, used_cpus, used_gpus, used_memory, total_cpus, total_gpus, total_memory) FROM stdin;
2026-12-25 11:49:40+00	0	0	0	0	0	0	0	0
\.


--
-- Data for Name: dependencies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.dependencies (needs, job, condition) FROM stdin;
393216	524288	success
1572864	1703936	success
\.


--
-- Data for Name: ended; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.ended (job, owner, state, attempt, finished_at, expires_at, exit_code, signal, failure) FROM stdin;
131072	ada	succeeded	1	2026-12-25 11:49:46.557001+00	\N	0	\N	\N
262144	admin	succeeded	1	2026-12-25 11:49:46.921016+00	\N	0	\N	\N
393216	ada	succeeded	1	2026-12-25 11:49:47.022338+00	2126-12-01 11:49:47.022338+00	0	\N	\N
524288	ada	succeeded	1	2026-12-25 11:49:47.12398+00	\N	0	\N	\N
655361	ada	succeeded	1	2026-12-25 11:49:47.149632+00	infinity	0	\N	\N
655362	ada	failed	1	2026-12-25 11:49:47.170233+00	infinity	1	\N	{"kind":"exit","message":"The job exited with code 1.","hint":null,"log_tail":"2","rank":0}
655360	ada	failed	0	2026-12-25 11:49:47.170233+00	\N	\N	\N	{"kind" : "trials", "message" : "1 of its 2 trials did not succeed: 1 failed.", "hint" : "`jobsubmit status cdea4723` groups them by cause, and `jobsubmit rerun cdea4723 --failed` runs them again.", "log_tail" : null, "rank" : null}
786432	ada	failed	2	2026-12-25 11:49:48.438306+00	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 2","rank":0}
1048576	ada	succeeded	1	2026-12-25 11:49:48.51152+00	\N	0	\N	\N
917504	ada	succeeded	1	2026-12-25 11:49:48.566123+00	\N	0	\N	\N
1179648	ada	cancelled	1	2026-12-25 11:49:48.632777+00	\N	\N	SIGTERM	\N
1310720	ada	succeeded	1	2026-12-25 11:49:48.650358+00	\N	0	\N	\N
1441792	ada	succeeded	1	2026-12-25 11:49:48.723683+00	\N	0	\N	\N
\.


--
-- Data for Name: event_horizons; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.event_horizons (owner, event) FROM stdin;
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.events (id, job, type, "time", data) FROM stdin;
1	131072	job.queued	2026-12-25 11:49:45.901223+00	{}
2	131072	job.preparing	2026-12-25 11:49:45.919137+00	{"attempt" : 1, "node_names" : ["a"]}
3	131072	job.running	2026-12-25 11:49:46.544556+00	{"attempt" : 1}
4	131072	job.finished	2026-12-25 11:49:46.557001+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
5	262144	job.queued	2026-12-25 11:49:46.821976+00	{}
6	262144	job.preparing	2026-12-25 11:49:46.823675+00	{"attempt" : 1, "node_names" : ["gang-b","gang-a"]}
7	262144	job.running	2026-12-25 11:49:46.90703+00	{"attempt" : 1}
8	262144	job.finished	2026-12-25 11:49:46.921016+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
9	393216	job.queued	2026-12-25 11:49:46.929597+00	{}
10	393216	job.preparing	2026-12-25 11:49:46.9323+00	{"attempt" : 1, "node_names" : ["a"]}
11	393216	job.running	2026-12-25 11:49:46.947853+00	{"attempt" : 1}
12	393216	job.finished	2026-12-25 11:49:47.022338+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
13	524288	job.queued	2026-12-25 11:49:47.031699+00	{}
14	524288	job.preparing	2026-12-25 11:49:47.043271+00	{"attempt" : 1, "node_names" : ["a"]}
15	524288	job.running	2026-12-25 11:49:47.12398+00	{"attempt" : 1}
16	524288	job.finished	2026-12-25 11:49:47.12398+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
17	655360	job.queued	2026-12-25 11:49:47.129821+00	{}
18	655361	job.queued	2026-12-25 11:49:47.129821+00	{}
19	655362	job.queued	2026-12-25 11:49:47.129821+00	{}
20	655360	job.running	2026-12-25 11:49:47.138793+00	{"attempt": 0}
21	655361	job.preparing	2026-12-25 11:49:47.138793+00	{"attempt" : 1, "node_names" : ["a"]}
22	655361	job.running	2026-12-25 11:49:47.149632+00	{"attempt" : 1}
23	655361	job.finished	2026-12-25 11:49:47.149632+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
24	655362	job.preparing	2026-12-25 11:49:47.155184+00	{"attempt" : 1, "node_names" : ["a"]}
25	655362	job.running	2026-12-25 11:49:47.167761+00	{"attempt" : 1}
26	655362	job.finished	2026-12-25 11:49:47.170233+00	{"state" : "failed", "attempt" : 1, "exit_code" : 1, "signal" : null, "kind" : "exit", "message" : "The job exited with code 1."}
27	655360	job.finished	2026-12-25 11:49:47.170233+00	{"state" : "failed", "attempt" : 0, "exit_code" : null, "signal" : null, "kind" : "trials", "message" : "1 of its 2 trials did not succeed: 1 failed."}
28	786432	job.queued	2026-12-25 11:49:47.179391+00	{}
29	786432	job.preparing	2026-12-25 11:49:47.180658+00	{"attempt" : 1, "node_names" : ["a"]}
30	786432	job.running	2026-12-25 11:49:47.19234+00	{"attempt" : 1}
31	786432	job.retrying	2026-12-25 11:49:47.19234+00	{"attempt" : 1, "kind" : "exit", "message" : "The job exited with code 3.", "delay" : 1}
32	786432	job.preparing	2026-12-25 11:49:48.419194+00	{"attempt" : 2, "node_names" : ["a"]}
33	786432	job.running	2026-12-25 11:49:48.434557+00	{"attempt" : 2}
34	786432	job.finished	2026-12-25 11:49:48.438306+00	{"state" : "failed", "attempt" : 2, "exit_code" : 3, "signal" : null, "kind" : "exit", "message" : "The job exited with code 3."}
35	917504	job.queued	2026-12-25 11:49:48.444129+00	{}
36	917504	job.preparing	2026-12-25 11:49:48.445126+00	{"attempt" : 1, "node_names" : ["a"]}
37	917504	job.running	2026-12-25 11:49:48.467365+00	{"attempt" : 1}
38	1048576	job.queued	2026-12-25 11:49:48.483585+00	{}
39	1048576	job.preparing	2026-12-25 11:49:48.488334+00	{"attempt" : 1, "node_names" : ["a"]}
40	1048576	job.running	2026-12-25 11:49:48.51152+00	{"attempt" : 1}
41	1048576	job.finished	2026-12-25 11:49:48.51152+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
42	917504	job.finished	2026-12-25 11:49:48.566123+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
43	1179648	job.queued	2026-12-25 11:49:48.571205+00	{}
44	1179648	job.preparing	2026-12-25 11:49:48.578705+00	{"attempt" : 1, "node_names" : ["a"]}
45	1179648	job.running	2026-12-25 11:49:48.600221+00	{"attempt" : 1}
46	1179648	job.updated	2026-12-25 11:49:48.619248+00	{"state": "stopping"}
47	1179648	job.finished	2026-12-25 11:49:48.632777+00	{"state" : "cancelled", "attempt" : 1, "exit_code" : null, "signal" : "SIGTERM", "kind" : null, "message" : null}
48	1310720	job.queued	2026-12-25 11:49:48.638019+00	{}
49	1310720	job.preparing	2026-12-25 11:49:48.642527+00	{"attempt" : 1, "node_names" : ["a"]}
50	1310720	job.running	2026-12-25 11:49:48.650358+00	{"attempt" : 1}
51	1310720	job.finished	2026-12-25 11:49:48.650358+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
52	1441792	job.queued	2026-12-25 11:49:48.666552+00	{}
53	1441792	job.preparing	2026-12-25 11:49:48.670259+00	{"attempt" : 1, "node_names" : ["a"]}
54	1441792	job.running	2026-12-25 11:49:48.723683+00	{"attempt" : 1}
55	1441792	job.finished	2026-12-25 11:49:48.723683+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
56	1572864	job.queued	2026-12-25 11:49:48.74565+00	{}
57	1703936	job.queued	2026-12-25 11:49:48.751978+00	{}
58	1835008	job.queued	2026-12-25 11:49:48.764824+00	{}
59	1835008	job.updated	2026-12-25 11:49:48.769109+00	{"held" : true}
60	1572864	job.warning	2026-12-25 11:49:48.817804+00	{"code" : "infeasible", "message" : "Needs 1 GPU and 1 CPU on one node, but no node could hold that, even when idle; the closest is gang-a, with 0 GPUs.", "hint" : "Change what it asks for, or add a node that has it."}
\.


--
-- Data for Name: forgotten_logs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.forgotten_logs (run) FROM stdin;
\.


--
-- Data for Name: forgotten_outputs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.forgotten_outputs (job) FROM stdin;
\.


--
-- Data for Name: forgotten_sweeps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.forgotten_sweeps (job) FROM stdin;
\.


--
-- Data for Name: idempotency_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.idempotency_keys (owner, name, request_hash, job) FROM stdin;
ada	c1df3327fa8d980d7b1e8c30ebe9783a	5ef785fc9a7c5ede64b1a8fb2e726bc5b1454cb953f073b6478d248bbf71de20	1048576
ada	once	2b4b5994270a58eff2b88d4c1876340f9ce03ec775515687ed7431f4d84e26fb	1310720
\.


--
-- Data for Name: installation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.installation (one, key_fingerprint) FROM stdin;
t	855634144980f4027de76253f62b374010dd59b3fc858caf3108a8e9da356576
\.


--
-- Data for Name: job_aliases; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.job_aliases (job, owner, name, document) FROM stdin;
1441792	ada	from-ray	{"entrypoint":"echo ray","runtime_env":null,"metadata":null}
\.


--
-- Data for Name: job_locks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.job_locks (job, request, lock, used_at) FROM stdin;
131072	7fe8781519ec1adfb4c49a16ea2fbb804d9eec7867497f242674a6fb625e9c93	1	2026-12-25 11:49:46.496905+00
\.


--
-- Data for Name: job_metadata; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.job_metadata (name, value, job) FROM stdin;
team	vision	393216
\.


--
-- Data for Name: job_packages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.job_packages (job, package, owner) FROM stdin;
1572864	sha256:4c63e6fd98ab975324e542b9c3be3b3847fa7282954df1892bcd4f094496c20f	ada
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (key, id, owner, account, queue, share_key, name, parent_id, ancestors, submitted_at, spec, secrets, secret_names, checkpoint, index, params) FROM stdin;
131072	955dc4e5-88b0-410f-9d12-47b59eb8c6ed	ada	\N	default	\N	\N	\N	\N	2026-12-25 11:49:45.901223+00	{"entrypoint":"python -c 'import leaf'","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{"name":"a"},"runtime_env":{"pip":["leaf"]},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
262144	21e01cb0-61f7-4cb1-8a67-b177b8d6f8ba	admin	\N	default	\N	\N	\N	\N	2026-12-25 11:49:46.821976+00	{"entrypoint":"echo rank $JOBSUBMIT_RANK","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{"name":["gang-a","gang-b"]},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":2,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
393216	25ba69e4-f0bb-4452-b962-f4c378c8ef2f	ada	\N	vision	customer	naïve	\N	\N	2026-12-25 11:49:46.929597+00	{"entrypoint":"echo out; echo é >&2; echo 1 > $JOBSUBMIT_PROGRESS_FILE; echo weights > model.pt; echo '{\\"loss\\": 0.1}' > $JOBSUBMIT_RESULT_FILE","name":"naïve","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":["*.pt"],"queue":"vision","priority":0,"share_key":"customer","time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":3153600000,"metadata":{"team":"vision"},"webhook":{"url":"http://127.0.0.1:37125","events":["job.finished","job.warning"]}}	\N	\N	\N	\N	\N
524288	0c1334cb-8274-4681-b97a-739868f24105	ada	\N	default	\N	\N	\N	\N	2026-12-25 11:49:47.031699+00	{"entrypoint":"cat $JOBSUBMIT_INPUT_DIR/*/model.pt","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[{"job":"25ba69e4-f0bb-4452-b962-f4c378c8ef2f","on":"success"}],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
655360	cdea4723-2201-400c-bff1-66f143608572	ada	\N	default	\N	\N	\N	\N	2026-12-25 11:49:47.129821+00	{"entrypoint":"echo $LR; test $LR = 1","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":{"grid":{"LR":["1","2"]},"parallel":1},"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
655361	2fdfad9a-6c76-4d03-9b3c-99d5fa893671	ada	\N	default	\N	\N	cdea4723-2201-400c-bff1-66f143608572	{655360}	2026-12-25 11:49:47.129821+00	\N	\N	\N	\N	0	{"LR":"1"}
655362	ed9189f0-3815-4bd4-b898-2067cd286a67	ada	\N	default	\N	\N	cdea4723-2201-400c-bff1-66f143608572	{655360}	2026-12-25 11:49:47.129821+00	\N	\N	\N	\N	1	{"LR":"2"}
786432	60663462-f848-4a66-b90d-7fe2e60ea838	ada	\N	default	\N	\N	\N	\N	2026-12-25 11:49:47.179391+00	{"entrypoint":"echo attempt $JOBSUBMIT_ATTEMPT; exit 3","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":1,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
917504	e79f1eed-c68b-41c2-9462-b5ee4e85301f	ada	\N	default	\N	\N	\N	\N	2026-12-25 11:49:48.444129+00	{"entrypoint":"jobsubmit run -- echo child","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1048576	bfe8dc3e-9156-46e8-8c44-dd27bac566de	ada	\N	default	\N	\N	e79f1eed-c68b-41c2-9462-b5ee4e85301f	{917504}	2026-12-25 11:49:48.483585+00	{"entrypoint":["echo","child"],"name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1179648	767e7387-3fb0-4b05-bd1f-181406b47864	ada	\N	default	\N	\N	\N	\N	2026-12-25 11:49:48.571205+00	{"entrypoint":"sleep 600","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1310720	ffcd1d44-ce15-48ba-b5f7-440b7debd408	ada	\N	default	\N	\N	\N	\N	2026-12-25 11:49:48.638019+00	{"entrypoint":"true","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1441792	e1d3192c-6370-4d56-b197-71636f01d3eb	ada	\N	default	\N	from-ray	\N	\N	2026-12-25 11:49:48.666552+00	{"entrypoint":"echo ray","name":"from-ray","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{"env_vars":{"RAY_JOB_CONFIG_JSON_ENV_VAR":"{\\"metadata\\":{\\"job_submission_id\\":\\"from-ray\\",\\"job_name\\":\\"from-ray\\"},\\"runtime_env\\":{},\\"default_resources\\":true}","RAY_ADDRESS":"local"},"expand_env_vars":true},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":3,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1572864	d14b2309-da5c-4739-b025-8605269e670c	ada	\N	default	\N	waiting	\N	\N	2026-12-25 11:49:48.74565+00	{"entrypoint":"sh run.sh","name":"waiting","resources":{"cpus":1,"gpus":1,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{"working_dir":"sha256:4c63e6fd98ab975324e542b9c3be3b3847fa7282954df1892bcd4f094496c20f"},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\\xd90575ab54bbaf4c331223f89acfce2c0fdd493aa15ce2e33dd7580cd047779ebcb71a950fe61316cce14efd3403	["KEY"]	\N	\N	\N
1703936	6605cdc5-afdc-4b6c-99ad-c870ac84b35f	ada	\N	default	\N	follower	\N	\N	2026-12-25 11:49:48.751978+00	{"entrypoint":"echo later","name":"follower","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[{"job":"d14b2309-da5c-4739-b025-8605269e670c","on":"success"}],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1835008	f9b4b953-d90c-4c38-9c8e-ce95693746ac	ada	\N	default	\N	held	\N	\N	2026-12-25 11:49:48.764824+00	{"entrypoint":"true","name":"held","resources":{"cpus":1,"gpus":1,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
\.


--
-- Data for Name: leader; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.leader (one, term, backend, expires_at) FROM stdin;
t	1	29532	2026-12-25 11:49:52.615593+00
\.


--
-- Data for Name: lineage; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.lineage (ancestor, job) FROM stdin;
655360	655361
655360	655362
917504	1048576
\.


--
-- Data for Name: live; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.live (job, id, owner, state, shape, cache_key, since, held, not_before, deadline, attempt, failures, losses, unmet, gated, is_sweep) FROM stdin;
1572864	d14b2309-da5c-4739-b025-8605269e670c	ada	queued	8417151012443591576	749480840440587171	2026-12-25 11:49:48.74565+00	f	\N	\N	0	0	0	0	f	f
1703936	6605cdc5-afdc-4b6c-99ad-c870ac84b35f	ada	queued	7628351128426167310	0	2026-12-25 11:49:48.751978+00	f	\N	\N	0	0	0	1	f	f
1835008	f9b4b953-d90c-4c38-9c8e-ce95693746ac	ada	queued	8417151012443591576	0	2026-12-25 11:49:48.769109+00	t	\N	\N	0	0	0	0	f	f
\.


--
-- Data for Name: locks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.locks (key, owner, request, body, created_at) FROM stdin;
1	ada	7fe8781519ec1adfb4c49a16ea2fbb804d9eec7867497f242674a6fb625e9c93	{"packages":[{"name":"leaf","version":"1.0","manager":"pip"}]}	2026-12-25 11:49:46.496905+00
\.


--
-- Data for Name: log_chunks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.log_chunks (run, end_position, starts, ends, frames) FROM stdin;
1	130	{0,0,0}	{0,0,130}	\\x0200001a4275696c64696e672074686520656e7669726f6e6d656e742e0a02000068242075762076656e76202d2d7175696574202d2d707974686f6e202f7573722f62696e2f707974686f6e33202f746d702f6a732d76613666337432382f612f63616368652f726f6f742f656e7669726f6e6d656e74732f3438643063383936373134352f656e760a
1	300	{0,0,130}	{0,0,300}	\\x020000aa242075762070697020696e7374616c6c202d2d707974686f6e202f746d702f6a732d76613666337432382f612f63616368652f726f6f742f656e7669726f6e6d656e74732f3438643063383936373134352f656e762f62696e2f707974686f6e202d2d6e6f2d736f7572636573202d2d636f6d70696c652d62797465636f6465202d2d72656672657368202d72202e6a6f627375626d69742d726571756972656d656e74732e7478740a
1	396	{0,0,300}	{0,0,396}	\\x020000605573696e6720507974686f6e20332e31312e3220656e7669726f6e6d656e742061743a202f746d702f6a732d76613666337432382f612f63616368652f726f6f742f656e7669726f6e6d656e74732f3438643063383936373134352f656e760a
1	475	{0,0,396}	{0,0,475}	\\x0200001a5265736f6c7665642031207061636b61676520696e20366d730a0200001a50726570617265642031207061636b61676520696e20336d730a0200001b496e7374616c6c65642031207061636b61676520696e20316d730a
1	521	{0,0,475}	{0,0,521}	\\x0200002e42797465636f646520636f6d70696c656420312066696c6520696e2033366d730a202b206c6561663d3d312e300a
1	749	{0,0,521}	{0,0,749}	\\x020000e4242075762070697020696e7374616c6c202d2d7175696574202d2d6e6f2d64657073202d2d707974686f6e202f746d702f6a732d76613666337432382f612f63616368652f726f6f742f656e7669726f6e6d656e74732f3438643063383936373134352f656e762f62696e2f707974686f6e202f7573722f73686172652f707974686f6e2d776865656c732f7069702d32332e302e312d7079332d6e6f6e652d616e792e77686c202f7573722f73686172652f707974686f6e2d776865656c732f7365747570746f6f6c732d36362e312e312d7079332d6e6f6e652d616e792e77686c0a
1	781	{0,0,749}	{0,0,781}	\\x020000204275696c742074686520656e7669726f6e6d656e7420696e203531396d732e0a
2	82	{0,0,0}	{0,0,82}	\\x020000526a6f627375626d69743a2052616e6b2030206f6620322c206f6e2067616e672d62206174203132372e302e302e3120286c6f292c20686173207265616368656420746865206f746865722072616e6b732e0a
3	82	{0,0,0}	{0,0,82}	\\x020000526a6f627375626d69743a2052616e6b2031206f6620322c206f6e2067616e672d61206174203132372e302e302e3120286c6f292c20686173207265616368656420746865206f746865722072616e6b732e0a
2	89	{0,0,82}	{7,0,82}	\\x0000000772616e6b20300a
3	89	{0,0,82}	{7,0,82}	\\x0000000772616e6b20310a
4	7	{0,0,0}	{4,3,0}	\\x000000046f75740a01000003c3a90a
4	32	{4,3,0}	{4,3,25}	\\x0200001955706c6f6164696e672031206f75747075742c203820422e0a
5	40	{0,0,0}	{0,0,40}	\\x020000284665746368696e672031206f7574707574206f66206a6f622032356261363965342c203820422e0a
5	48	{0,0,40}	{8,0,40}	\\x00000008776569676874730a
6	2	{0,0,0}	{2,0,0}	\\x00000002310a
7	2	{0,0,0}	{2,0,0}	\\x00000002320a
8	10	{0,0,0}	{10,0,0}	\\x0000000a617474656d707420310a
9	10	{0,0,0}	{10,0,0}	\\x0000000a617474656d707420320a
10	63	{0,0,0}	{0,63,0}	\\x0100003f6a6f627375626d69743a205375626d6974746564206a6f622062666538646333652d393135362d343665382d386334342d6464323762616335363664652e0a
11	6	{0,0,0}	{6,0,0}	\\x000000066368696c640a
10	88	{0,63,0}	{0,88,0}	\\x010000196a6f627375626d69743a2053746172746564206f6e20612e0a
10	94	{0,88,0}	{6,88,0}	\\x000000066368696c640a
10	138	{6,88,0}	{6,132,0}	\\x0100002c6a6f627375626d69743a204a6f62206266653864633365207375636365656465642061667465722030732e0a
14	227	{0,0,0}	{0,0,227}	\\x020000e354686973206a6f622061736b656420666f72206e6f207265736f75726365732c20736f20697420676f742069747320717565756527732064656661756c743a2031204350552c2030204750557320616e64206e6f206c696d6974206f6e206d656d6f72792e2049747320526179207461736b7320616e64206163746f727320736861726520746861742e2041736b20666f72206d6f72652077697468202d2d656e747279706f696e742d6e756d2d637075732c202d2d656e747279706f696e742d6e756d2d6770757320616e64202d2d656e747279706f696e742d6d656d6f72792e0a
14	231	{0,0,227}	{4,0,227}	\\x000000047261790a
\.


--
-- Data for Name: nodes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.nodes (key, name, identity, session, revision, address, version, inventory, draining, departed, trouble, free_disk, clock_ahead, were_open, looked_to, seen_at) FROM stdin;
1	a	d6a1ee4e7a661800da26c1764b8b69dcc54f05c7cb007b0e1cab8f15d041c9aa	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"a"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	84217241600	-1	{}	0	2026-12-25 11:49:48.77799+00
2	gang-b	3769d9f4df8caa22c1dab0044b722ef45e35bf4bc99b42f0495116ab7d256f8f	e5fd6fff480bf9fc3744ca1aec0f95e1876e592dfa8da28bd27af8a66273d149	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"gang-b"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	84192059392	0	{}	1	2026-12-25 11:49:48.80996+00
3	gang-a	1d167d1047b2319777772c79c9d4e9e6ca58620ef0906001aeacfe02bb31072d	f8da1567e7dbf340936d2223fe57434c864c55eae1a82285c4d2e5943c8dac33	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"gang-a"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	84192026624	-1	{}	1	2026-12-25 11:49:48.841632+00
\.


--
-- Data for Name: outbox; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.outbox (event, job, origin, due, tries) FROM stdin;
\.


--
-- Data for Name: outputs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.outputs (job, attempt, path, size, sha256, blob) FROM stdin;
393216	1	model.pt	8	1b465fa6b6bcbc06a3199e3d2d8aec35d37494a712f888b6d5536684dd89d0f0	1
\.


--
-- Data for Name: package_aliases; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.package_aliases (owner, name, package) FROM stdin;
ada	code.zip	sha256:bd52db3a11e37fa383d761779a19536df38b3e8f2e75eace2909c241eff9fd63
\.


--
-- Data for Name: packages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.packages (id, owner, blob, size, used_at) FROM stdin;
sha256:bd52db3a11e37fa383d761779a19536df38b3e8f2e75eace2909c241eff9fd63	ada	2	91	2026-12-25 11:49:48.662759+00
sha256:4c63e6fd98ab975324e542b9c3be3b3847fa7282954df1892bcd4f094496c20f	ada	3	122	2026-12-25 11:49:48.742946+00
\.


--
-- Data for Name: plan_memory; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.plan_memory (one, body) FROM stdin;
t	{"now":1798199387616,"turns":14,"standings":[{"owner":"ada","turn":14,"share":0.0,"recent_share":4.3511468835725245e-06,"longest_waiter":0,"waiting_since":0,"insistent":false},{"owner":"admin","turn":4,"share":0.0,"recent_share":4.090909283331779e-07,"longest_waiter":0,"waiting_since":0,"insistent":false}],"reservations":[]}
\.


--
-- Data for Name: queues; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.queues (name, settings) FROM stdin;
default	{}
vision	{"name":"vision","max_priority":5,"cpus_per_gpu":null,"default_time_limit":null,"max_time_limit":null,"default_resources":null,"node_selector":{},"weights":{},"limits":{"cpus":null,"gpus":null,"memory":null,"running":null,"queued":null},"owner_limits":{"cpus":null,"gpus":4,"memory":null,"running":null,"queued":null},"share_key_limits":{"cpus":null,"gpus":null,"memory":null,"running":null,"queued":null}}
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.runs (key, job, attempt, rank, node, node_name, session, gpus, revision, assigned_at, started_at, started_clock, finished_at, usage, health, exit_code, signal, failure, log_end, gap_start, gap_end, progress, result, output_bytes, output_count, ranks, stopped_at, failed_at, step, step_value, passed) FROM stdin;
5	524288	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:47.043271+00	2026-12-25 11:49:47.12398+00	\N	2026-12-25 11:49:47.12398+00	{"cpu_seconds":0.004,"peak_memory":8318976}	\N	0	\N	\N	{8,0,40}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
6	655361	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:47.138793+00	2026-12-25 11:49:47.149632+00	\N	2026-12-25 11:49:47.149632+00	{"cpu_seconds":0.002,"peak_memory":7487488}	\N	0	\N	\N	{2,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
7	655362	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:47.155184+00	2026-12-25 11:49:47.167761+00	2379163	2026-12-25 11:49:47.170233+00	{"cpu_seconds":0.002,"peak_memory":7618560}	\N	1	\N	{"kind":"exit","message":"The job exited with code 1.","hint":null,"log_tail":"2","rank":0}	{2,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 11:49:47.163233+00	0	\N	\N
8	786432	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:47.180658+00	2026-12-25 11:49:47.19234+00	2379187	2026-12-25 11:49:47.19234+00	{"cpu_seconds":0.002,"peak_memory":11333632}	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 1","rank":0}	{10,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 11:49:47.18734+00	0	\N	\N
1	131072	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:45.919137+00	2026-12-25 11:49:46.544556+00	2378540	2026-12-25 11:49:46.557001+00	{"cpu_seconds":0.028,"peak_memory":8773632}	\N	0	\N	\N	{0,0,781}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
2	262144	1	0	2	gang-b	e5fd6fff480bf9fc3744ca1aec0f95e1876e592dfa8da28bd27af8a66273d149	0	3	2026-12-25 11:49:46.823675+00	2026-12-25 11:49:46.90703+00	2378902	2026-12-25 11:49:46.90703+00	{"cpu_seconds":0.003,"peak_memory":8036352}	\N	0	\N	\N	{7,0,82}	\N	\N	\N	\N	0	0	2	\N	\N	3	{}	{"step" : 3, "values" : [{},{}]}
3	262144	1	1	3	gang-a	f8da1567e7dbf340936d2223fe57434c864c55eae1a82285c4d2e5943c8dac33	0	3	2026-12-25 11:49:46.823675+00	2026-12-25 11:49:46.921016+00	2378916	2026-12-25 11:49:46.921016+00	{"cpu_seconds":0.003,"peak_memory":7954432}	\N	0	\N	\N	{7,0,82}	\N	\N	\N	\N	0	0	2	\N	\N	3	{}	\N
9	786432	2	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:48.419194+00	2026-12-25 11:49:48.434557+00	2380430	2026-12-25 11:49:48.438306+00	{"cpu_seconds":0.003,"peak_memory":7487488}	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 2","rank":0}	{10,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 11:49:48.429306+00	0	\N	\N
11	1048576	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:48.488334+00	2026-12-25 11:49:48.51152+00	\N	2026-12-25 11:49:48.51152+00	{"cpu_seconds":0.002,"peak_memory":7487488}	\N	0	\N	\N	{6,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
12	1179648	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	1	2026-12-25 11:49:48.578705+00	2026-12-25 11:49:48.600221+00	2380596	2026-12-25 11:49:48.632777+00	{"cpu_seconds":0.004,"peak_memory":11321344}	\N	\N	SIGTERM	\N	{0,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 11:49:48.625777+00	0	\N	\N
4	393216	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:46.9323+00	2026-12-25 11:49:46.947853+00	2378943	2026-12-25 11:49:47.022338+00	{"cpu_seconds":0.003,"peak_memory":7487488}	\N	0	\N	\N	{4,3,25}	\N	\N	1	{"loss":0.1}	8	1	1	\N	\N	0	\N	\N
13	1310720	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:48.642527+00	2026-12-25 11:49:48.650358+00	\N	2026-12-25 11:49:48.650358+00	{"cpu_seconds":0.002,"peak_memory":7618560}	\N	0	\N	\N	{0,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
10	917504	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:48.445126+00	2026-12-25 11:49:48.467365+00	2380463	2026-12-25 11:49:48.566123+00	{"cpu_seconds":0.063,"peak_memory":24829952}	\N	0	\N	\N	{6,132,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
14	1441792	1	0	1	a	d23072aba548a0f6a26ccf1fbc58911ea4711ee3e96a9f068d324134d7d43c74	0	0	2026-12-25 11:49:48.670259+00	2026-12-25 11:49:48.723683+00	\N	2026-12-25 11:49:48.723683+00	{"cpu_seconds":0.002,"peak_memory":8011776}	\N	0	\N	\N	{4,0,227}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
\.


--
-- Data for Name: schema_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.schema_migrations (version, applied_at) FROM stdin;
1	2026-12-25 11:49:45.493263+00
\.


--
-- Data for Name: sweeps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sweeps (job, trial_spec, parallel, started_at, total, gated, succeeded, failed, cancelled) FROM stdin;
655360	{"entrypoint":"echo $LR; test $LR = 1","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	1	2026-12-25 11:49:47.138793+00	2	0	1	1	0
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tokens (key, id, hash, role, owner, account, created_at, expires_at, revoked) FROM stdin;
1	2e1bb5af-014b-4eed-a449-41cfba08c8fd	e429b2b8b6d2df5ba789d95b6235fbf6d434aecfa2a1217048f63e0eb8cfa623	admin	admin	\N	2026-12-25 11:49:45.614832+00	\N	f
2	7f74dd3a-2f0b-46cc-acc7-33c16d832ff1	7068e83736ad7d6e8116cfa00725bb91b43795cd0344a115174551b6c9bc365c	user	ada	\N	2026-12-25 11:49:45.706145+00	2126-12-01 11:49:45.706145+00	f
3	23ad6744-479f-428f-84da-fbac47b109ac	d668983c307bada90106545a40153e7407cbc7a7cc3a0796695549aa1f74ea70	worker	nodes	\N	2026-12-25 11:49:45.710405+00	\N	f
\.


--
-- Data for Name: waits; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.waits (job, target, first_at, last_at) FROM stdin;
\.


--
-- Data for Name: warnings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.warnings (job, code, message, hint, since) FROM stdin;
1572864	infeasible	Needs 1 GPU and 1 CPU on one node, but no node could hold that, even when idle; the closest is gang-a, with 0 GPUs.	Change what it asks for, or add a node that has it.	2026-12-25 11:49:48.817804+00
\.


--
-- Data for Name: webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhooks (job, url, origin, types, secret) FROM stdin;
393216	http://127.0.0.1:37125	127.0.0.1:37125	{job.finished,job.warning}	\\xf33958cc4303b8c0df143a4a762f406c4a04a78ea1c92af3bfc7c52469a191db06bc00669b3ecaa1b5b670dd09e353da3da7bbfc57d130ee9b775387a8f496f17d0949f08860e79cd7eb36
\.


--
-- Name: blobs_key_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.blobs_key_seq', 3, true);


--
-- Name: event_ids; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.event_ids', 60, true);


--
-- Name: jobs_key_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.jobs_key_seq', 1835008, true);


--
-- Name: locks_key_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.locks_key_seq', 1, true);


--
-- Name: nodes_key_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.nodes_key_seq', 3, true);


--
-- Name: runs_key_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.runs_key_seq', 14, true);


--
-- Name: tokens_key_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.tokens_key_seq', 3, true);


--
-- Name: blob_chunks blob_chunks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blob_chunks
    ADD CONSTRAINT blob_chunks_pkey PRIMARY KEY (blob, number);


--
-- Name: blobs blobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (key);


--
-- Name: cluster_samples cluster_samples_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cluster_samples
    ADD CONSTRAINT cluster_samples_pkey PRIMARY KEY ("time");


--
-- Name: dependencies dependencies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.dependencies
    ADD CONSTRAINT dependencies_pkey PRIMARY KEY (needs, job);


--
-- Name: ended ended_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ended
    ADD CONSTRAINT ended_pkey PRIMARY KEY (job);


--
-- Name: event_horizons event_horizons_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.event_horizons
    ADD CONSTRAINT event_horizons_pkey PRIMARY KEY (owner);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);


--
-- Name: forgotten_logs forgotten_logs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.forgotten_logs
    ADD CONSTRAINT forgotten_logs_pkey PRIMARY KEY (run);


--
-- Name: forgotten_outputs forgotten_outputs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.forgotten_outputs
    ADD CONSTRAINT forgotten_outputs_pkey PRIMARY KEY (job);


--
-- Name: forgotten_sweeps forgotten_sweeps_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.forgotten_sweeps
    ADD CONSTRAINT forgotten_sweeps_pkey PRIMARY KEY (job);


--
-- Name: idempotency_keys idempotency_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (owner, name, job);


--
-- Name: installation installation_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (one);


--
-- Name: job_aliases job_aliases_name_owner_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.job_aliases
    ADD CONSTRAINT job_aliases_name_owner_key UNIQUE (name, owner);


--
-- Name: job_aliases job_aliases_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.job_aliases
    ADD CONSTRAINT job_aliases_pkey PRIMARY KEY (job);


--
-- Name: job_locks job_locks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.job_locks
    ADD CONSTRAINT job_locks_pkey PRIMARY KEY (job, request);


--
-- Name: job_metadata job_metadata_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.job_metadata
    ADD CONSTRAINT job_metadata_pkey PRIMARY KEY (name, value, job);


--
-- Name: job_packages job_packages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.job_packages
    ADD CONSTRAINT job_packages_pkey PRIMARY KEY (job, package);


--
-- Name: jobs jobs_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_id_key UNIQUE (id);


--
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (key);


--
-- Name: leader leader_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (one);


--
-- Name: lineage lineage_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.lineage
    ADD CONSTRAINT lineage_pkey PRIMARY KEY (ancestor, job);


--
-- Name: live live_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.live
    ADD CONSTRAINT live_pkey PRIMARY KEY (job);


--
-- Name: locks locks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.locks
    ADD CONSTRAINT locks_pkey PRIMARY KEY (key);


--
-- Name: log_chunks log_chunks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.log_chunks
    ADD CONSTRAINT log_chunks_pkey PRIMARY KEY (run, end_position);


--
-- Name: nodes nodes_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_name_key UNIQUE (name);


--
-- Name: nodes nodes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (key);


--
-- Name: outbox outbox_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (event);


--
-- Name: outputs outputs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outputs
    ADD CONSTRAINT outputs_pkey PRIMARY KEY (job, attempt, path);


--
-- Name: package_aliases package_aliases_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.package_aliases
    ADD CONSTRAINT package_aliases_pkey PRIMARY KEY (owner, name);


--
-- Name: packages packages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.packages
    ADD CONSTRAINT packages_pkey PRIMARY KEY (id, owner);


--
-- Name: plan_memory plan_memory_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.plan_memory
    ADD CONSTRAINT plan_memory_pkey PRIMARY KEY (one);


--
-- Name: queues queues_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (name);


--
-- Name: runs runs_job_attempt_rank_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_job_attempt_rank_key UNIQUE (job, attempt, rank);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (key);


--
-- Name: schema_migrations schema_migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);


--
-- Name: sweeps sweeps_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (job);


--
-- Name: tokens tokens_hash_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);


--
-- Name: tokens tokens_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_id_key UNIQUE (id);


--
-- Name: tokens tokens_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (key);


--
-- Name: waits waits_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.waits
    ADD CONSTRAINT waits_pkey PRIMARY KEY (job, target);


--
-- Name: warnings warnings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.warnings
    ADD CONSTRAINT warnings_pkey PRIMARY KEY (job, code);


--
-- Name: webhooks webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (job);


--
-- Name: blobs_loose; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX blobs_loose ON public.blobs USING btree (loose_since) WHERE (loose_since IS NOT NULL);


--
-- Name: dependencies_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX dependencies_by_job ON public.dependencies USING btree (job, needs);


--
-- Name: ended_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ended_by_age ON public.ended USING btree (finished_at) WHERE (expires_at IS NULL);


--
-- Name: ended_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ended_by_expiry ON public.ended USING btree (expires_at) WHERE (expires_at IS NOT NULL);


--
-- Name: ended_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ended_by_owner ON public.ended USING btree (owner, state, job);


--
-- Name: ended_by_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ended_by_state ON public.ended USING btree (state, job);


--
-- Name: events_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX events_by_job ON public.events USING btree (job, id);


--
-- Name: idempotency_keys_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX idempotency_keys_by_job ON public.idempotency_keys USING btree (job);


--
-- Name: job_locks_by_lock; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX job_locks_by_lock ON public.job_locks USING btree (lock);


--
-- Name: job_packages_by_package; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX job_packages_by_package ON public.job_packages USING btree (package, owner);


--
-- Name: jobs_by_checkpoint; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_checkpoint ON public.jobs USING btree (checkpoint) WHERE (checkpoint IS NOT NULL);


--
-- Name: jobs_by_name; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_name ON public.jobs USING btree (name, key) WHERE (name IS NOT NULL);


--
-- Name: jobs_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_owner ON public.jobs USING btree (owner, key);


--
-- Name: jobs_by_parent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_parent ON public.jobs USING btree (parent_id, key) WHERE (parent_id IS NOT NULL);


--
-- Name: jobs_by_queue; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_queue ON public.jobs USING btree (queue, key);


--
-- Name: live_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_by_owner ON public.live USING btree (owner, job);


--
-- Name: live_deadline; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_deadline ON public.live USING btree (deadline) WHERE (deadline IS NOT NULL);


--
-- Name: live_gated; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_gated ON public.live USING btree (job) WHERE gated;


--
-- Name: live_held; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_held ON public.live USING btree (job) WHERE held;


--
-- Name: live_not_before; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_not_before ON public.live USING btree (not_before) WHERE (not_before IS NOT NULL);


--
-- Name: live_placed; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_placed ON public.live USING btree (job) WHERE placed;


--
-- Name: live_ready; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_ready ON public.live USING btree (shape, job) WHERE ready;


--
-- Name: live_sweeps; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_sweeps ON public.live USING btree (job) WHERE is_sweep;


--
-- Name: live_unmet; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX live_unmet ON public.live USING btree (job) WHERE (unmet > 0);


--
-- Name: locks_by_request; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX locks_by_request ON public.locks USING btree (owner, request, key);


--
-- Name: outbox_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX outbox_by_job ON public.outbox USING btree (job);


--
-- Name: outbox_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX outbox_due ON public.outbox USING btree (origin, due);


--
-- Name: package_aliases_by_package; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX package_aliases_by_package ON public.package_aliases USING btree (package, owner);


--
-- Name: runs_by_node; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_by_node ON public.runs USING btree (node_name, job);


--
-- Name: runs_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_open ON public.runs USING btree (node, key) WHERE open;


--
-- Name: warnings_by_code; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX warnings_by_code ON public.warnings USING btree (code, job);


--
-- Name: events fill_outbox; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER fill_outbox AFTER INSERT ON public.events REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.fill_outbox();


--
-- PostgreSQL database dump complete
--

\unrestrict myFGlVp5VGAEf4Z7nrXOSLhfQftSlp649Ad1ZiYwgrX6ME4NGBCqHhIiBGb7vsl

