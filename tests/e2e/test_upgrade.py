"""What a release promises, starting from the first release's own programs.

The SQL here reads and spoils databases of 0.1.0, whose tables never change.
"""

import contextlib
import itertools
import os
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from chaos.workload import insist
from cli_tools import ok, write_tree
from curve_tools import curves_of
from harness import Api, Cluster, metrics_of, tar_of, wait_for
from harness.scripted import ScriptedNode
from on_node import until_exists
from queueing import FOR_EVER, start

SERVER = "jobsubmit-server"
LOG = "".join(f"{n}\n" for n in range(1, 20_001))


@pytest.fixture
def cluster(postgres, first_release, monkeypatch):
    """Has the old programs, in a folder of its own."""
    # openapi.yaml describes today's replies, not an older server's.
    monkeypatch.setattr("harness.api.check_reply", lambda *_: None)
    with tempfile.TemporaryDirectory(prefix="js-bin-") as folder:
        os.chmod(folder, 0o755)
        for program in first_release.iterdir():
            os.link(program, Path(folder, program.name))
        with contextlib.closing(Cluster(postgres, Path(folder))) as cluster:
            yield cluster


@pytest.fixture
def upgrade(cluster, programs):
    """Replaces the programs' files as a package manager does: what is running runs on."""

    def replace(pattern="jobsubmit*"):
        for program in programs.glob(pattern):
            (cluster.bin / program.name).unlink(missing_ok=True)
            os.link(program, cluster.bin / program.name)

    return replace


class LeftWork:
    """Jobs of each kind, caught midway on a node with four CPUs."""

    def __init__(self, api, folder):
        self.go, self.go_early, self.gone = folder / "go", folder / "go-early", folder / "gone"
        code = api.upload(tar_of({"train.sh": self.script(self.go, "echo weights > model.pt")}))
        self.running = api.submit(
            "sh train.sh", runtime_env={"working_dir": code}, outputs=["*.pt"]
        )
        self.ending = api.submit(self.script(self.go_early, f"touch {self.gone}; exit 3"))
        self.cancelled = start(api)
        self.sweep = api.submit(self.script(self.go), sweep={"count": 3, "parallel": 1})
        for job in self.running, self.ending, api.jobs(parent=self.sweep["id"], index=0)[0]:
            api.until_logged(job, "\n10000\n")
        self.waiting = api.submit('echo "$KEY" | rev', secrets={"KEY": "abcdefgh"})
        self.second_step = api.submit(
            "cat $JOBSUBMIT_INPUT_DIR/*/model.pt", after=[self.running["id"], self.sweep["id"]]
        )
        self.doomed = api.submit(after=[self.ending["id"]])
        self.held = api.submit("echo released")
        api.post(f"/jobs/{self.held['id']}/hold").expect(200)

    @staticmethod
    def script(gate, last="true"):
        return f"seq 10000; {until_exists(gate)}; seq 10001 20000; {last}"

    def end_one_unseen(self):
        self.go_early.touch()
        wait_for(self.gone.exists, "the job to end")

    def finish(self, api):
        ended = api.wait(self.ending)
        assert (ended["exit_code"], ended["attempt"], api.logs(ended)) == (3, 1, LOG)
        assert api.wait(self.doomed)["failure"]["kind"] == "dependency"
        assert api.logs(api.wait(self.waiting)) == "hgfedcba\n"
        assert api.wait(api.cancel(self.cancelled))["signal"] == "SIGTERM"
        assert api.job(self.second_step)["waiting"]["reason"] == "dependency"
        counts = api.job(self.sweep)["counts"]
        assert (counts["running"], counts["queued"]) == (1, 2)

        self.go.touch()
        assert api.logs(api.wait(self.second_step)) == "weights\n"
        jobs = [api.job(self.running), *api.jobs(parent=self.sweep["id"])]
        assert [(it["state"], it["attempt"], api.logs(it)) for it in jobs] == [
            ("succeeded", 1, LOG)
        ] * 4
        assert api.job(self.held)["waiting"]["reason"] == "held"
        api.post(f"/jobs/{self.held['id']}/release").expect(200)
        assert api.logs(api.wait(self.held)) == "released\n"


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_the_new_programs_finish_what_the_old_ones_left(cluster, upgrade, how):
    server, worker = cluster.start_server(), cluster.start_worker(cpus=4)
    work = LeftWork(server.api, cluster.dir)
    for program in worker, server:
        getattr(program, how)()
    work.end_one_unseen()
    upgrade()
    server.start()
    worker.start()
    work.finish(server.api)
    assert not curves_of(server.api, work.running)["collected"]
    assert curves_of(server.api, server.api.run())["collected"]


