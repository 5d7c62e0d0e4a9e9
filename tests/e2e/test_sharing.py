"""What jobs and requests share for speed: folders and statements. None of it may show."""

import contextlib
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import is_alive, wait_for
from harness.postgres import BIN

FOLDERS = '. "$TMPDIR" "$JOBSUBMIT_OUTPUT_DIR" "$JOBSUBMIT_CHECKPOINT_DIR"'
SET_ATTRIBUTE = "import os, sys; [os.setxattr(f, 'user.mark', b'1') for f in sys.argv[1:]]"
LIST_ATTRIBUTES = "import os, sys; print(any('user.mark' in os.listxattr(f) for f in sys.argv[1:]))"


@pytest.fixture
def worker(cluster):
    cluster.start_server()
    return cluster.start_worker()


def run_and_settle(cluster, worker, command):
    output = cluster.api.output(command)
    wait_for(lambda: not any((worker.dir / "runs").iterdir()), "its folder to go")
    return output


def test_a_run_takes_over_the_folders_of_the_last(cluster, worker):
    # A removed folder's number could be given out again, but not its time of birth.
    identify = f"stat -c '%i %w' {FOLDERS}"
    assert run_and_settle(cluster, worker, identify) == run_and_settle(cluster, worker, identify)


@pytest.mark.parametrize(
    "damage",
    [
        f'for f in {FOLDERS}; do touch "$f/.left"; done',
        f"chmod 2777 {FOLDERS}",
        f'python3 -c "{SET_ATTRIBUTE}" {FOLDERS}',
        'rmdir "$TMPDIR"; ln -s /etc "$TMPDIR"',
        "echo 1 > $JOBSUBMIT_RESULT_FILE; echo 1 > $JOBSUBMIT_PROGRESS_FILE; echo output",
    ],
)
def test_the_next_job_finds_its_folders_as_new(cluster, worker, damage):
    run_and_settle(cluster, worker, damage)
    look = f"find {FOLDERS} -printf '%y%m '; python3 -c \"{LIST_ATTRIBUTES}\" {FOLDERS}"
    job = cluster.api.run(look)
    assert cluster.api.logs(job) == "d700 " * 4 + "False\n"
    assert (job["result"], job["progress"]) == (None, None)


def test_a_checkpoint_that_is_saved_at_once_stays(cluster, worker):
    script = "cat $JOBSUBMIT_CHECKPOINT_DIR/saved || ! echo kept > $JOBSUBMIT_CHECKPOINT_DIR/saved"
    first = cluster.api.run(script)
    again = cluster.api.post(f"/jobs/{first['id']}/rerun", resume=True).expect(201)
    assert cluster.api.logs(cluster.api.wait(again)) == "kept\n"


def test_each_job_has_a_keeper_of_its_own_which_goes_with_it(api):
    keepers = {int(api.output("echo $PPID")) for _ in range(5)}
    assert len(keepers) == 5
    wait_for(lambda: not any(map(is_alive, keepers)), "the keepers to end")


@pytest.mark.server
def test_concurrent_requests_each_get_their_own_answer(cluster):
    admin = cluster.start_server().api
    users = [admin.as_role(owner=owner) for owner in ["ada", "bob"]]
    kinds = [({}, 201), ({"retries": -1}, 400), ({"sweep": {"count": 2}}, 201)]

    def submit_and_poll(number):
        user, other = users[number % 2], users[1 - number % 2]
        more, status = kinds[number % 3]
        job = user.post("/jobs", {"entrypoint": "true", "name": f"n{number}", **more}).expect(
            status
        )
        if status == 201:
            read = user.job(job)
            assert (read["id"], read["name"]) == (job["id"], f"n{number}")
            assert read["owner"] == ["ada", "bob"][number % 2]
            other.get(f"/jobs/{job['id']}").expect(404)
        user.get("/jobs/no-id").expect(404)
        user.with_token("unknown").get("/jobs/no-id").expect(401)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(submit_and_poll, range(90)))
    assert len(admin.jobs(trials=False)) == 60


@contextlib.contextmanager
def locked(cluster, table):
    command = [BIN / "psql", "-XAtq", cluster.postgres.url(cluster.database)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
        psql.stdin.write(f"BEGIN; LOCK {table}; SELECT 'locked';\n".encode())
        psql.stdin.flush()
        assert psql.stdout.readline() == b"locked\n"
        yield


BLOCKED = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'"


@pytest.mark.server
def test_gathered_requests_do_not_each_wait_for_a_database_that_is_silent(cluster):
    api = cluster.start_server().api.with_token("not-cached")
    with locked(cluster, "tokens"):
        sent = [api.send("GET", "/jobs/no-id") for _ in range(30)]
        api.get("/healthz").expect(200)
        sockets, given_up = [connection.sock for connection in sent], set()

        def all_are_answered():
            # This stands for the time-out of a look-up.
            ended = cluster.sql(f"SELECT pid, pg_terminate_backend(pid) {BLOCKED}")
            given_up.update(line.split("|")[0] for line in ended.splitlines())
            return len(select.select(sockets, [], [], 0)[0]) == len(sent)

        wait_for(all_are_answered)
    assert {connection.getresponse().status for connection in sent} == {503}
    assert len(given_up) < len(sent) / 2


@pytest.mark.server
@pytest.mark.parametrize(
    ("refused", "status"),
    [({"queue": "none"}, 404), ({"on_unschedulable": "fail", "resources": {"gpus": 9}}, 422)],
)
def test_submissions_that_wait_for_the_scheduler_hold_up_no_other(cluster, api, refused, status):
    # Each gives the scheduler some seconds to find the queue, or a node, before it is refused.
    with locked(cluster, "leader"):
        wait_for(lambda: cluster.sql(f"SELECT pid {BLOCKED}"), "the scheduler to be held up")
        sent = [api.send("POST", "/jobs", {"entrypoint": "true", **refused}) for _ in range(40)]
        job = api.submit()
    assert {connection.getresponse().status for connection in sent} == {status}
    assert api.wait(job)["state"] == "succeeded"
