--
-- PostgreSQL database dump
--

\restrict gQUa3ZycO6ABw2pq5GVasN5ROYS4b8uoutCtBHUxbq57pFMCatyOXlHnQfPMLau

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
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(5, 0);
    RETURN nextval('event_ids');
END $$;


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
2	0	\\x1f8b080028352e6b02ffedcecb0980301004d02dc5122284a49e58829ffe8d9ec4bb82f8de6596b9ccb6785eea4ace6776f7ecc6cb7df425d51a437ae1b7d896b5cd7d32fe690a000000000000000000be680746dbea3a00280000
3	0	\\x1f8b080029352e6b02ffedcd310ac2400004c07bca11b49553437c81952f4869a16813e42eb1f2f11e69047b4570a6d9659bcdd3b02a97f051a9eada76ceea3d53da74af3eefbb75da8698c2174c653ce67a19fed32d5f87f11c9725368bc3be6fe223e6d33d000000000000000000f0e39e341df76f00280000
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
2026-12-25 09:19:30+00	0	0	0	0	0	0	0	0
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
131072	ada	succeeded	1	2026-12-25 09:19:35.022661+00	\N	0	\N	\N
262144	admin	succeeded	1	2026-12-25 09:19:35.271354+00	\N	0	\N	\N
393216	ada	succeeded	1	2026-12-25 09:19:35.381103+00	2126-12-01 09:19:35.381103+00	0	\N	\N
524288	ada	succeeded	1	2026-12-25 09:19:35.573014+00	\N	0	\N	\N
655361	ada	succeeded	1	2026-12-25 09:19:35.593139+00	infinity	0	\N	\N
655362	ada	failed	1	2026-12-25 09:19:35.609615+00	infinity	1	\N	{"kind":"exit","message":"The job exited with code 1.","hint":null,"log_tail":"2","rank":0}
655360	ada	failed	0	2026-12-25 09:19:35.609615+00	\N	\N	\N	{"kind" : "trials", "message" : "1 of its 2 trials did not succeed: 1 failed.", "hint" : "`jobsubmit status 5ea5586f` groups them by cause, and `jobsubmit rerun 5ea5586f --failed` runs them again.", "log_tail" : null, "rank" : null}
786432	ada	failed	2	2026-12-25 09:19:36.766964+00	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 2","rank":0}
1048576	ada	succeeded	1	2026-12-25 09:19:36.828654+00	\N	0	\N	\N
917504	ada	succeeded	1	2026-12-25 09:19:36.871516+00	\N	0	\N	\N
1179648	ada	cancelled	1	2026-12-25 09:19:36.914377+00	\N	\N	SIGTERM	\N
1310720	ada	succeeded	1	2026-12-25 09:19:36.931652+00	\N	0	\N	\N
1441792	ada	succeeded	1	2026-12-25 09:19:36.99765+00	\N	0	\N	\N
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
1	131072	job.queued	2026-12-25 09:19:34.481937+00	{}
2	131072	job.preparing	2026-12-25 09:19:34.492775+00	{"attempt" : 1, "node_names" : ["a"]}
3	131072	job.running	2026-12-25 09:19:35.005532+00	{"attempt" : 1}
4	131072	job.finished	2026-12-25 09:19:35.022661+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
5	262144	job.queued	2026-12-25 09:19:35.203725+00	{}
6	262144	job.preparing	2026-12-25 09:19:35.207114+00	{"attempt" : 1, "node_names" : ["gang-a","gang-b"]}
7	262144	job.running	2026-12-25 09:19:35.250249+00	{"attempt" : 1}
8	262144	job.finished	2026-12-25 09:19:35.271354+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
9	393216	job.queued	2026-12-25 09:19:35.280552+00	{}
10	393216	job.preparing	2026-12-25 09:19:35.28235+00	{"attempt" : 1, "node_names" : ["a"]}
11	393216	job.running	2026-12-25 09:19:35.29904+00	{"attempt" : 1}
12	393216	job.finished	2026-12-25 09:19:35.381103+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
13	524288	job.queued	2026-12-25 09:19:35.388706+00	{}
14	524288	job.preparing	2026-12-25 09:19:35.395305+00	{"attempt" : 1, "node_names" : ["a"]}
15	524288	job.running	2026-12-25 09:19:35.573014+00	{"attempt" : 1}
16	524288	job.finished	2026-12-25 09:19:35.573014+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
17	655360	job.queued	2026-12-25 09:19:35.57839+00	{}
18	655361	job.queued	2026-12-25 09:19:35.57839+00	{}
19	655362	job.queued	2026-12-25 09:19:35.57839+00	{}
20	655360	job.running	2026-12-25 09:19:35.583774+00	{"attempt": 0}
21	655361	job.preparing	2026-12-25 09:19:35.583774+00	{"attempt" : 1, "node_names" : ["a"]}
22	655361	job.running	2026-12-25 09:19:35.593139+00	{"attempt" : 1}
23	655361	job.finished	2026-12-25 09:19:35.593139+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
24	655362	job.preparing	2026-12-25 09:19:35.596815+00	{"attempt" : 1, "node_names" : ["a"]}
25	655362	job.running	2026-12-25 09:19:35.605474+00	{"attempt" : 1}
26	655362	job.finished	2026-12-25 09:19:35.609615+00	{"state" : "failed", "attempt" : 1, "exit_code" : 1, "signal" : null, "kind" : "exit", "message" : "The job exited with code 1."}
27	655360	job.finished	2026-12-25 09:19:35.609615+00	{"state" : "failed", "attempt" : 0, "exit_code" : null, "signal" : null, "kind" : "trials", "message" : "1 of its 2 trials did not succeed: 1 failed."}
28	786432	job.queued	2026-12-25 09:19:35.616103+00	{}
29	786432	job.preparing	2026-12-25 09:19:35.618263+00	{"attempt" : 1, "node_names" : ["a"]}
30	786432	job.running	2026-12-25 09:19:35.626453+00	{"attempt" : 1}
31	786432	job.retrying	2026-12-25 09:19:35.628366+00	{"attempt" : 1, "kind" : "exit", "message" : "The job exited with code 3.", "delay" : 1}
32	786432	job.preparing	2026-12-25 09:19:36.749833+00	{"attempt" : 2, "node_names" : ["a"]}
33	786432	job.running	2026-12-25 09:19:36.761536+00	{"attempt" : 2}
34	786432	job.finished	2026-12-25 09:19:36.766964+00	{"state" : "failed", "attempt" : 2, "exit_code" : 3, "signal" : null, "kind" : "exit", "message" : "The job exited with code 3."}
35	917504	job.queued	2026-12-25 09:19:36.771254+00	{}
36	917504	job.preparing	2026-12-25 09:19:36.77244+00	{"attempt" : 1, "node_names" : ["a"]}
37	917504	job.running	2026-12-25 09:19:36.782609+00	{"attempt" : 1}
38	1048576	job.queued	2026-12-25 09:19:36.81206+00	{}
39	1048576	job.preparing	2026-12-25 09:19:36.815547+00	{"attempt" : 1, "node_names" : ["a"]}
40	1048576	job.running	2026-12-25 09:19:36.828654+00	{"attempt" : 1}
41	1048576	job.finished	2026-12-25 09:19:36.828654+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
42	917504	job.finished	2026-12-25 09:19:36.871516+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
43	1179648	job.queued	2026-12-25 09:19:36.87578+00	{}
44	1179648	job.preparing	2026-12-25 09:19:36.880343+00	{"attempt" : 1, "node_names" : ["a"]}
45	1179648	job.running	2026-12-25 09:19:36.890458+00	{"attempt" : 1}
46	1179648	job.updated	2026-12-25 09:19:36.904346+00	{"state": "stopping"}
47	1179648	job.finished	2026-12-25 09:19:36.914377+00	{"state" : "cancelled", "attempt" : 1, "exit_code" : null, "signal" : "SIGTERM", "kind" : null, "message" : null}
48	1310720	job.queued	2026-12-25 09:19:36.920359+00	{}
49	1310720	job.preparing	2026-12-25 09:19:36.925172+00	{"attempt" : 1, "node_names" : ["a"]}
50	1310720	job.running	2026-12-25 09:19:36.931652+00	{"attempt" : 1}
51	1310720	job.finished	2026-12-25 09:19:36.931652+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
52	1441792	job.queued	2026-12-25 09:19:36.945604+00	{}
53	1441792	job.preparing	2026-12-25 09:19:36.948178+00	{"attempt" : 1, "node_names" : ["a"]}
54	1441792	job.running	2026-12-25 09:19:36.99765+00	{"attempt" : 1}
55	1441792	job.finished	2026-12-25 09:19:36.99765+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
56	1572864	job.queued	2026-12-25 09:19:37.039485+00	{}
57	1703936	job.queued	2026-12-25 09:19:37.04389+00	{}
58	1835008	job.queued	2026-12-25 09:19:37.051166+00	{}
59	1835008	job.updated	2026-12-25 09:19:37.054056+00	{"held" : true}
60	1572864	job.warning	2026-12-25 09:19:37.148071+00	{"code" : "infeasible", "message" : "Needs 1 GPU and 1 CPU on one node, but no node could hold that, even when idle; the closest is gang-b, with 0 GPUs.", "hint" : "Change what it asks for, or add a node that has it."}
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
ada	dd7317b63d56620504d7a7b2740d37bf	8ff2b4c37727b47e4cd995c3addec46960992495aaadbb6e746a8510b41b07b9	1048576
ada	once	fb28006b60dbe419b3d33444852d8c36dc87de2b707982014eb5ac9052fcaa15	1310720
\.