def test_the_new_programs_finish_what_is_in_the_folder_of_up(cluster, upgrade):
    folder = cluster.dir / "service"

    def up(address):
        ok(cluster.cli("up", "--detach", "--dir", folder, "--listen", address, "--cpus", 4))
        return Api((folder / "url").read_text().strip(), (folder / "token").read_text().strip())

    try:
        old = up("127.0.0.1:0")
        work = LeftWork(old, cluster.dir)
        upgrade()
        assert "4 jobs are still running" in ok(cluster.cli("down", "--dir", folder))
        work.end_one_unseen()
        work.finish(up(old.url.removeprefix("http://")).with_token(old.token))
    finally:
        cluster.cli("down", "--dir", folder)


def test_the_old_worker_goes_on_under_the_new_server(cluster, upgrade):
    server = cluster.start_server()
    cluster.start_worker(cpus=4)
    work = LeftWork(server.api, cluster.dir)
    server.stop()
    work.end_one_unseen()
    upgrade(SERVER)
    work.finish(server.start().api)
    assert not curves_of(server.api, server.api.run())["collected"]


def test_a_back_off_and_the_retries_that_were_spent_are_kept(cluster, upgrade):
    server = cluster.start_server()
    api = server.api
    due, later = (api.submit("echo $JOBSUBMIT_ATTEMPT; exit 1", retries=9) for _ in range(2))
    cluster.sql("UPDATE live SET failures = 8")
    worker = cluster.start_worker()
    for job in due, later:
        api.until_reason(job, "backoff")
    worker.stop()
    server.stop()
    cluster.sql(f"UPDATE live SET not_before = now() + interval '2 s' WHERE id = '{due['id']}'")
    upgrade()
    server.start()
    worker.start()
    due = api.wait(due)
    assert (due["state"], due["attempt"]) == ("failed", 2)
    assert [api.logs(due, attempt=n) for n in (1, 2)] == ["1\n", "2\n"]
    assert api.job(later)["waiting"]["reason"] == "backoff"


def test_the_old_worker_and_cli_work_against_the_new_server(cluster, upgrade):
    upgrade(SERVER)
    api = cluster.start_server().api
    for name in "ab":
        cluster.start_worker(name, address="127.0.0.1")
    home = write_tree(cluster.dir / "home", {"code/a.sh": "echo $1 > $JOBSUBMIT_OUTPUT_DIR/out"})

    def cli(*words):
        return ok(cluster.cli(*words))

    cli("run", "--name", "first", "-w", "code", "--", "sh", "a.sh", "packed")
    assert cli("run", "--after", "first", "--", "cat $JOBSUBMIT_INPUT_DIR/*/out") == "packed\n"
    cli("download", "first", "--dir", "fetched")
    lingers = "trap 'exit 0' TERM; echo ready; [ $JOBSUBMIT_ATTEMPT = 2 ] || sleep 999"
    api.until_logged(requeued := api.submit(lingers, preemptible=True), "ready")
    api.post(f"/jobs/{requeued['id']}/requeue").expect(200)
    assert (api.wait(requeued)["state"], api.job(requeued)["attempt"]) == ("succeeded", 2)
    assert (home / "fetched/out").read_text() == "packed\n"
    assert cli("run", "--cpus", 0, "--", "jobsubmit run -- echo child") == "child\n"
    assert "rank 0" in cli("run", "--nodes", 2, "--", "echo rank $JOBSUBMIT_RANK")
    assert cluster.cli("run", "--name", "bad", "--", "exit 7").returncode == 7
    assert cluster.cli("wait", cli("rerun", "--resume", "bad").strip()).returncode == 7
    cli("run", "--name", "search", "--sweep", "N=1,2", "--parallel", 1, "--", "echo trial $N")
    assert cli("logs", "search/1") == "trial 2\n"

    big = cli("submit", "--name", "big", "--cpus", 99, "--", FOR_EVER).strip()
    assert "99 CPUs" in cli("why", "big")
    wait_for(lambda: "infeasible" in cli("cluster") and api.get("/cluster").json["hung"])
    cli("hold", "big")
    cli("update", "big", "--cpus", 1)
    cli("release", "big")
    api.until_state(big, "running")
    cli("cancel", "big")
    assert api.wait(big)["state"] == "cancelled"
    assert "cancelled" in cli("status", "big")
    assert all(name in cli("list") for name in ["first", "bad", "search", "big"])
    cli("delete", "big")
    for command in ["attempts", "first"], ["nodes"], ["doctor"]:
        assert cli(*command)


