--
-- PostgreSQL database dump
--

\restrict kujQJmrMvKsxAU3gdzoFUAtVruKL2xZJwLGSt8FfBqDAqV219Qc4qDdyWpeMfb8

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
2	0	\\x1f8b0800ea2f2e6b02ffedcecb0980301004d02dc5122284a49e58829ffe8d9ec4bb82f8de6596b9ccb6785eea4ace6776f7ecc6cb7df425d51a437ae1b7d896b5cd7d32fe690a000000000000000000be680746dbea3a00280000
3	0	\\x1f8b0800ea2f2e6b02ffedcd310ac2400004c07bca11b49553437c81952f4869a16813e42eb1f2f11e69047b4570a6d9659bcdd3b02a97f051a9eada76ceea3d53da74af3eefbb75da8698c2174c653ce67a19fed32d5f87f11c9725368bc3be6fe223e6d33d000000000000000000f0e39e341df76f00280000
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
2026-12-25 08:57:10+00	0	0	0	0	0	0	0	0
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
131072	ada	succeeded	1	2026-12-25 08:57:12.767409+00	\N	0	\N	\N
262144	admin	succeeded	1	2026-12-25 08:57:12.987398+00	\N	0	\N	\N
393216	ada	succeeded	1	2026-12-25 08:57:13.049125+00	2126-12-01 08:57:13.049125+00	0	\N	\N
524288	ada	succeeded	1	2026-12-25 08:57:13.106829+00	\N	0	\N	\N
655361	ada	succeeded	1	2026-12-25 08:57:13.124197+00	infinity	0	\N	\N
655362	ada	failed	1	2026-12-25 08:57:13.137816+00	infinity	1	\N	{"kind":"exit","message":"The job exited with code 1.","hint":null,"log_tail":"2","rank":0}
655360	ada	failed	0	2026-12-25 08:57:13.137816+00	\N	\N	\N	{"kind" : "trials", "message" : "1 of its 2 trials did not succeed: 1 failed.", "hint" : "`jobsubmit status 5501354c` groups them by cause, and `jobsubmit rerun 5501354c --failed` runs them again.", "log_tail" : null, "rank" : null}
786432	ada	failed	2	2026-12-25 08:57:14.190659+00	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 2","rank":0}
1048576	ada	succeeded	1	2026-12-25 08:57:14.239036+00	\N	0	\N	\N
917504	ada	succeeded	1	2026-12-25 08:57:14.298197+00	\N	0	\N	\N
1179648	ada	cancelled	1	2026-12-25 08:57:14.340333+00	\N	\N	SIGTERM	\N
1310720	ada	succeeded	1	2026-12-25 08:57:14.356598+00	\N	0	\N	\N
1441792	ada	succeeded	1	2026-12-25 08:57:14.423046+00	\N	0	\N	\N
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
1	131072	job.queued	2026-12-25 08:57:12.331326+00	{}
2	131072	job.preparing	2026-12-25 08:57:12.339203+00	{"attempt" : 1, "node_names" : ["a"]}
3	131072	job.running	2026-12-25 08:57:12.75536+00	{"attempt" : 1}
4	131072	job.finished	2026-12-25 08:57:12.767409+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
5	262144	job.queued	2026-12-25 08:57:12.938632+00	{}
6	262144	job.preparing	2026-12-25 08:57:12.939894+00	{"attempt" : 1, "node_names" : ["gang-b","gang-a"]}
7	262144	job.running	2026-12-25 08:57:12.975163+00	{"attempt" : 1}
8	262144	job.finished	2026-12-25 08:57:12.987398+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
9	393216	job.queued	2026-12-25 08:57:12.993785+00	{}
10	393216	job.preparing	2026-12-25 08:57:12.995538+00	{"attempt" : 1, "node_names" : ["a"]}
11	393216	job.running	2026-12-25 08:57:13.005445+00	{"attempt" : 1}
12	393216	job.finished	2026-12-25 08:57:13.049125+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
13	524288	job.queued	2026-12-25 08:57:13.054475+00	{}
14	524288	job.preparing	2026-12-25 08:57:13.059118+00	{"attempt" : 1, "node_names" : ["a"]}
15	524288	job.running	2026-12-25 08:57:13.106829+00	{"attempt" : 1}
16	524288	job.finished	2026-12-25 08:57:13.106829+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
17	655360	job.queued	2026-12-25 08:57:13.110639+00	{}
18	655361	job.queued	2026-12-25 08:57:13.110639+00	{}
19	655362	job.queued	2026-12-25 08:57:13.110639+00	{}
20	655360	job.running	2026-12-25 08:57:13.115566+00	{"attempt": 0}
21	655361	job.preparing	2026-12-25 08:57:13.115566+00	{"attempt" : 1, "node_names" : ["a"]}
22	655361	job.running	2026-12-25 08:57:13.124197+00	{"attempt" : 1}
23	655361	job.finished	2026-12-25 08:57:13.124197+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
24	655362	job.preparing	2026-12-25 08:57:13.127828+00	{"attempt" : 1, "node_names" : ["a"]}
25	655362	job.running	2026-12-25 08:57:13.135304+00	{"attempt" : 1}
26	655362	job.finished	2026-12-25 08:57:13.137816+00	{"state" : "failed", "attempt" : 1, "exit_code" : 1, "signal" : null, "kind" : "exit", "message" : "The job exited with code 1."}
27	655360	job.finished	2026-12-25 08:57:13.137816+00	{"state" : "failed", "attempt" : 0, "exit_code" : null, "signal" : null, "kind" : "trials", "message" : "1 of its 2 trials did not succeed: 1 failed."}
28	786432	job.queued	2026-12-25 08:57:13.143419+00	{}
29	786432	job.preparing	2026-12-25 08:57:13.144381+00	{"attempt" : 1, "node_names" : ["a"]}
30	786432	job.running	2026-12-25 08:57:13.152532+00	{"attempt" : 1}
31	786432	job.retrying	2026-12-25 08:57:13.152532+00	{"attempt" : 1, "kind" : "exit", "message" : "The job exited with code 3.", "delay" : 1}
32	786432	job.preparing	2026-12-25 08:57:14.176667+00	{"attempt" : 2, "node_names" : ["a"]}
33	786432	job.running	2026-12-25 08:57:14.186322+00	{"attempt" : 2}
34	786432	job.finished	2026-12-25 08:57:14.190659+00	{"state" : "failed", "attempt" : 2, "exit_code" : 3, "signal" : null, "kind" : "exit", "message" : "The job exited with code 3."}
35	917504	job.queued	2026-12-25 08:57:14.194342+00	{}
36	917504	job.preparing	2026-12-25 08:57:14.195206+00	{"attempt" : 1, "node_names" : ["a"]}
37	917504	job.running	2026-12-25 08:57:14.203203+00	{"attempt" : 1}
38	1048576	job.queued	2026-12-25 08:57:14.226912+00	{}
39	1048576	job.preparing	2026-12-25 08:57:14.229746+00	{"attempt" : 1, "node_names" : ["a"]}
40	1048576	job.running	2026-12-25 08:57:14.239036+00	{"attempt" : 1}
41	1048576	job.finished	2026-12-25 08:57:14.239036+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
42	917504	job.finished	2026-12-25 08:57:14.298197+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
43	1179648	job.queued	2026-12-25 08:57:14.302932+00	{}
44	1179648	job.preparing	2026-12-25 08:57:14.309117+00	{"attempt" : 1, "node_names" : ["a"]}
45	1179648	job.running	2026-12-25 08:57:14.318866+00	{"attempt" : 1}
46	1179648	job.updated	2026-12-25 08:57:14.331747+00	{"state": "stopping"}
47	1179648	job.finished	2026-12-25 08:57:14.340333+00	{"state" : "cancelled", "attempt" : 1, "exit_code" : null, "signal" : "SIGTERM", "kind" : null, "message" : null}
48	1310720	job.queued	2026-12-25 08:57:14.34566+00	{}
49	1310720	job.preparing	2026-12-25 08:57:14.349146+00	{"attempt" : 1, "node_names" : ["a"]}
50	1310720	job.running	2026-12-25 08:57:14.356598+00	{"attempt" : 1}
51	1310720	job.finished	2026-12-25 08:57:14.356598+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
52	1441792	job.queued	2026-12-25 08:57:14.37092+00	{}
53	1441792	job.preparing	2026-12-25 08:57:14.373528+00	{"attempt" : 1, "node_names" : ["a"]}
54	1441792	job.running	2026-12-25 08:57:14.423046+00	{"attempt" : 1}
55	1441792	job.finished	2026-12-25 08:57:14.423046+00	{"state" : "succeeded", "attempt" : 1, "exit_code" : 0, "signal" : null, "kind" : null, "message" : null}
56	1572864	job.queued	2026-12-25 08:57:14.447472+00	{}
57	1703936	job.queued	2026-12-25 08:57:14.451346+00	{}
58	1835008	job.queued	2026-12-25 08:57:14.45928+00	{}
59	1835008	job.updated	2026-12-25 08:57:14.462339+00	{"held" : true}
60	1572864	job.warning	2026-12-25 08:57:14.577916+00	{"code" : "infeasible", "message" : "Needs 1 GPU and 1 CPU on one node, but no node could hold that, even when idle; the closest is gang-a, with 0 GPUs.", "hint" : "Change what it asks for, or add a node that has it."}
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
ada	e95a6776376777997c85e66f9d5b4173	22cc6c16ce39ea0a383048adffa026206ebf11e65ecf4c27ec6aa7894bfcd1e9	1048576
ada	once	f3675bbe1de625452684350640234b53e26bd3f8f8a02201b903fda52e48c3b5	1310720
\.


