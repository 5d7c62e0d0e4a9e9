"""A database that is full, read-only, failed over, pooled, shared, or without its key."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest
from cli_tools import ok, refused, until_exists
from harness import Cluster, Postgres, metrics_of, tar_of, wait_for
from harness.ledger import ledger_faults
from harness.postgres import AS_OWNER, BIN
from on_node import needs_root
from test_upkeep import refusal

pytestmark = pytest.mark.server

MIB = 1 << 20
RESERVE = 8 * MIB


@pytest.fixture
def own_cluster(programs):
    """Makes a cluster on a PostgreSQL of its own, from that one's arguments."""
    with contextlib.ExitStack() as stack:

        def make(**options):
            postgres = stack.enter_context(contextlib.closing(Postgres(**options)))
            return stack.enter_context(contextlib.closing(Cluster(postgres, programs)))

        yield make


def until_reserved(cluster, reserve=RESERVE):
    size = "SELECT coalesce(pg_relation_size(to_regclass('jobsubmit_reserve')), 0)"
    wait_for(lambda: int(cluster.sql(size)) == reserve, "the reserve")


def add_spare_wal(cluster):
    """Files to use again, since PostgreSQL crashes if it needs a new one on a full disk."""
    cluster.sql("SELECT pg_logical_emit_message(true, 'test', repeat('x', 50 << 20))")
    cluster.sql("CHECKPOINT")


def gated_job(cluster, **spec):
    job = cluster.api.submit(f"echo before; {until_exists(cluster.dir / 'gate')}; seq 9999", **spec)
    cluster.api.until_logged(job, "before")
    return job


def assert_ends_whole(api, job):
    job = api.wait(job)
    assert (job["state"], job["attempt"]) == ("succeeded", 1)
    assert api.logs(job).split() == ["before", *map(str, range(1, 10000))]


def assert_is_named(cluster, api, words):
    for server in cluster.servers:
        assert words in server.api.until_problem("database_unwritable")["message"]
    for reply in (api.get("/readyz"), api.post("/jobs", {"entrypoint": "true"})):
        assert reply.expect(503)["code"] == "database_unwritable"
        assert words in reply.json["detail"]
    assert metrics_of(api)['problems{code="database_unwritable"}'] == 1
    doctor = cluster.cli("doctor")
    assert doctor.returncode == 1 and words in doctor.stdout


def assert_recovers(api):
    api.until_no_problem("database_unwritable")
    api.get("/readyz").expect(200)
    assert api.output("echo again") == "again\n"


def printing(size):
    return f"head -c {size} /dev/zero | tr '\\0' x"


@needs_root
@pytest.mark.large
def test_on_a_full_disk_jobs_end_and_are_deleted(own_cluster):
    cluster = own_cluster(disk="200m")
    first, second = (cluster.start_server(database_reserve=RESERVE) for _ in range(2))
    api, disk = first.api, cluster.postgres.disk
    cluster.start_worker()
    for _ in range(2):
        (cluster.dir / "gate").unlink(missing_ok=True)
        old, running = api.run("echo old"), gated_job(cluster, resources={"cpus": 2})
        queued, unwanted = api.submit("echo queued"), api.submit(resources={"gpus": 1})
        token = api.post("/tokens", {"role": "user", "owner": "ada"}).expect(201)
        until_reserved(cluster)

        disk.fill()
        for server in (first, second):
            assert_is_named(cluster, server.api, "disk is full")
        api.post("/packages", tar_of({"a": "b"})).expect(503)
        (cluster.dir / "gate").touch()
        assert_ends_whole(api, running)
        assert api.logs(api.wait(queued)) == "queued\n"
        assert api.cancel(unwanted)["state"] == "cancelled"
        assert ledger_faults(cluster) == []
        api.delete(f"/jobs/{old['id']}").expect(204)
        api.delete(f"/tokens/{token['id']}").expect(204)  # It writes to the audit log.
        first.stop()
        assert_is_named(cluster, first.start().api, "disk is full")

        disk.free()
        for server in (first, second):
            assert_recovers(server.api)