class Load:
    """Clients that try each server in turn, as the CLI does. Each job records its starts."""

    def __init__(self, cluster, pool):
        self.apis = [server.api for server in cluster.servers]
        self.starts = cluster.dir / "starts"
        self.acknowledged = []
        self.stop = threading.Event()
        self.clients = [pool.submit(self.submit, client) for client in range(3)]

    def submit(self, client):
        job = None
        for n in itertools.takewhile(lambda _: not self.stop.is_set(), itertools.count()):
            spec = {
                "entrypoint": f"echo $JOBSUBMIT_JOB_ID >> {self.starts}; sleep 0.0{n % 10}; seq 9",
                "after": [job["id"]] if client == 0 and job else None,
                "sweep": {"count": 2, "parallel": 1} if n % 5 == 4 else None,
            }
            key = {"Idempotency-Key": f"{client}-{n}"}
            job = insist(self.apis, "POST", "/jobs?wait=300ms", spec, key)
            self.acknowledged.append(job["id"])

    def go_on_for(self, count):
        wanted = len(self.acknowledged) + count
        wait_for(lambda: len(self.acknowledged) > wanted or any(it.done() for it in self.clients))

    def check(self, api):
        for client in self.clients:
            client.result()
        assert {api.wait(job)["state"] for job in self.acknowledged} == {"succeeded"}
        assert {job["id"] for job in api.jobs(trials="false")} == set(self.acknowledged)
        ran = [job for job in api.jobs() if "counts" not in job]
        assert Counter(self.starts.read_text().split()) == Counter(job["id"] for job in ran)
        assert {(job["attempt"], api.logs(job)) for job in ran} == {(1, LOG[:18])}


def assert_kept_out(api, job):
    wait_for(lambda: api.get("/readyz").status == 503, "the old server to be unready", timeout=20)
    api.get("/healthz").expect(200)
    path, sender = f"/jobs/{job['id']}", {"node": 1, "identity": "i", "boot_id": "b"}
    for reply in [
        api.post("/jobs", {"entrypoint": "true"}),
        api.post("/jobs", {"entrypoint": "true", "after": [job["id"]], "sweep": {"count": 2}}),
        api.get("/jobs"),
        *[api.get(path + suffix) for suffix in ["", "/logs", "/events"]],
        *[api.post(path + suffix) for suffix in ["/cancel", "/hold", "/rerun"]],
        api.patch(path, {"time_limit": 1}),
        api.delete(path),
        api.post("/packages", tar_of({"a": "b"})),
        api.put("/queues/other", {}),
        api.post("/tokens", {"role": "user", "owner": "ada"}),
        api.post("/worker/poll", {**sender, "runs": []}),
        api.post("/worker/report", {**sender, "reports": [{"run": 1, "running": True}]}),
    ]:
        reply.expect(503)
        assert reply.headers["Retry-After"]


@pytest.mark.large
def test_a_rolling_upgrade_under_load_keeps_the_old_server_out_and_loses_nothing(cluster, upgrade):
    old, new = cluster.start_server(), cluster.start_server()
    worker = cluster.start_worker(cpus=8)
    first = old.api.run(f"echo $JOBSUBMIT_JOB_ID >> {cluster.dir}/starts; seq 9")
    assert metrics_of(old.api)["leader"] == 1
    with ThreadPoolExecutor() as pool:
        load = Load(cluster, pool)
        load.acknowledged.append(first["id"])
        try:
            load.go_on_for(20)
            new.stop()
            upgrade(SERVER)
            new.start()
            assert_kept_out(old.api, first)
            wait_for(lambda: metrics_of(new.api)["leader"] == 1, "the new server to schedule")
            load.go_on_for(20)
            # Both know the old server's URL first.
            assert ok(cluster.cli("logs", first["id"])) == LOG[:18]
            new.api.wait(load.acknowledged[-1])

            old.stop()
            old.start()
            worker.stop()
            upgrade()
            worker.start()
            load.go_on_for(20)
        finally:
            load.stop.set()
    load.check(old.api)


@pytest.mark.parametrize("cli", ["old", "new"])
@pytest.mark.large
def test_a_cli_submits_past_a_server_that_is_kept_out(cluster, upgrade, cli):
    old = cluster.start_server()
    worker = cluster.start_worker(start=False)
    upgrade(SERVER if cli == "old" else "jobsubmit*")
    api = cluster.start_server().api
    wait_for(lambda: old.api.get("/readyz").status == 503, "the old one to be unready", timeout=20)
    worker.options["server"] = f"{old.url},{api.url}"
    worker.spawn()
    assert ok(cluster.cli("run", "--", "echo", "past")) == "past\n"
    assert len(api.jobs()) == 1


# Rows that faults of 0.1.0 have spoiled.


def migrate(cluster, upgrade, *spoilings):
    [server] = cluster.servers
    server.stop()
    for statement in spoilings:
        cluster.sql(statement)
    upgrade()
    server.start()


def trials_of(api, sweep):
    return api.jobs(parent=sweep["id"], sort="index")


