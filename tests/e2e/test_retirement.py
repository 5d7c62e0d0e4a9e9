"""Workers that end by themselves: --leave-when-idle and --drain-after."""

from harness import wait_for
from on_node import until_exists


def test_an_idle_worker_leaves_but_not_while_it_has_a_job(cluster):
    api = cluster.start_server().api
    job = api.submit(until_exists(cluster.dir / "go"), node_selector={"name": "busy"})
    busy = cluster.start_worker("busy", leave_when_idle="1s")
    api.until_state(job, "running")
    idle = cluster.start_worker("idle", leave_when_idle="1s", start=False)
    idle.spawn()
    assert idle.wait() == 0
    assert [api.node(name)["state"] for name in ("idle", "busy")] == ["offline", "online"]

    (cluster.dir / "go").touch()
    assert busy.wait() == 0
    assert api.job(job)["state"] == "succeeded"


def test_a_run_assigned_as_the_worker_leaves_is_not_lost(cluster):
    api = cluster.start_server().api
    worker = cluster.start_worker(leave_when_idle="2s")
    clock = cluster.start_worker("clock", cpus=0, leave_when_idle="2s")
    worker.freeze()
    job = api.until_state(api.submit(node_loss_retries=0), "preparing")
    assert clock.wait() == 0

    identity = (worker.dir / "identity").read_text().strip()
    with open("/proc/sys/kernel/random/boot_id") as boot_id:
        sender = {"node": 1, "identity": identity, "boot_id": boot_id.read().strip()}
    api.post("/worker/leave", {**sender, "if_idle": True}).expect(409)
    worker.thaw()
    assert worker.wait() == 0
    assert api.job(job)["state"] == "succeeded"


def test_a_worker_leaves_although_the_server_is_gone(cluster):
    server = cluster.start_server(node_timeout="1s")
    worker = cluster.start_worker(leave_when_idle="1s")
    server.kill()
    assert worker.wait() == 0


def test_a_draining_worker_finishes_its_job_and_takes_no_other(cluster):
    api = cluster.start_server().api
    first = api.submit(until_exists(cluster.dir / "go"))
    worker = cluster.start_worker(drain_after="2s")
    api.until_state(first, "running")
    wait_for(lambda: api.node("node1")["state"] == "draining")
    assert "--drain-after" in api.node("node1")["trouble"]
    second = api.until_reason(api.submit(), "nodes_unavailable")

    (cluster.dir / "go").touch()
    assert worker.wait() == 0
    assert [api.job(job)["state"] for job in (first, second)] == ["succeeded", "queued"]
