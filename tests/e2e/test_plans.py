"""A first page reads few rows, even where one value has nearly all jobs and PostgreSQL knows it."""

import json

import pytest
from harness import ROOT

SQL = ROOT / "src/store/sql"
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
ANALYZE
"""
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
    ("hung_jobs", "'stalled', NULL, NULL"),
]


@pytest.fixture
def rows_read(cluster):
    cluster.start_server().stop()
    cluster.sql(FILL)
    schema = cluster.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'jobsubmit%'")
    settings = (SQL / "session_settings.sql").read_text().replace("$1", f"'{schema}'")

    def count(name, arguments):
        prepare = f"PREPARE asked AS {(SQL / f'{name}.sql').read_text()}"
        return int(
            cluster.sql(f"{settings} {prepare} EXECUTE asked({arguments}); {READ}").split()[-1]
        )

    return count


def test_no_first_page_walks_a_whole_table(rows_read):
    counts = {statement: rows_read(*statement) for statement in STATEMENTS}
    assert {statement: count for statement, count in counts.items() if count > 500} == {}
    assert max(counts.values()) > 10