--
-- Data for Name: installation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.installation (one, key_fingerprint) FROM stdin;
t	61f72cc795513a64859014998f56e33d38df66157affee7734f91e68cb7ec9ca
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
131072	7fe8781519ec1adfb4c49a16ea2fbb804d9eec7867497f242674a6fb625e9c93	1	2026-12-25 09:19:34.969909+00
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
1572864	sha256:1c8434bebd785e742ee76015769bdd2e2baf722de1bec0f5a3c71da674632b4a	ada
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (key, id, owner, account, queue, share_key, name, parent_id, ancestors, submitted_at, spec, secrets, secret_names, checkpoint, index, params) FROM stdin;
131072	8b491163-233f-4e19-a653-09f35fb69a94	ada	\N	default	\N	\N	\N	\N	2026-12-25 09:19:34.481937+00	{"entrypoint":"python -c 'import leaf'","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{"name":"a"},"runtime_env":{"pip":["leaf"]},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
262144	8d00ccfc-a617-49a1-bf6a-071a723976ae	admin	\N	default	\N	\N	\N	\N	2026-12-25 09:19:35.203725+00	{"entrypoint":"echo rank $JOBSUBMIT_RANK","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{"name":["gang-a","gang-b"]},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":2,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
393216	90076b93-2341-4b8f-8aa6-5454ddf6c591	ada	\N	vision	customer	naïve	\N	\N	2026-12-25 09:19:35.280552+00	{"entrypoint":"echo out; echo é >&2; echo 1 > $JOBSUBMIT_PROGRESS_FILE; echo weights > model.pt; echo '{\\"loss\\": 0.1}' > $JOBSUBMIT_RESULT_FILE","name":"naïve","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":["*.pt"],"queue":"vision","priority":0,"share_key":"customer","time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":3153600000,"metadata":{"team":"vision"},"webhook":{"url":"http://127.0.0.1:37117","events":["job.finished","job.warning"]}}	\N	\N	\N	\N	\N
524288	924b13bf-ade1-4e89-80b3-de89c1ebaf36	ada	\N	default	\N	\N	\N	\N	2026-12-25 09:19:35.388706+00	{"entrypoint":"cat $JOBSUBMIT_INPUT_DIR/*/model.pt","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[{"job":"90076b93-2341-4b8f-8aa6-5454ddf6c591","on":"success"}],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
655360	5ea5586f-028c-445e-bb71-b6ee66ae011f	ada	\N	default	\N	\N	\N	\N	2026-12-25 09:19:35.57839+00	{"entrypoint":"echo $LR; test $LR = 1","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":{"grid":{"LR":["1","2"]},"parallel":1},"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
655361	d8f3fbcd-0de3-43d5-828b-68f3be7ecf0e	ada	\N	default	\N	\N	5ea5586f-028c-445e-bb71-b6ee66ae011f	{655360}	2026-12-25 09:19:35.57839+00	\N	\N	\N	\N	0	{"LR":"1"}
655362	c052345e-f864-4546-ac5e-a6fbdcd35928	ada	\N	default	\N	\N	5ea5586f-028c-445e-bb71-b6ee66ae011f	{655360}	2026-12-25 09:19:35.57839+00	\N	\N	\N	\N	1	{"LR":"2"}
786432	056c5603-0936-4658-b866-6860e58d2bba	ada	\N	default	\N	\N	\N	\N	2026-12-25 09:19:35.616103+00	{"entrypoint":"echo attempt $JOBSUBMIT_ATTEMPT; exit 3","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":1,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
917504	aca368e6-1d39-4ae6-96f7-29086ef3356b	ada	\N	default	\N	\N	\N	\N	2026-12-25 09:19:36.771254+00	{"entrypoint":"jobsubmit run -- echo child","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1048576	b10530e6-99c6-4755-927f-8ec4372cb70c	ada	\N	default	\N	\N	aca368e6-1d39-4ae6-96f7-29086ef3356b	{917504}	2026-12-25 09:19:36.81206+00	{"entrypoint":["echo","child"],"name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1179648	ec6c625c-d72b-465a-a07c-8f30d1776e19	ada	\N	default	\N	\N	\N	\N	2026-12-25 09:19:36.87578+00	{"entrypoint":"sleep 600","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1310720	1ff0af5a-c3d8-4278-b52a-0eded457d200	ada	\N	default	\N	\N	\N	\N	2026-12-25 09:19:36.920359+00	{"entrypoint":"true","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1441792	125b2162-188a-4ed9-9bab-8927e0c3fb24	ada	\N	default	\N	from-ray	\N	\N	2026-12-25 09:19:36.945604+00	{"entrypoint":"echo ray","name":"from-ray","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{"env_vars":{"RAY_JOB_CONFIG_JSON_ENV_VAR":"{\\"metadata\\":{\\"job_submission_id\\":\\"from-ray\\",\\"job_name\\":\\"from-ray\\"},\\"runtime_env\\":{},\\"default_resources\\":true}","RAY_ADDRESS":"local"},"expand_env_vars":true},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":3,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1572864	676d55c9-598c-4c04-acce-8d94a1bce2d8	ada	\N	default	\N	waiting	\N	\N	2026-12-25 09:19:37.039485+00	{"entrypoint":"sh run.sh","name":"waiting","resources":{"cpus":1,"gpus":1,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{"working_dir":"sha256:1c8434bebd785e742ee76015769bdd2e2baf722de1bec0f5a3c71da674632b4a"},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\\xc41389eb15a3615c5a162cf34c58ed0766b35cb0550c17278f02d804e6eb42a33a412ef69d774dcdcf83caf4fe0d	["KEY"]	\N	\N	\N
1703936	5161a128-7d6d-46ce-8d6e-d1aebcf7ee43	ada	\N	default	\N	follower	\N	\N	2026-12-25 09:19:37.04389+00	{"entrypoint":"echo later","name":"follower","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[{"job":"676d55c9-598c-4c04-acce-8d94a1bce2d8","on":"success"}],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1835008	c72ed42f-8f91-4ef4-ad1b-629623edbf77	ada	\N	default	\N	held	\N	\N	2026-12-25 09:19:37.051166+00	{"entrypoint":"true","name":"held","resources":{"cpus":1,"gpus":1,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
\.


--
-- Data for Name: leader; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.leader (one, term, backend, expires_at) FROM stdin;
t	1	23756	2026-12-25 09:19:40.545944+00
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
1572864	676d55c9-598c-4c04-acce-8d94a1bce2d8	ada	queued	8417151012443591576	980311232665949440	2026-12-25 09:19:37.039485+00	f	\N	\N	0	0	0	0	f	f
1703936	5161a128-7d6d-46ce-8d6e-d1aebcf7ee43	ada	queued	7628351128426167310	0	2026-12-25 09:19:37.04389+00	f	\N	\N	0	0	0	1	f	f
1835008	c72ed42f-8f91-4ef4-ad1b-629623edbf77	ada	queued	8417151012443591576	0	2026-12-25 09:19:37.054056+00	t	\N	\N	0	0	0	0	f	f
\.


--
-- Data for Name: locks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.locks (key, owner, request, body, created_at) FROM stdin;
1	ada	7fe8781519ec1adfb4c49a16ea2fbb804d9eec7867497f242674a6fb625e9c93	{"packages":[{"name":"leaf","version":"1.0","manager":"pip"}]}	2026-12-25 09:19:34.969909+00
\.


--
-- Data for Name: log_chunks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.log_chunks (run, end_position, starts, ends, frames) FROM stdin;
1	130	{0,0,0}	{0,0,130}	\\x020000824275696c64696e672074686520656e7669726f6e6d656e742e0a242075762076656e76202d2d7175696574202d2d707974686f6e202f7573722f62696e2f707974686f6e33202f746d702f6a732d6a316e71633563642f612f63616368652f726f6f742f656e7669726f6e6d656e74732f6531373639646438633431632f656e760a
1	300	{0,0,130}	{0,0,300}	\\x020000aa242075762070697020696e7374616c6c202d2d707974686f6e202f746d702f6a732d6a316e71633563642f612f63616368652f726f6f742f656e7669726f6e6d656e74732f6531373639646438633431632f656e762f62696e2f707974686f6e202d2d6e6f2d736f7572636573202d2d636f6d70696c652d62797465636f6465202d2d72656672657368202d72202e6a6f627375626d69742d726571756972656d656e74732e7478740a
1	396	{0,0,300}	{0,0,396}	\\x020000605573696e6720507974686f6e20332e31312e3220656e7669726f6e6d656e742061743a202f746d702f6a732d6a316e71633563642f612f63616368652f726f6f742f656e7669726f6e6d656e74732f6531373639646438633431632f656e760a
1	475	{0,0,396}	{0,0,475}	\\x0200001a5265736f6c7665642031207061636b61676520696e20366d730a0200001a50726570617265642031207061636b61676520696e20336d730a0200000a496e7374616c6c6564200200001131207061636b61676520696e20316d730a
1	521	{0,0,475}	{0,0,521}	\\x0200002e42797465636f646520636f6d70696c656420312066696c6520696e2033356d730a202b206c6561663d3d312e300a
1	749	{0,0,521}	{0,0,749}	\\x020000e4242075762070697020696e7374616c6c202d2d7175696574202d2d6e6f2d64657073202d2d707974686f6e202f746d702f6a732d6a316e71633563642f612f63616368652f726f6f742f656e7669726f6e6d656e74732f6531373639646438633431632f656e762f62696e2f707974686f6e202f7573722f73686172652f707974686f6e2d776865656c732f7069702d32332e302e312d7079332d6e6f6e652d616e792e77686c202f7573722f73686172652f707974686f6e2d776865656c732f7365747570746f6f6c732d36362e312e312d7079332d6e6f6e652d616e792e77686c0a
1	781	{0,0,749}	{0,0,781}	\\x020000204275696c742074686520656e7669726f6e6d656e7420696e203434366d732e0a
2	82	{0,0,0}	{0,0,82}	\\x020000526a6f627375626d69743a2052616e6b2030206f6620322c206f6e2067616e672d61206174203132372e302e302e3120286c6f292c20686173207265616368656420746865206f746865722072616e6b732e0a
3	82	{0,0,0}	{0,0,82}	\\x020000526a6f627375626d69743a2052616e6b2031206f6620322c206f6e2067616e672d62206174203132372e302e302e3120286c6f292c20686173207265616368656420746865206f746865722072616e6b732e0a
2	89	{0,0,82}	{7,0,82}	\\x0000000772616e6b20300a
3	89	{0,0,82}	{7,0,82}	\\x0000000772616e6b20310a
4	7	{0,0,0}	{4,3,0}	\\x000000046f75740a01000003c3a90a
4	32	{4,3,0}	{4,3,25}	\\x0200001955706c6f6164696e672031206f75747075742c203820422e0a
5	40	{0,0,0}	{0,0,40}	\\x020000284665746368696e672031206f7574707574206f66206a6f622039303037366239332c203820422e0a
5	48	{0,0,40}	{8,0,40}	\\x00000008776569676874730a
6	2	{0,0,0}	{2,0,0}	\\x00000002310a
7	2	{0,0,0}	{2,0,0}	\\x00000002320a
8	10	{0,0,0}	{10,0,0}	\\x0000000a617474656d707420310a
9	10	{0,0,0}	{10,0,0}	\\x0000000a617474656d707420320a
10	63	{0,0,0}	{0,63,0}	\\x0100003f6a6f627375626d69743a205375626d6974746564206a6f622062313035333065362d393963362d343735352d393237662d3865633433373263623730632e0a
11	6	{0,0,0}	{6,0,0}	\\x000000066368696c640a
10	88	{0,63,0}	{0,88,0}	\\x010000196a6f627375626d69743a2053746172746564206f6e20612e0a
10	138	{0,88,0}	{6,132,0}	\\x000000066368696c640a0100002c6a6f627375626d69743a204a6f62206231303533306536207375636365656465642061667465722030732e0a
14	227	{0,0,0}	{0,0,227}	\\x020000e354686973206a6f622061736b656420666f72206e6f207265736f75726365732c20736f20697420676f742069747320717565756527732064656661756c743a2031204350552c2030204750557320616e64206e6f206c696d6974206f6e206d656d6f72792e2049747320526179207461736b7320616e64206163746f727320736861726520746861742e2041736b20666f72206d6f72652077697468202d2d656e747279706f696e742d6e756d2d637075732c202d2d656e747279706f696e742d6e756d2d6770757320616e64202d2d656e747279706f696e742d6d656d6f72792e0a
14	231	{0,0,227}	{4,0,227}	\\x000000047261790a
\.


--
-- Data for Name: nodes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.nodes (key, name, identity, session, revision, address, version, inventory, draining, departed, trouble, free_disk, clock_ahead, were_open, looked_to, seen_at) FROM stdin;
1	a	0f967f77eb92e7cf215135b5974466b75c591c8c2673cd9f156dbc9ed582fb35	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"a"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	76612608000	-1	{}	0	2026-12-25 09:19:37.060002+00
2	gang-a	d122f5e4b7b284efb75b7b4b083543457b27d36429f72a0337b3af51ee9136f6	b515026726f953fcf9db434496478654f730722296ba00a598902d676b83ba5c	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"gang-a"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	76587429888	-1	{}	1	2026-12-25 09:19:37.091885+00
3	gang-b	4ddf54b679d5c67a5ac2758c346a0dabd56bb105de4aaf28fb2d43eaafd581c2	82bea0ca0c4e04a51f6a75a4f84b4985f7ef0e4869f7bc69319a7cb69f228b59	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"gang-b"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	76587393024	-1	{}	1	2026-12-25 09:19:37.123661+00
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
ada	code.zip	sha256:e5599b50519dca17026b6835d9a8d4b507e428bbb22467cc59343a0e7124fdce
\.


--
-- Data for Name: packages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.packages (id, owner, blob, size, used_at) FROM stdin;
sha256:e5599b50519dca17026b6835d9a8d4b507e428bbb22467cc59343a0e7124fdce	ada	2	91	2026-12-25 09:19:36.942006+00
sha256:1c8434bebd785e742ee76015769bdd2e2baf722de1bec0f5a3c71da674632b4a	ada	3	122	2026-12-25 09:19:37.037399+00
\.


--
-- Data for Name: plan_memory; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.plan_memory (one, body) FROM stdin;
t	{"now":1798190376347,"turns":14,"standings":[{"owner":"ada","turn":14,"share":0.0,"recent_share":3.87378811523123e-06,"longest_waiter":0,"waiting_since":0,"insistent":false},{"owner":"admin","turn":4,"share":0.0,"recent_share":2.7671855981853253e-07,"longest_waiter":0,"waiting_since":0,"insistent":false}],"reservations":[]}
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
5	524288	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:35.395305+00	2026-12-25 09:19:35.573014+00	\N	2026-12-25 09:19:35.573014+00	{"cpu_seconds":0.003,"peak_memory":8093696}	\N	0	\N	\N	{8,0,40}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
6	655361	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:35.583774+00	2026-12-25 09:19:35.593139+00	\N	2026-12-25 09:19:35.593139+00	{"cpu_seconds":0.002,"peak_memory":7307264}	\N	0	\N	\N	{2,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
10	917504	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:36.77244+00	2026-12-25 09:19:36.782609+00	5562971	2026-12-25 09:19:36.871516+00	{"cpu_seconds":0.056,"peak_memory":25989120}	\N	0	\N	\N	{6,132,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
7	655362	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:35.596815+00	2026-12-25 09:19:35.605474+00	5561794	2026-12-25 09:19:35.609615+00	{"cpu_seconds":0.002,"peak_memory":7569408}	\N	1	\N	{"kind":"exit","message":"The job exited with code 1.","hint":null,"log_tail":"2","rank":0}	{2,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 09:19:35.601615+00	0	\N	\N
1	131072	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:34.492775+00	2026-12-25 09:19:35.005532+00	5561194	2026-12-25 09:19:35.022661+00	{"cpu_seconds":0.022,"peak_memory":8720384}	\N	0	\N	\N	{0,0,781}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
8	786432	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:35.618263+00	2026-12-25 09:19:35.626453+00	5561815	2026-12-25 09:19:35.628366+00	{"cpu_seconds":0.002,"peak_memory":11239424}	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 1","rank":0}	{10,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 09:19:35.623366+00	0	\N	\N
9	786432	2	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:36.749833+00	2026-12-25 09:19:36.761536+00	5562950	2026-12-25 09:19:36.766964+00	{"cpu_seconds":0.002,"peak_memory":7307264}	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 2","rank":0}	{10,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 09:19:36.758964+00	0	\N	\N
2	262144	1	0	2	gang-a	b515026726f953fcf9db434496478654f730722296ba00a598902d676b83ba5c	0	3	2026-12-25 09:19:35.207114+00	2026-12-25 09:19:35.25625+00	5561445	2026-12-25 09:19:35.264161+00	{"cpu_seconds":0.002,"peak_memory":7929856}	\N	0	\N	\N	{7,0,82}	\N	\N	\N	\N	0	0	2	\N	\N	3	{}	{"step" : 3, "values" : [{},{}]}
3	262144	1	1	3	gang-b	82bea0ca0c4e04a51f6a75a4f84b4985f7ef0e4869f7bc69319a7cb69f228b59	0	3	2026-12-25 09:19:35.207114+00	2026-12-25 09:19:35.250249+00	5561439	2026-12-25 09:19:35.271354+00	{"cpu_seconds":0.002,"peak_memory":7782400}	\N	0	\N	\N	{7,0,82}	\N	\N	\N	\N	0	0	2	\N	\N	3	{}	\N
12	1179648	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	1	2026-12-25 09:19:36.880343+00	2026-12-25 09:19:36.890458+00	5563079	2026-12-25 09:19:36.914377+00	{"cpu_seconds":0.003,"peak_memory":11239424}	\N	\N	SIGTERM	\N	{0,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 09:19:36.908377+00	0	\N	\N
11	1048576	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:36.815547+00	2026-12-25 09:19:36.828654+00	\N	2026-12-25 09:19:36.828654+00	{"cpu_seconds":0.001,"peak_memory":7307264}	\N	0	\N	\N	{6,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
4	393216	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:35.28235+00	2026-12-25 09:19:35.29904+00	5561483	2026-12-25 09:19:35.381103+00	{"cpu_seconds":0.002,"peak_memory":7163904}	\N	0	\N	\N	{4,3,25}	\N	\N	1	{"loss":0.1}	8	1	1	\N	\N	0	\N	\N
13	1310720	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:36.925172+00	2026-12-25 09:19:36.931652+00	\N	2026-12-25 09:19:36.931652+00	{"cpu_seconds":0.002,"peak_memory":7569408}	\N	0	\N	\N	{0,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
14	1441792	1	0	1	a	2a5f5882173e58e36a30654e434fbe363ea09d7d969be37f950d79f8b3fcb10a	0	0	2026-12-25 09:19:36.948178+00	2026-12-25 09:19:36.99765+00	\N	2026-12-25 09:19:36.99765+00	{"cpu_seconds":0.002,"peak_memory":7962624}	\N	0	\N	\N	{4,0,227}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
\.


--
-- Data for Name: schema_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.schema_migrations (version, applied_at) FROM stdin;
1	2026-12-25 09:19:34.244721+00
\.


--
-- Data for Name: sweeps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sweeps (job, trial_spec, parallel, started_at, total, gated, succeeded, failed, cancelled) FROM stdin;
655360	{"entrypoint":"echo $LR; test $LR = 1","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	1	2026-12-25 09:19:35.583774+00	2	0	1	1	0
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tokens (key, id, hash, role, owner, account, created_at, expires_at, revoked) FROM stdin;
1	27943d86-828b-41dd-88a4-f65450cd4b8c	885f69110113a40972c23a76fd0a32c618ffa7621d88a358ecde4505c305d4e3	admin	admin	\N	2026-12-25 09:19:34.345879+00	\N	f
2	4d25d032-2e7e-4298-9dee-c0a9fda81819	9779547b8f2d7ad88dad6258ec46c62684729d859a0740d8f2da7ea8348487e7	user	ada	\N	2026-12-25 09:19:34.394952+00	2126-12-01 09:19:34.394952+00	f
3	603fca5a-f7b0-4f79-b55c-da83deee60c7	017019047916dd881c96a1ef83c301e3652d7d7382efb526421b44fbedd2d8e7	worker	nodes	\N	2026-12-25 09:19:34.397391+00	\N	f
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
1572864	infeasible	Needs 1 GPU and 1 CPU on one node, but no node could hold that, even when idle; the closest is gang-b, with 0 GPUs.	Change what it asks for, or add a node that has it.	2026-12-25 09:19:37.148071+00
\.


--
-- Data for Name: webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhooks (job, url, origin, types, secret) FROM stdin;
393216	http://127.0.0.1:37117	127.0.0.1:37117	{job.finished,job.warning}	\\xf65e701a941a967351fbc19aa9d4d7f63de953141b1f44c753b73a6a0d8ff2db56bb89cb321d99f81321655edbd6481aa5464d5479b4f18b264d0b32a67e76cd1d11183353ef4e45e77bc4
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

\unrestrict gQUa3ZycO6ABw2pq5GVasN5ROYS4b8uoutCtBHUxbq57pFMCatyOXlHnQfPMLau