@pytest.mark.parametrize("sweep", [None, {"count": 2}], ids=["job", "sweep"])
@pytest.mark.large
def test_wrong_counts_of_unmet_dependencies_are_repaired(cluster, upgrade, sweep):
    api = cluster.start_server().api
    over, live = api.cancel(api.submit()), api.submit()
    api.post(f"/jobs/{live['id']}/hold").expect(200)

    def follower(*earlier):
        return api.submit(after=[{"job": job["id"], "on": "any"} for job in earlier], sweep=sweep)

    free = {unmet: follower(over) for unmet in (-1, 0, 1)}
    bound = {unmet: follower(over, live) for unmet in (-1, 0, 1, 2)}
    spoilings = [
        f"UPDATE live SET unmet = {unmet} WHERE id = '{job['id']}'"
        for unmet, job in [*free.items(), *bound.items()]
    ]
    if sweep:
        # A count that reached zero early has let the trials through; one that missed it has not.
        for gated, job in (False, bound[0]), (True, free[-1]), (True, free[1]):
            key = f"(SELECT key FROM jobs WHERE id = '{job['id']}')"
            spoilings += [
                f"UPDATE live SET gated = {gated} WHERE job IN ({key} + 1, {key} + 2)",
                f"UPDATE sweeps SET gated = {2 * gated} WHERE job = {key}",
            ]
    migrate(cluster, upgrade, *spoilings)

    cluster.start_worker()
    api.run(priority=-1)
    for job in bound.values():
        assert (api.job(job)["waiting"] or {}).get("blockers") == [live["id"]]
    assert {api.wait(job)["state"] for job in free.values()} == {"succeeded"}
    api.post(f"/jobs/{live['id']}/release").expect(200)
    assert {api.wait(job)["state"] for job in bound.values()} == {"succeeded"}


def test_trials_that_were_counted_twice_are_counted_again(cluster, upgrade):
    api = cluster.start_server().api
    over, live = api.cancel(api.submit(sweep={"count": 2})), api.submit(sweep={"count": 2})
    api.cancel(trials_of(api, live)[0])
    migrate(cluster, upgrade, "UPDATE sweeps SET cancelled = cancelled + 1")
    cluster.start_worker()
    counts = [api.wait(sweep)["counts"] for sweep in (over, live)]
    assert [(it["cancelled"], it["succeeded"]) for it in counts] == [(2, 0), (1, 1)]


def test_a_cancel_that_was_cut_short_is_completed(cluster, upgrade):
    api = cluster.start_server().api
    cluster.start_worker()
    sweep = api.submit(FOR_EVER, sweep={"count": 3000})
    api.until(sweep, lambda now: now["counts"]["running"] == 2)
    follower = api.submit(after=[{"job": sweep["id"], "on": "any"}])
    migrate(cluster, upgrade, f"UPDATE live SET state = 'stopping' WHERE id = '{sweep['id']}'")
    sweep = api.wait(sweep)
    assert (sweep["state"], sweep["counts"]["cancelled"]) == ("cancelled", 3000)
    assert api.wait(follower)["state"] == "succeeded"


def test_a_trial_that_missed_its_sweeps_patch_gets_it_and_later_ones(cluster, upgrade):
    api = cluster.start_server().api
    node, sweep = ScriptedNode(api), api.submit(sweep={"count": 2}, time_limit=100)
    deaf, own = trials_of(api, sweep)
    run = node.start(deaf)
    node.start(own)
    api.patch(f"/jobs/{own['id']}", {"time_limit": 150}).expect(200)
    for patch in {"priority": 5}, {"time_limit": 200}:
        api.patch(f"/jobs/{sweep['id']}", patch).expect(200)

    def limits():
        return [trial["spec"]["time_limit"] for trial in trials_of(api, sweep)]

    assert limits() == [100, 150]
    migrate(cluster, upgrade)
    wait_for(lambda: limits() == [200, 150], lambda: f"the repair of {limits()}", timeout=20)
    node.until(lambda: run["time_limit"] == 200, "the node to be told")
    api.patch(f"/jobs/{sweep['id']}", {"time_limit": 300}).expect(200)
    assert limits() == [300, 150]
    assert api.job(deaf)["spec"]["priority"] == 0


def test_a_live_jobs_queue_that_was_deleted_is_made_again(cluster, upgrade):
    api = cluster.start_server().api
    for name in "needed", "unneeded":
        api.put(f"/queues/{name}", {"max_priority": 7}).expect(200)
    job = api.submit(queue="needed")
    api.cancel(api.submit(queue="unneeded"))
    migrate(cluster, upgrade, "DELETE FROM queues WHERE name <> 'default'")
    default = api.get("/queues/default").expect(200)
    assert api.get("/queues/needed").expect(200) == {**default, "name": "needed"}
    api.get("/queues/unneeded").expect(404)
    cluster.start_worker()
    assert api.wait(job)["state"] == "succeeded"
