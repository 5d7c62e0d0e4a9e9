"""A worker whose folder is copied, moved or replaced, or whose name changes."""

import shutil
import subprocess

from harness import is_alive, wait_for
from on_node import needs_root, printed_numbers, refusal_of, until_exists

SLEEPER = "echo $$ ready; sleep 600"


def copy_of(cluster, worker):
    subprocess.run(["cp", "-a", worker.dir, cluster.dir / "copy"], check=True)
    return cluster.dir / "copy"


def second(cluster, name, **options):
    """With a log of its own."""
    worker = cluster.start_worker("second", start=False, **options)
    worker.name = worker.options["name"] = name
    return worker


def refusal(worker):
    worker.spawn()
    assert worker.wait() == 1
    return worker.log


def test_a_copy_of_an_idle_workers_folder_is_refused(cluster):
    api = cluster.start_server(node_timeout="6s").api
    worker = cluster.start_worker("a")
    assert "delete the file `identity`" in refusal(
        second(cluster, "a", dir=copy_of(cluster, worker))
    )
    assert api.until_problem("node_conflict")["node"] == "a"
    assert api.output("echo on") == "on\n"
    assert worker.log.count("Joined") == 1


@needs_root
def test_a_copy_in_another_container_neither_kills_nor_ends_the_jobs(cluster):
    api = cluster.start_server(node_timeout="6s").api
    worker = cluster.start_worker("a")
    job = api.submit(SLEEPER, node_loss_retries=0)
    (pid,) = printed_numbers(api, job)
    container = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"]
    # Its /tmp would be its own too, and as process 1 it would ignore its own signals.
    options = {"dir": copy_of(cluster, worker), "prefix": [*container, '"$@"; exit $?', "sh"]}
    assert "a copy of this one's --dir" in refusal(second(cluster, "a", **options))

    other = second(cluster, "b", **options).start()
    assert api.output("echo on", node_selector={"name": "b"}) == "on\n"
    other.kill()
    assert (api.job(job)["state"], is_alive(pid)) == ("running", True)


def test_a_folder_that_was_copied_or_moved_under_its_jobs_is_refused(api, cluster):
    (worker,) = cluster.workers
    (pid,) = printed_numbers(api, api.submit(SLEEPER))
    assert "was moved or copied from" in refusal_of(cluster, dir=copy_of(cluster, worker))
    worker.stop()
    shutil.move(worker.dir, cluster.dir / "moved")
    assert "was moved or copied from" in refusal_of(cluster, dir=cluster.dir / "moved")
    assert is_alive(pid)


def test_another_folder_is_refused_while_the_earlier_runs_live(api, cluster):
    (worker,) = cluster.workers
    gate = cluster.dir / "gate"
    job = api.submit(f"echo $PPID ready; {until_exists(gate)}")
    (keeper,) = printed_numbers(api, job)
    worker.stop()
    other = second(cluster, worker.name)
    assert "still run on this machine, from another --dir" in refusal(other)
    assert (api.job(job)["attempt"], is_alive(keeper)) == (1, True)

    gate.touch()
    wait_for(lambda: not is_alive(keeper))
    other.start()
    assert api.wait(job)["state"] == "succeeded"


def test_a_renamed_worker_keeps_its_jobs(api, cluster):
    (worker,) = cluster.workers
    gate = cluster.dir / "gate"
    job = api.submit(f"echo ready; {until_exists(gate)}; echo done", node_loss_retries=0)
    api.until_logged(job, "ready")
    worker.kill()
    worker.name = "renamed"
    worker.start(name="renamed")
    assert [node["name"] for node in api.get("/nodes").json["nodes"]] == ["renamed"]
    gate.touch()
    assert api.logs(api.wait(job)) == "ready\ndone\n"