@needs_root
@pytest.mark.large
def test_deleting_jobs_is_a_way_out_of_a_disk_that_logs_have_filled(own_cluster):
    cluster = own_cluster(disk="400m")
    api = cluster.start_server(database_reserve=RESERVE).api
    cluster.start_worker()
    large = api.run(printing(40 * MIB))
    until_reserved(cluster)
    add_spare_wal(cluster)
    cluster.postgres.disk.fill(leave=2 * MIB)

    chatty = api.submit(printing(12 * MIB))
    assert_is_named(cluster, api, "disk is full")
    assert not api.job(chatty)["done"]
    api.delete(f"/jobs/{large['id']}").expect(204)
    assert api.logs(api.wait(chatty)) == "x" * 12 * MIB
    assert_recovers(api)
    assert "--database-reserve" in api.until_problem("storage_nearly_full")["message"]
    cluster.postgres.disk.free()
    api.until_no_problem()
    until_reserved(cluster)


@needs_root
@pytest.mark.large
def test_an_upload_that_filled_the_disk_is_cleared_away(own_cluster):
    cluster = own_cluster(disk="400m")
    api = cluster.start_server(database_reserve=RESERVE).api
    add_spare_wal(cluster)
    kept = api.upload(tar_of({"a": "kept"}))
    until_reserved(cluster)
    cluster.postgres.disk.fill(leave=12 * MIB)
    large = tar_of({"a": os.urandom(16 * MIB)})
    assert api.post("/packages", large).expect(503)["code"] == "database_unwritable"
    api.until_problem("database_unwritable")
    cluster.sql("UPDATE room SET full_since = full_since - interval '1 minute'")
    api.until_no_problem()
    until_reserved(cluster)
    assert cluster.sql("SELECT count(*) FROM blobs") == "1"
    api.get(f"/packages/{kept}").expect(200)


@needs_root
@pytest.mark.large
def test_the_reserve_brings_postgresql_back_from_a_full_wal_and_logs_do_not_take_it(own_cluster):
    cluster = own_cluster(disk="200m")
    server = cluster.start_server(database_reserve=RESERVE * 4)
    worker = cluster.start_worker()
    old, job = server.api.run(), gated_job(cluster)
    line = f"{until_exists(cluster.dir / 'loud')}; {printing(48 * MIB)}"
    chatty = server.api.submit(line)
    server.api.until_state(chatty, "running")
    until_reserved(cluster, RESERVE * 4)
    server.freeze()
    cluster.postgres.disk.fill()
    more_wal = "SELECT pg_switch_wal(); SELECT pg_logical_emit_message(true, 'test', 'x')"
    url = cluster.postgres.url(cluster.database)
    subprocess.run([BIN / "psql", "-Xd", url, "-c", more_wal], capture_output=True)
    wait_for(lambda: "PANIC" in (cluster.postgres.dir / "log").read_text(), "PostgreSQL to crash")
    (cluster.dir / "loud").touch()
    server.thaw()

    wait_for(lambda: server.api.get("/cluster").status == 200, "PostgreSQL to recover")
    assert_is_named(cluster, server.api, "disk is full")
    records = list(worker.dir.glob("runs/*/record"))
    wait_for(lambda: any('"end"' in it.read_text() for it in records), "the flood to end")
    (cluster.dir / "gate").touch()
    assert_ends_whole(server.api, job)
    assert not server.api.job(chatty)["done"]
    server.api.delete(f"/jobs/{old['id']}").expect(204)


