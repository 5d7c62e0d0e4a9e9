"""A first page reads few rows, even where one value has nearly all jobs and PostgreSQL knows it."""

import json

import pytest
from harness import ROOT

SQL = ROOT / "store/sql"
COUNT = 5000
FILL = f"""
INSERT INTO jobs (id, owner, queue, name, parent_id, spec)
SELECT gen_random_uuid(), 'common', 'common', 'common', '{"1" * 32}', '{{}}'
FROM generate_series(1, 2 * {COUNT});
INSERT INTO ended (job, owner, state, attempt)
SELECT key, owner, 'succeeded', 1 FROM jobs ORDER BY key LIMIT {COUNT};
INSERT INTO live (job, id, owner, shape, cache_key)
SELECT key, id, owner, 7, 0 FROM jobs ORDER BY key DESC LIMIT {COUNT};
INSERT INTO runs (job, attempt, rank, node, node_name, session, gpus, finished_at)
SELECT job, 1, 0, 1, 'common', '', 0, now() FROM ended;
INSERT INTO warnings (job, code, message) SELECT job, 'long_wait', '' FROM live;
INSERT INTO events (job, type, data) SELECT 131072, 'job.updated', '{{}}' FROM live;
"""
# What was true of every live job when PostgreSQL last looked, and is no longer.
PASTS = {
    "as now": ("held = false", "held = false"),
    "running": ("state = 'running', attempt = 1", "state = 'queued'"),
    "held": (
        "held = true, blocked_by = 'held', not_before = now()",
        "held = false, blocked_by = NULL, not_before = NULL",
    ),
}
READ = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE oid >= 16384"
FILTERS = [
    *({key: value} for key in ["owner", "queue", "name", "node"] for value in ["rare", "common"]),
    *({"states": [state]} for state in ["queued", "running", "succeeded", "failed"]),
    *({"states": [s], "owner": o} for s in ["queued", "failed"] for o in ["rare", "common"]),
    *({"states": ["succeeded"], key: "rare"} for key in ["owner", "queue", "node"]),
    {"parent": "2" * 32},
    {"warning": "stalled"},
]
STATEMENTS = [
    *(("list_jobs", f"'{json.dumps(filter)}', {2**62}, 10") for filter in FILTERS),
    ("load_heads", """'[{"shape": 3, "after": 0, "most": 10}]'"""),
    ("list_events", "0, 10, 5, ''"),
    ("hung_jobs", "NULL, NULL, 'stalled', 100, 10000"),
    ("count_for_metrics", "'stalled,idle_gpu', 'stalled,deadlock', 10000"),
    ("load_changing_families", ""),
    ("load_placed_jobs", ""),
    ("placed_warnings", "600000, 30000"),
]


def statement(name):
    return next(SQL.glob(f"*/{name}.sql")).read_text()


def session_settings(cluster):
    schema = cluster.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'jobsubmit%'")
    return statement("session_settings").replace("$1", f"'{schema}'").replace("$2", "'{}'")


@pytest.fixture(params=PASTS)
def rows_read(cluster, request):
    cluster.start_server().stop()
    then, now = PASTS[request.param]
    cluster.sql(f"{FILL} ALTER TABLE live SET (autovacuum_enabled = false)")
    cluster.sql(f"UPDATE live SET {then}; ANALYZE; UPDATE live SET {now}")
    cluster.sql("VACUUM")
    settings = session_settings(cluster)

    def count(name, arguments):
        prepare = f"PREPARE asked AS {statement(name)}"
        execute = f"EXECUTE asked({arguments})" if arguments else "EXECUTE asked"
        return int(cluster.sql(f"{settings} {prepare} {execute}; {READ}").split()[-1])

    return count


def test_no_first_page_walks_a_whole_table(rows_read):
    counts = {call: rows_read(*call) for call in STATEMENTS}
    assert {call: count for call, count in counts.items() if count > 500} == {}
    assert max(counts.values()) > 10


def test_no_statement_starts_helper_processes(cluster):
    cluster.start_server().stop()
    cluster.sql(f"{FILL} ANALYZE")
    eager = "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
    eager += "SET min_parallel_table_scan_size = 0; SET min_parallel_index_scan_size = 0;"
    explain = "EXPLAIN SELECT count(*) FROM live WHERE job > 0"
    assert "Gather" in cluster.sql(f"{eager} {explain}")
    assert "Gather" not in cluster.sql(f"{eager} {session_settings(cluster)} {explain}")


@pytest.mark.parametrize("analyzed", ["when empty", "now"])
def test_a_batch_of_reports_costs_by_its_size_and_not_by_its_square(cluster, analyzed):
    cluster.start_server().stop()
    count = 500
    cluster.sql(f"""ANALYZE; {FILL}
        ALTER TABLE runs SET (autovacuum_enabled = false);
        UPDATE runs SET finished_at = NULL, started_at = now();
        {"ANALYZE" * (analyzed == "now")}""")
    reports = f"""SELECT json_agg(json_build_object('run', key, 'id', 0, 'node', 0, 'session', ''))
        FROM (SELECT key FROM runs LIMIT {count}) runs"""
    work = "pg_stat_get_xact_numscans(oid) + pg_stat_get_xact_tuples_returned(oid)"
    lines = cluster.sql(f"""{session_settings(cluster)};
        SELECT count(*) FROM report_runs(({reports}), '', NULL, NULL) WHERE NOT ended;
        SELECT sum({work}) FROM pg_class WHERE relname LIKE 'runs%'""").splitlines()
    assert int(lines[-2]) == count and int(lines[-1]) < 20 * count
