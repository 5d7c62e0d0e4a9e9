"""`jobsubmit backup` and `restore`, for a server's database and for `up`."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from being_told import Receiver
from cli_tools import Background, ok, refused, until_exists
from curve_tools import series_of
from harness import ROOT, Cluster, Postgres, tar_of, wait_for
from harness.locks import Lock
from harness.postgres import BIN, SmallDisk
from on_node import needs_root
from test_up import ANY_PORT, api_of, service  # noqa: F401


def of_server(cluster, database=None, key="secret.key"):
    url = cluster.postgres.url(database or cluster.database)
    return ["--database", url, "--secret-key-file", cluster.dir / key]


def back_up(cluster):
    file = cluster.dir / "jobs.backup"
    ok(cluster.cli("backup", file, *of_server(cluster)))
    return file


def go_back(cluster, file):
    cluster.servers[0].stop()
    cluster.database = cluster.postgres.create_database()
    ok(cluster.cli("restore", file, *of_server(cluster)))
    cluster.servers[0].start(database=cluster.postgres.url(cluster.database))


def tables_in(cluster, database):
    return int(cluster.postgres.sql(database, "SELECT count(*) FROM pg_stat_user_tables"))


def job_with_everything(api):
    code = {"working_dir": api.upload(tar_of({"run.sh": 'printf %s "$KEY" | rev | tee out'}))}
    command = """echo '{"loss": 0.5}' >> "$JOBSUBMIT_METRICS_FILE"; sh run.sh"""
    return api.run(command, runtime_env=code, secrets={"KEY": "abcdefgh"}, outputs=["out"])


def assert_is_whole(api, job):
    assert (api.job(job), api.logs(job)) == (job, "hgfedcba")
    assert api.get(f"/jobs/{job['id']}/outputs/out").body == b"hgfedcba"
    assert series_of(api, job) == {"loss": [(0, 0.5)]}
    assert api.logs(api.wait(api.post(f"/jobs/{job['id']}/rerun").expect(201))) == "hgfedcba"


def test_a_running_servers_backup_comes_back_with_its_key(cluster, api):
    ada = api.as_role(owner="ada")
    job, file = job_with_everything(ada), back_up(cluster)
    later = ada.run()
    (cluster.dir / "secret.key").unlink()
    go_back(cluster, file)
    assert_is_whole(ada, job)
    ada.get(f"/jobs/{later['id']}").expect(404)
    assert {path.stat().st_mode & 0o777 for path in (file, cluster.dir / "secret.key")} == {0o600}
    assert b"TABLE DATA public jobs" in subprocess.check_output([BIN / "pg_restore", "-l", file])


def test_a_backup_of_the_first_release_is_restored_and_migrated(cluster):
    folder = ROOT / "tests/e2e/releases/0.1.0"
    cluster.postgres.tool("psql", cluster.database, "-Xq", input=(folder / "dump.sql").read_bytes())
    shutil.copy(folder / "secret.key", cluster.dir)
    count, file = int(cluster.sql("SELECT count(*) FROM events")), back_up(cluster)
    empty = cluster.postgres.create_database()
    ok(cluster.cli("restore", file, *of_server(cluster, empty)))
    api = cluster.start_server(database=cluster.postgres.url(empty), keep_jobs="none").api
    assert len(api.get("/events", limit=1000).expect(200)["events"]) >= count > 0


@pytest.mark.parametrize("means", ["jobsubmit", "pg_restore"])
@pytest.mark.large
def test_no_event_id_is_given_twice_and_a_lost_one_is_no_cursor(cluster, means):
    api = cluster.start_server(webhook_allow="127.0.0.1").api
    with Receiver() as receiver:
        job = api.submit(webhook={"url": receiver.url, "events": ["job.finished"]})
        kept = api.events(job)[-1]["id"]
        saved = back_up(cluster) if means == "jobsubmit" else cluster.dump()
        seen = []
        for round in range(2):
            api.cancel(job)
            receiver.until(round + 1)
            seen.append(api.events(job)[-1]["id"])
            if means == "jobsubmit":
                go_back(cluster, saved)
            else:
                cluster.servers[0].stop()
                cluster.restore(saved)
                cluster.servers[0].start()
            now = api.get("/events", cursor="now").expect(200)["next"]
            later = [api.submit()["id"] for _ in range(5)]
            for cursor in seen:
                assert "restored" in api.get("/events", cursor=cursor).expect(410)["detail"]
            for cursor in (kept, now):
                events = api.get("/events", cursor=cursor).expect(200)["events"]
                assert [e["job_id"] for e in events if e["type"] == "job.queued"] == later
        assert len({delivery.headers["webhook-id"] for delivery in receiver.until(2)}) == 2


def test_a_backup_that_is_cut_short_leaves_the_last_one(cluster):
    cluster.start_server()
    file = back_up(cluster)
    before, names = file.read_bytes(), set(os.listdir(cluster.dir))
    dumps = "FROM pg_stat_activity WHERE application_name = 'pg_dump' AND wait_event_type = 'Lock'"
    with Lock(cluster, "LOCK TABLE job_aliases"):
        cut, killed = (Background(cluster, "backup", file, *of_server(cluster)) for _ in range(2))
        wait_for(lambda: cluster.sql(f"SELECT count(*) {dumps}") == "2", "both to wait")
        killed.popen.send_signal(signal.SIGKILL)
        cluster.sql(f"SELECT pg_terminate_backend(pid) {dumps}")
        assert (cut.wait(), killed.wait()) == (1, -signal.SIGKILL)
    assert "No backup was made" in cut.err
    assert set(os.listdir(cluster.dir)) - names == {cut.dir.name, killed.dir.name}
    assert file.read_bytes() == before
    assert back_up(cluster).read_bytes() != before


@needs_root
def test_a_backup_onto_a_full_disk_says_so(cluster):
    cluster.start_server()
    with contextlib.closing(SmallDisk(cluster.dir / "small", "16k")) as disk:
        file = disk.filler.with_name("jobs.backup")
        assert "No space left" in refused(cluster.cli("backup", file, *of_server(cluster)), 1)
        assert os.listdir(file.parent) == []


def test_what_would_make_a_useless_backup_is_refused(cluster):
    cluster.start_server()
    file, key = cluster.dir / "jobs.backup", cluster.dir / "secret.key"
    (cluster.dir / "other.key").write_text("k" * 64)
    secret, empty = key.read_text(), cluster.postgres.create_database()
    for words, status, text in [
        ([file, *of_server(cluster, key="other.key")], 1, "is not this database's key"),
        ([file, *of_server(cluster, key="missing.key")], 1, "missing.key"),
        ([file, *of_server(cluster, empty)], 1, "No jobsubmit-server has used"),
        ([file, *of_server(cluster, "missing")], 1, '"missing" does not exist'),
        ([file, *of_server(cluster), "--postgres-bin", cluster.dir], 1, "pg_dump was not found"),
        ([key, *of_server(cluster)], 1, "is not a backup's file"),
        ([cluster.dir, *of_server(cluster)], 1, "is not a backup's file"),
        ([cluster.dir / "no/file", *of_server(cluster)], 1, "No such file"),
        ([file, *of_server(cluster)[:2]], 2, "--secret-key-file"),
        ([file, *of_server(cluster), "--dir", cluster.dir], 2, "not both"),
        ([file, "--dir", cluster.dir / "none"], 1, "has no database of `up`"),
    ]:
        assert text in refused(cluster.cli("backup", *words), status)
    assert (file.exists(), key.read_text()) == (False, secret)


def test_a_restore_that_is_refused_harms_nothing(cluster):
    api = cluster.start_server().api
    file, job = back_up(cluster), api.submit(resources={"gpus": 1})
    whole, bad = file.read_bytes(), cluster.dir / "bad.backup"
    empty = cluster.postgres.create_database()
    for content, text in [
        (whole[:-1], "cut short"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:], "damaged"),
        (cluster.dump(), "use pg_restore"),
        (b"", "not a file that"),
    ]:
        bad.write_bytes(content)
        assert text in refused(cluster.cli("restore", bad, *of_server(cluster, empty, "new")), 1)
    assert "is in use" in refused(cluster.cli("restore", file, *of_server(cluster, key="new")), 1)
    assert api.job(job)["state"] == "queued"

    (cluster.dir / "other.key").write_text("k" * 64)
    other = of_server(cluster, empty, "other.key")
    assert "another key" in refused(cluster.cli("restore", file, *other), 1)
    assert (cluster.dir / "other.key").read_text() == "k" * 64

    # It fails half way.
    cluster.postgres.sql(empty, "CREATE VIEW tokens AS SELECT 1")
    message = refused(cluster.cli("restore", file, *of_server(cluster, empty, "new")), 1)
    assert "Nothing was restored" in message and '"tokens" already exists' in message
    assert (tables_in(cluster, empty), (cluster.dir / "new").exists()) == (0, False)


def test_of_two_restores_at_once_one_succeeds(cluster):
    job = cluster.start_server().api.submit(resources={"gpus": 1})
    file, empty = back_up(cluster), cluster.postgres.create_database()
    both = [Background(cluster, "restore", file, *of_server(cluster, empty, "new")) for _ in "ab"]
    assert sorted(each.wait() for each in both) == [0, 1]
    url = cluster.postgres.url(empty)
    assert cluster.start_server(database=url, secret_key_file=cluster.dir / "new").api.job(job)


@pytest.mark.large
def test_up_comes_back_whole_in_another_folder(cluster, service):  # noqa: F811
    ok(service("up", "--detach", *ANY_PORT, "--name", "first"))
    token, file = api_of(service.dir).token, cluster.dir / "jobs.backup"
    job = job_with_everything(api_of(service.dir))
    assert json.loads(ok(service("backup", "--json", file)))["size"] == file.stat().st_size
    assert "is in use" in refused(service("restore", file), 1)
    ok(service("down"))
    assert "There is a database" in refused(service("restore", file), 1)

    shutil.rmtree(service.dir)
    killed = Background(cluster, "restore", file, "--dir", service.dir)
    wait_for((service.dir / "processes.json").exists, "its database to start")
    killed.popen.kill()
    killed.wait()
    assert not (service.dir / "postgres").exists()
    ok(service("restore", file))
    ok(service("up", "--detach", *ANY_PORT, "--node-timeout", "6s"))
    api = api_of(service.dir)
    assert api.token == token
    assert_is_whole(api, job)
    assert [node["name"] for node in api.get("/nodes").json["nodes"]] == ["first"]


def run_section(title, env, cwd, replacements):
    section = (ROOT / "docs/backup.md").read_text().split(f"\n## {title}\n")[1].split("\n## ")[0]
    script = "".join(re.findall(r"(?<!-->)\n```sh\n(.*?)```", section, re.S))
    for old, new in replacements.items():
        script = script.replace(old, str(new))
    shell = ["bash", "-euo", "pipefail", "-c", script]
    return ok(subprocess.run(shell, env=env, cwd=cwd, capture_output=True, text=True))


@pytest.mark.large
def test_the_manuals_commands_for_up_lose_no_running_job(cluster, service):  # noqa: F811
    ok(service("up", "--detach", *ANY_PORT))
    gate = cluster.dir / "gate"
    job = api_of(service.dir).submit(f"echo before; {until_exists(gate)}; echo after")
    api_of(service.dir).until_logged(job, "before")
    ok(service("down"))
    env = cluster.environment(JOBSUBMIT_DIR=service.dir)
    any_port = {"--detach": " ".join(["--detach", *ANY_PORT])}
    run_section("For `jobsubmit up`", env, cluster.dir, any_port)
    gate.touch()
    api = api_of(service.dir)
    assert (api.wait(job)["attempt"], api.logs(job)) == (1, "before\nafter\n")


@needs_root
@pytest.mark.large
def test_the_manuals_commands_for_a_server_work_under_its_account(programs, request):
    """With `nobody` for the account, and without systemd."""
    postgres = Postgres()
    request.addfinalizer(postgres.close)
    cluster = Cluster(postgres, programs)
    request.addfinalizer(cluster.close)
    postgres.dir.chmod(0o755)
    postgres.sql("postgres", "CREATE USER postgres SUPERUSER; CREATE USER nobody")
    postgres.sql("postgres", "CREATE DATABASE jobsubmit OWNER nobody")
    shutil.chown(cluster.dir, "nobody")
    where = {"PGHOST": postgres.dir}
    as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    server = cluster.start_server(where, as_nobody, database="postgresql:///jobsubmit")
    cluster.start_worker()
    job = job_with_everything(server.api)
    server.stop()

    closed = cluster.dir / "root"
    closed.mkdir(0o700)
    ours = {
        "/var/backups": cluster.dir / "backups",
        "/var/lib/jobsubmit-server": cluster.dir,
        "systemctl": "true",
        **{f"{flag} jobsubmit": f"{flag} nobody" for flag in ("-o", "-u", "--owner")},
    }
    env = cluster.environment(**where, PATH=f"{programs}:/usr/bin:/usr/sbin")
    run_section("For a server", env, closed, ours)
    assert_is_whole(server.start().api, job)


@pytest.mark.large
def test_up_moves_to_a_new_major_version(cluster, service, conda_tool):  # noqa: F811
    old, prefix = int(BIN.parent.name), cluster.dir / "pg"
    wanted = [prefix, "-c", "conda-forge", f"postgresql>={old + 1}"]
    subprocess.run([conda_tool, "create", "-qy", "--copy", "-p", *wanted], check=True)
    newer, file = ["--postgres-bin", prefix / "bin"], cluster.dir / "jobs.backup"
    ok(service("up", "--detach", *ANY_PORT))
    job = job_with_everything(api_of(service.dir))
    ok(service("down"))

    for command in (["up", *ANY_PORT], ["backup", file]):
        message = refused(service(*command, *newer), 1)
        assert f"PostgreSQL {old}, which was not found" in message and "restore" in message
    ok(service("backup", file))
    (service.dir / "postgres").rename(service.dir / "postgres.old")
    assert json.loads(ok(service("restore", "--json", file, *newer)))["postgresql"] > old
    ok(service("up", "--detach", *ANY_PORT, *newer))
    assert_is_whole(api_of(service.dir), job)

    ok(service("backup", file, *newer))
    back = cluster.dir / "back"
    assert "cannot go back" in refused(service("restore", file, "--dir", back), 1)
    assert not list(back.glob("postgres*"))