@pytest.mark.large
def test_a_read_only_database_is_named_and_can_be_read_and_backed_up(own_cluster):
    cluster = own_cluster()
    api = cluster.start_server().api
    cluster.start_worker()
    job = gated_job(cluster)
    cluster.postgres.set_read_only(True)
    assert_is_named(cluster, api, "read-only")
    assert api.logs(job) == "before\n"
    url, key = cluster.postgres.url(cluster.database), cluster.dir / "secret.key"
    ok(cluster.cli("backup", "file", "--database", url, "--secret-key-file", key))
    assert "read-only" in refusal(cluster, 1)
    (cluster.dir / "gate").touch()

    cluster.postgres.set_read_only(False)
    assert_recovers(api)
    assert_ends_whole(api, job)


@pytest.mark.large
def test_servers_move_to_a_promoted_standby(own_cluster, request):
    cluster = own_cluster()
    primary, standby = cluster.postgres, Postgres(standby_of=cluster.postgres)
    request.addfinalizer(standby.close)
    both = f"postgresql:///{cluster.database}?host={primary.dir},{standby.dir}&user=test"
    api, other = (cluster.start_server(database=both).api for _ in range(2))
    cluster.start_worker()
    job = gated_job(cluster)
    written = primary.sql("postgres", "SELECT pg_current_wal_lsn()")
    replayed = f"SELECT pg_last_wal_replay_lsn() >= '{written}'"
    wait_for(lambda: standby.sql("postgres", replayed) == "t", "the standby to catch up")
    assert standby.sql("postgres", "SELECT pg_promote()") == "t"
    lost = api.submit(resources={"gpus": 1})
    cursor = api.get("/events", cursor="now").expect(200)["next"]

    primary.set_read_only(True)
    for each in (api, other):
        wait_for(lambda e=each: e.get(f"/jobs/{lost['id']}").status == 404, "a server to move")
    assert "restored" in api.get("/events", cursor=cursor).expect(410)["detail"]
    cursor = api.get("/events", cursor="now").expect(200)["next"]
    assert api.get("/events", cursor=cursor).expect(200)["events"] == []
    (cluster.dir / "gate").touch()
    assert_ends_whole(other, job)
    assert_recovers(api)
    theirs = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%pg_notify(''jobsubmit%'"
    wait_for(lambda: primary.sql("postgres", theirs) == "0", "the channels to move")

    # The old primary's answers would be false.
    standby.crash()
    assert api.get(f"/jobs/{job['id']}").expect(503)["code"] == "database_unavailable"
    standby.start()
    assert api.job(job)["state"] == "succeeded"


def test_a_restart_of_postgresql_spoils_no_cursor(own_cluster):
    cluster = own_cluster()
    api = cluster.start_server().api
    deleted = api.cancel(api.submit())
    cursors = [api.events(deleted)[-1]["id"]]
    api.delete(f"/jobs/{deleted['id']}").expect(204)
    for _ in range(2):
        cluster.postgres.crash()
        cluster.postgres.start()
        cursors.append(api.get("/events", cursor="now").expect(200)["next"])
    job = api.submit(resources={"gpus": 1})
    for cursor in cursors:
        assert api.get("/events", cursor=cursor).expect(200)["events"][0] == api.events(job)[0]


@contextlib.contextmanager
def pgbouncer(cluster, settings):
    """Gives its URL. The database's own `settings` win over pooling by transaction."""
    folder = cluster.dir / f"pooler{len(list(cluster.dir.glob('pooler*')))}"
    folder.mkdir()
    if AS_OWNER:
        shutil.chown(folder, "postgres")
    (folder / "ini").write_text(
        f"[databases]\njobs = host={cluster.postgres.dir} dbname={cluster.database} user=test "
        f"{settings}\n[pgbouncer]\nunix_socket_dir={folder}\nauth_type=any\npool_mode=transaction\n"
    )
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    with subprocess.Popen([*AS_OWNER, program, "-q", folder / "ini"]) as pooler:
        try:
            wait_for((folder / ".s.PGSQL.6432").exists, "PgBouncer")
            yield f"postgresql:///jobs?host={folder}&port=6432&user=test"
        finally:
            pooler.terminate()


def test_pgbouncer_must_pool_by_session(cluster):
    for settings in ("", "pool_mode=statement"):
        with pgbouncer(cluster, settings) as url:
            message = refusal(cluster, 1, database=url)
            assert "transaction mode" in message
    assert cluster.sql("SELECT count(*) FROM pg_stat_user_tables") == "0"
    with pgbouncer(cluster, " ".join(re.findall(r"pool_\w+=\w+", message))) as url:
        api = cluster.start_server(database=url).api
        cluster.start_worker()
        assert api.output("echo pooled") == "pooled\n"


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("schema_migrations", "version varchar DEFAULT '20240101120000'"),  # Rails
        ("schema_migrations", "version bigint DEFAULT 1, dirty boolean"),  # golang-migrate
        ("schema_migrations", "version integer DEFAULT 2, applied_at timestamptz"),
        ("jobs", "title text"),
    ],
)
@pytest.mark.large
def test_another_programs_tables_are_named_and_left_alone(cluster, table, columns):
    cluster.sql(f"CREATE TABLE {table} ({columns}); INSERT INTO {table} DEFAULT VALUES")
    theirs = cluster.sql(f"TABLE {table}")
    message = refusal(cluster, 1)
    assert "another program's" in message
    assert cluster.sql("SELECT count(*) FROM pg_stat_user_tables") == "1"

    cluster.sql(re.search(r"`(CREATE SCHEMA.*?)`", message)[1].replace("ROLE", "test"))
    job = cluster.start_server().api.submit(resources={"gpus": 1})
    assert cluster.sql(f"TABLE public.{table}") == theirs
    key, empty = (
        ["--secret-key-file", cluster.dir / "secret.key"],
        cluster.postgres.create_database(),
    )
    ok(cluster.cli("backup", "file", "--database", cluster.postgres.url(cluster.database), *key))
    ok(cluster.cli("restore", "file", "--database", cluster.postgres.url(empty), *key))
    assert cluster.postgres.sql(empty, f"SELECT to_regclass('public.{table}')") == ""
    assert cluster.start_server(database=cluster.postgres.url(empty)).api.job(job)