--
-- Data for Name: installation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.installation (one, key_fingerprint) FROM stdin;
t	b9896d65b45c7a36d368ef6f6eb16987fee34f5cbd4c29ed8e34b427bcfadddb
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
131072	7fe8781519ec1adfb4c49a16ea2fbb804d9eec7867497f242674a6fb625e9c93	1	2026-12-25 08:57:12.726617+00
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
1572864	sha256:76d4472f647831315775a4659f8bc915ad21a172876b902d5d934276f6737a28	ada
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (key, id, owner, account, queue, share_key, name, parent_id, ancestors, submitted_at, spec, secrets, secret_names, checkpoint, index, params) FROM stdin;
131072	4fcff3eb-5210-4594-8c3e-c0a98a2d554d	ada	\N	default	\N	\N	\N	\N	2026-12-25 08:57:12.331326+00	{"entrypoint":"python -c 'import leaf'","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{"name":"a"},"runtime_env":{"pip":["leaf"]},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
262144	6649eefc-2ed4-4830-a811-06ee2c771527	admin	\N	default	\N	\N	\N	\N	2026-12-25 08:57:12.938632+00	{"entrypoint":"echo rank $JOBSUBMIT_RANK","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{"name":["gang-a","gang-b"]},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":2,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
393216	c2bb3658-618e-4b0e-984f-308082000156	ada	\N	vision	customer	naïve	\N	\N	2026-12-25 08:57:12.993785+00	{"entrypoint":"echo out; echo é >&2; echo 1 > $JOBSUBMIT_PROGRESS_FILE; echo weights > model.pt; echo '{\\"loss\\": 0.1}' > $JOBSUBMIT_RESULT_FILE","name":"naïve","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":["*.pt"],"queue":"vision","priority":0,"share_key":"customer","time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":3153600000,"metadata":{"team":"vision"},"webhook":{"url":"http://127.0.0.1:43531","events":["job.finished","job.warning"]}}	\N	\N	\N	\N	\N
524288	f39a4742-60f5-4ab4-9bc8-13a5e8024b04	ada	\N	default	\N	\N	\N	\N	2026-12-25 08:57:13.054475+00	{"entrypoint":"cat $JOBSUBMIT_INPUT_DIR/*/model.pt","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[{"job":"c2bb3658-618e-4b0e-984f-308082000156","on":"success"}],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
655360	5501354c-5b77-4898-b692-4720e2b9cc1d	ada	\N	default	\N	\N	\N	\N	2026-12-25 08:57:13.110639+00	{"entrypoint":"echo $LR; test $LR = 1","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":{"grid":{"LR":["1","2"]},"parallel":1},"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
655361	b264123b-2dfa-4617-abe4-0cc9abff9733	ada	\N	default	\N	\N	5501354c-5b77-4898-b692-4720e2b9cc1d	{655360}	2026-12-25 08:57:13.110639+00	\N	\N	\N	\N	0	{"LR":"1"}
655362	d1cbbe9f-f55c-4ac0-b97e-068338aff1fd	ada	\N	default	\N	\N	5501354c-5b77-4898-b692-4720e2b9cc1d	{655360}	2026-12-25 08:57:13.110639+00	\N	\N	\N	\N	1	{"LR":"2"}
786432	de958be5-1d2d-4f42-a68b-139b40ae1ef4	ada	\N	default	\N	\N	\N	\N	2026-12-25 08:57:13.143419+00	{"entrypoint":"echo attempt $JOBSUBMIT_ATTEMPT; exit 3","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":1,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
917504	6e0f895d-0758-44c1-a110-a1e5123d68b4	ada	\N	default	\N	\N	\N	\N	2026-12-25 08:57:14.194342+00	{"entrypoint":"jobsubmit run -- echo child","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1048576	12f36fb6-6b2d-4057-829c-5266cc89d9e0	ada	\N	default	\N	\N	6e0f895d-0758-44c1-a110-a1e5123d68b4	{917504}	2026-12-25 08:57:14.226912+00	{"entrypoint":["echo","child"],"name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1179648	1946e77f-0a5a-4d20-87f9-7e04156ec4cf	ada	\N	default	\N	\N	\N	\N	2026-12-25 08:57:14.302932+00	{"entrypoint":"sleep 600","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1310720	0db5fbf5-a77e-4be8-8e43-aebd48d63fa9	ada	\N	default	\N	\N	\N	\N	2026-12-25 08:57:14.34566+00	{"entrypoint":"true","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1441792	b6cbd7d1-dc07-4cea-9a86-8de1fdfda1ab	ada	\N	default	\N	from-ray	\N	\N	2026-12-25 08:57:14.37092+00	{"entrypoint":"echo ray","name":"from-ray","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{"env_vars":{"RAY_JOB_CONFIG_JSON_ENV_VAR":"{\\"metadata\\":{\\"job_submission_id\\":\\"from-ray\\",\\"job_name\\":\\"from-ray\\"},\\"runtime_env\\":{},\\"default_resources\\":true}","RAY_ADDRESS":"local"},"expand_env_vars":true},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":3,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1572864	15ae784c-22ab-449f-a277-cb57b32f810c	ada	\N	default	\N	waiting	\N	\N	2026-12-25 08:57:14.447472+00	{"entrypoint":"sh run.sh","name":"waiting","resources":{"cpus":1,"gpus":1,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{"working_dir":"sha256:76d4472f647831315775a4659f8bc915ad21a172876b902d5d934276f6737a28"},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\\x2d1f7a4a90f1420574e59831853da5450a33101066f39fe0d3738cf18210b31ed78faee24e46b14363a753a6a020	["KEY"]	\N	\N	\N
1703936	4f8fc6ac-9adb-49ea-898b-397bb1058b40	ada	\N	default	\N	follower	\N	\N	2026-12-25 08:57:14.451346+00	{"entrypoint":"echo later","name":"follower","resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[{"job":"15ae784c-22ab-449f-a277-cb57b32f810c","on":"success"}],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
1835008	6a4ccc44-822c-4814-972a-7c8334e04d5e	ada	\N	default	\N	held	\N	\N	2026-12-25 08:57:14.45928+00	{"entrypoint":"true","name":"held","resources":{"cpus":1,"gpus":1,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	\N	\N	\N	\N	\N
\.


--
-- Data for Name: leader; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.leader (one, term, backend, expires_at) FROM stdin;
t	1	896	2026-12-25 08:57:17.973979+00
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
1572864	15ae784c-22ab-449f-a277-cb57b32f810c	ada	queued	8417151012443591576	444812136389615189	2026-12-25 08:57:14.447472+00	f	\N	\N	0	0	0	0	f	f
1703936	4f8fc6ac-9adb-49ea-898b-397bb1058b40	ada	queued	7628351128426167310	0	2026-12-25 08:57:14.451346+00	f	\N	\N	0	0	0	1	f	f
1835008	6a4ccc44-822c-4814-972a-7c8334e04d5e	ada	queued	8417151012443591576	0	2026-12-25 08:57:14.462339+00	t	\N	\N	0	0	0	0	f	f
\.


--
-- Data for Name: locks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.locks (key, owner, request, body, created_at) FROM stdin;
1	ada	7fe8781519ec1adfb4c49a16ea2fbb804d9eec7867497f242674a6fb625e9c93	{"packages":[{"name":"leaf","version":"1.0","manager":"pip"}]}	2026-12-25 08:57:12.726617+00
\.


--
-- Data for Name: log_chunks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.log_chunks (run, end_position, starts, ends, frames) FROM stdin;
1	26	{0,0,0}	{0,0,26}	\\x0200001a4275696c64696e672074686520656e7669726f6e6d656e742e0a
1	130	{0,0,26}	{0,0,130}	\\x02000068242075762076656e76202d2d7175696574202d2d707974686f6e202f7573722f62696e2f707974686f6e33202f746d702f6a732d6537786b6a6966702f612f63616368652f726f6f742f656e7669726f6e6d656e74732f3731333635346666623466312f656e760a
1	300	{0,0,130}	{0,0,300}	\\x020000aa242075762070697020696e7374616c6c202d2d707974686f6e202f746d702f6a732d6537786b6a6966702f612f63616368652f726f6f742f656e7669726f6e6d656e74732f3731333635346666623466312f656e762f62696e2f707974686f6e202d2d6e6f2d736f7572636573202d2d636f6d70696c652d62797465636f6465202d2d72656672657368202d72202e6a6f627375626d69742d726571756972656d656e74732e7478740a
1	396	{0,0,300}	{0,0,396}	\\x020000605573696e6720507974686f6e20332e31312e3220656e7669726f6e6d656e742061743a202f746d702f6a732d6537786b6a6966702f612f63616368652f726f6f742f656e7669726f6e6d656e74732f3731333635346666623466312f656e760a
1	475	{0,0,396}	{0,0,475}	\\x0200001a5265736f6c7665642031207061636b61676520696e20346d730a0200001a50726570617265642031207061636b61676520696e20326d730a0200001b496e7374616c6c65642031207061636b61676520696e20316d730a
1	749	{0,0,475}	{0,0,749}	\\x0200002e42797465636f646520636f6d70696c656420312066696c6520696e2033316d730a202b206c6561663d3d312e300a020000e4242075762070697020696e7374616c6c202d2d7175696574202d2d6e6f2d64657073202d2d707974686f6e202f746d702f6a732d6537786b6a6966702f612f63616368652f726f6f742f656e7669726f6e6d656e74732f3731333635346666623466312f656e762f62696e2f707974686f6e202f7573722f73686172652f707974686f6e2d776865656c732f7069702d32332e302e312d7079332d6e6f6e652d616e792e77686c202f7573722f73686172652f707974686f6e2d776865656c732f7365747570746f6f6c732d36362e312e312d7079332d6e6f6e652d616e792e77686c0a
1	781	{0,0,749}	{0,0,781}	\\x020000204275696c742074686520656e7669726f6e6d656e7420696e203336306d732e0a
2	82	{0,0,0}	{0,0,82}	\\x020000526a6f627375626d69743a2052616e6b2030206f6620322c206f6e2067616e672d62206174203132372e302e302e3120286c6f292c20686173207265616368656420746865206f746865722072616e6b732e0a
3	82	{0,0,0}	{0,0,82}	\\x020000526a6f627375626d69743a2052616e6b2031206f6620322c206f6e2067616e672d61206174203132372e302e302e3120286c6f292c20686173207265616368656420746865206f746865722072616e6b732e0a
3	89	{0,0,82}	{7,0,82}	\\x0000000772616e6b20310a
2	89	{0,0,82}	{7,0,82}	\\x0000000772616e6b20300a
4	7	{0,0,0}	{4,3,0}	\\x000000046f75740a01000003c3a90a
4	32	{4,3,0}	{4,3,25}	\\x0200001955706c6f6164696e672031206f75747075742c203820422e0a
5	40	{0,0,0}	{0,0,40}	\\x020000284665746368696e672031206f7574707574206f66206a6f622063326262333635382c203820422e0a
5	48	{0,0,40}	{8,0,40}	\\x00000008776569676874730a
6	2	{0,0,0}	{2,0,0}	\\x00000002310a
7	2	{0,0,0}	{2,0,0}	\\x00000002320a
8	10	{0,0,0}	{10,0,0}	\\x0000000a617474656d707420310a
9	10	{0,0,0}	{10,0,0}	\\x0000000a617474656d707420320a
10	63	{0,0,0}	{0,63,0}	\\x0100003f6a6f627375626d69743a205375626d6974746564206a6f622031326633366662362d366232642d343035372d383239632d3532363663633839643965302e0a
11	6	{0,0,0}	{6,0,0}	\\x000000066368696c640a
10	88	{0,63,0}	{0,88,0}	\\x010000196a6f627375626d69743a2053746172746564206f6e20612e0a
10	138	{0,88,0}	{6,132,0}	\\x000000066368696c640a0100002c6a6f627375626d69743a204a6f62203132663336666236207375636365656465642061667465722030732e0a
14	227	{0,0,0}	{0,0,227}	\\x020000e354686973206a6f622061736b656420666f72206e6f207265736f75726365732c20736f20697420676f742069747320717565756527732064656661756c743a2031204350552c2030204750557320616e64206e6f206c696d6974206f6e206d656d6f72792e2049747320526179207461736b7320616e64206163746f727320736861726520746861742e2041736b20666f72206d6f72652077697468202d2d656e747279706f696e742d6e756d2d637075732c202d2d656e747279706f696e742d6e756d2d6770757320616e64202d2d656e747279706f696e742d6d656d6f72792e0a
14	231	{0,0,227}	{4,0,227}	\\x000000047261790a
\.


--
-- Data for Name: nodes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.nodes (key, name, identity, session, revision, address, version, inventory, draining, departed, trouble, free_disk, clock_ahead, seen_at) FROM stdin;
1	a	07586c4a97d71f76a28c68116e8d702733b44e1f3f70b70094a05616b67c92cf	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"a"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	78744596480	-1	2026-12-25 08:57:14.467958+00
2	gang-b	8d27e1e6e31a41e47c78dfdebc68ef4f1e256c30624fdf89db48587b819316a3	2ca91215d5ca34ae3ab56fee7a7d05e6276d5e599ed1c702e0549680543c9ebb	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"gang-b"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	78719418368	0	2026-12-25 08:57:14.49896+00
3	gang-a	98994b5eebc9ea937ad3d068878fa64cc213b331064731a351e5bc3b526ecbab	25f79786ba1068608edca741c212c7e8aa3c85237c70e1ba2e409593b1ffebce	1	127.0.0.1	0.1.0	{"total":{"cpus":32,"gpus":0,"memory":25273536512,"custom":{}},"gpus":[],"labels":{"name":"gang-a"},"tools":{"python":["3.11.2"],"uv":"0.13.15","conda":"micromamba 2.9.0"}}	f	t	\N	78719381504	0	2026-12-25 08:57:14.514602+00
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
ada	code.zip	sha256:c8490949842955fbce301be73df8f5a2aa1004be3cff73ff3b86184d6008db68
\.


--
-- Data for Name: packages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.packages (id, owner, blob, size, used_at) FROM stdin;
sha256:c8490949842955fbce301be73df8f5a2aa1004be3cff73ff3b86184d6008db68	ada	2	91	2026-12-25 08:57:14.367457+00
sha256:76d4472f647831315775a4659f8bc915ad21a172876b902d5d934276f6737a28	ada	3	122	2026-12-25 08:57:14.445773+00
\.


--
-- Data for Name: plan_memory; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.plan_memory (one, body) FROM stdin;
t	{"now":1798189034515,"turns":26,"standings":[{"owner":"ada","turn":26,"share":0.0,"recent_share":3.3723921331108434e-06,"longest_waiter":0,"waiting_since":0,"insistent":false},{"owner":"admin","turn":4,"share":0.0,"recent_share":2.0451362519378202e-07,"longest_waiter":0,"waiting_since":0,"insistent":false},{"owner":"ada","share_key":"","turn":25,"share":0.0,"recent_share":0.0,"longest_waiter":0,"waiting_since":0,"insistent":false}],"reservations":[]}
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
1	131072	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:12.339203+00	2026-12-25 08:57:12.75536+00	4218944	2026-12-25 08:57:12.767409+00	{"cpu_seconds":0.019,"peak_memory":8704000}	\N	0	\N	\N	{0,0,781}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
3	262144	1	1	3	gang-a	25f79786ba1068608edca741c212c7e8aa3c85237c70e1ba2e409593b1ffebce	0	3	2026-12-25 08:57:12.939894+00	2026-12-25 08:57:12.975163+00	4219162	2026-12-25 08:57:12.975163+00	{"cpu_seconds":0.002,"peak_memory":7647232}	\N	0	\N	\N	{7,0,82}	\N	\N	\N	\N	0	0	2	\N	\N	3	{}	\N
2	262144	1	0	2	gang-b	2ca91215d5ca34ae3ab56fee7a7d05e6276d5e599ed1c702e0549680543c9ebb	0	3	2026-12-25 08:57:12.939894+00	2026-12-25 08:57:12.978175+00	4219167	2026-12-25 08:57:12.987398+00	{"cpu_seconds":0.002,"peak_memory":7827456}	\N	0	\N	\N	{7,0,82}	\N	\N	\N	\N	0	0	2	\N	\N	3	{}	{"step" : 3, "values" : [{},{}]}
4	393216	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:12.995538+00	2026-12-25 08:57:13.005445+00	4219194	2026-12-25 08:57:13.049125+00	{"cpu_seconds":0.003,"peak_memory":7131136}	\N	0	\N	\N	{4,3,25}	\N	\N	1	{"loss":0.1}	8	1	1	\N	\N	0	\N	\N
5	524288	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:13.059118+00	2026-12-25 08:57:13.106829+00	\N	2026-12-25 08:57:13.106829+00	{"cpu_seconds":0.002,"peak_memory":8192000}	\N	0	\N	\N	{8,0,40}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
6	655361	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:13.115566+00	2026-12-25 08:57:13.124197+00	\N	2026-12-25 08:57:13.124197+00	{"cpu_seconds":0.002,"peak_memory":7274496}	\N	0	\N	\N	{2,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
13	1310720	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:14.349146+00	2026-12-25 08:57:14.356598+00	\N	2026-12-25 08:57:14.356598+00	{"cpu_seconds":0.002,"peak_memory":7667712}	\N	0	\N	\N	{0,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
7	655362	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:13.127828+00	2026-12-25 08:57:13.135304+00	4219324	2026-12-25 08:57:13.137816+00	{"cpu_seconds":0.002,"peak_memory":7405568}	\N	1	\N	{"kind":"exit","message":"The job exited with code 1.","hint":null,"log_tail":"2","rank":0}	{2,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 08:57:13.132816+00	0	\N	\N
8	786432	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:13.144381+00	2026-12-25 08:57:13.152532+00	4219341	2026-12-25 08:57:13.152532+00	{"cpu_seconds":0.002,"peak_memory":11075584}	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 1","rank":0}	{10,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 08:57:13.149532+00	0	\N	\N
9	786432	2	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:14.176667+00	2026-12-25 08:57:14.186322+00	4220375	2026-12-25 08:57:14.190659+00	{"cpu_seconds":0.002,"peak_memory":7274496}	\N	3	\N	{"kind":"exit","message":"The job exited with code 3.","hint":null,"log_tail":"attempt 2","rank":0}	{10,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 08:57:14.183659+00	0	\N	\N
14	1441792	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:14.373528+00	2026-12-25 08:57:14.423046+00	\N	2026-12-25 08:57:14.423046+00	{"cpu_seconds":0.002,"peak_memory":7929856}	\N	0	\N	\N	{4,0,227}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
11	1048576	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:14.229746+00	2026-12-25 08:57:14.239036+00	\N	2026-12-25 08:57:14.239036+00	{"cpu_seconds":0.001,"peak_memory":7274496}	\N	0	\N	\N	{6,0,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
10	917504	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	0	2026-12-25 08:57:14.195206+00	2026-12-25 08:57:14.203203+00	4220392	2026-12-25 08:57:14.298197+00	{"cpu_seconds":0.048,"peak_memory":26320896}	\N	0	\N	\N	{6,132,0}	\N	\N	\N	\N	0	0	1	\N	\N	0	\N	\N
12	1179648	1	0	1	a	4eab6cbafaa09dca4d902544a0f64d29d3926d9989e79bef099f91b88b494e01	0	1	2026-12-25 08:57:14.309117+00	2026-12-25 08:57:14.318866+00	4220507	2026-12-25 08:57:14.340333+00	{"cpu_seconds":0.003,"peak_memory":11337728}	\N	\N	SIGTERM	\N	{0,0,0}	\N	\N	\N	\N	0	0	1	\N	2026-12-25 08:57:14.337333+00	0	\N	\N
\.


--
-- Data for Name: schema_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.schema_migrations (version, applied_at) FROM stdin;
1	2026-12-25 08:57:12.102628+00
\.


--
-- Data for Name: sweeps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sweeps (job, trial_spec, parallel, started_at, total, gated, succeeded, failed, cancelled) FROM stdin;
655360	{"entrypoint":"echo $LR; test $LR = 1","name":null,"resources":{"cpus":1,"gpus":0,"memory":null,"enforce_memory":true,"gpu_model":null,"gpu_memory":null,"custom":{}},"node_selector":{},"runtime_env":{},"outputs":[],"queue":"default","priority":0,"share_key":null,"time_limit":null,"queue_timeout":null,"stop_grace":10,"retries":0,"node_loss_retries":3,"on_unschedulable":"warn","after":[],"sweep":null,"nodes":1,"launcher":null,"keep":null,"metadata":{},"webhook":null}	1	2026-12-25 08:57:13.115566+00	2	0	1	1	0
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tokens (key, id, hash, role, owner, account, created_at, expires_at, revoked) FROM stdin;
1	40dc3aa3-9b1a-4eaa-8b05-729c01c839d0	46d885a4fe8e297abb8297671e4ee7d73cd1b2f6349c3c41e0c4cbda1e6916c0	admin	admin	\N	2026-12-25 08:57:12.173165+00	\N	f
2	a4b584c7-a5cd-4c56-9e48-cd2074b0d723	1bc8fd32d7913c63f772861fab1aeff36868ea271520357c3cb14dd74f20d3e2	user	ada	\N	2026-12-25 08:57:12.247824+00	2126-12-01 08:57:12.247824+00	f
3	85810912-4cb8-409b-abd5-5dddeabc68a9	6f5961390d129aae0577106d5c369c5fc4b2748a21ae9ec47a48f03a5591b6e3	worker	nodes	\N	2026-12-25 08:57:12.250245+00	\N	f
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
1572864	infeasible	Needs 1 GPU and 1 CPU on one node, but no node could hold that, even when idle; the closest is gang-a, with 0 GPUs.	Change what it asks for, or add a node that has it.	2026-12-25 08:57:14.577916+00
\.


--
-- Data for Name: webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhooks (job, url, origin, types, secret) FROM stdin;
393216	http://127.0.0.1:43531	127.0.0.1:43531	{job.finished,job.warning}	\\x449af1442d0b88c6b241f24d6ea1486d21722064927f857eb7d42aa179e63b245d6187d27cb0e4fcd4c53fda4ed85c723a5740ce182e4590f25663a79b86f77dfed74140036d171339b6fd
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

\unrestrict kujQJmrMvKsxAU3gdzoFUAtVruKL2xZJwLGSt8FfBqDAqV219Qc4qDdyWpeMfb8