def test_a_lost_key_is_given_up_only_by_name(cluster):
    server = cluster.start_server()
    cluster.start_worker()
    api, secret = server.api, {"secrets": {"KEY": "abcdefgh"}}
    finished, running = api.run("echo old", **secret), gated_job(cluster, **secret)
    failing = api.submit(f"{until_exists(cluster.dir / 'gate')}; false", retries=3, **secret)
    api.until_state(failing, "running")
    plain, queued = api.submit("echo plain"), api.submit(resources={"gpus": 1}, **secret)
    sweep = api.submit(sweep={"count": 3}, **secret)
    key = cluster.dir / "secret.key"
    key.unlink()

    message = refusal(cluster, 1)
    assert f"{key} is missing" in message
    lost = re.search(r"--lost-key (\w+)", message)[1]
    assert "Another server runs" in refusal(cluster, 1, lost_key=lost)
    server.stop()
    assert "is missing" in refusal(cluster, 1, lost_key="0" * 12)
    assert not key.exists()

    server.start(lost_key=lost)
    (cluster.dir / "gate").touch()
    assert_ends_whole(api, running)
    assert (api.wait(failing)["state"], api.job(failing)["attempt"]) == ("failed", 1)
    assert "key that has been lost" in api.job(queued)["failure"]["message"]
    assert api.wait(sweep)["state"] == "failed"
    assert (api.logs(api.wait(plain)), api.logs(finished)) == ("plain\n", "old\n")
    assert "has been lost" in refused(cluster.cli("rerun", finished["id"]), 1)
    assert api.output('printf %s "$KEY" | rev', **secret) == "hgfedcba"

    server.stop()
    key.unlink()
    assert "is missing" in refusal(cluster, 1, lost_key=lost)
