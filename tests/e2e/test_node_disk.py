"""A node whose disk fills or fails, on real file systems."""

import pytest
from harness import wait_for
from harness.disks import SmallDisk
from on_node import needs_root, until_exists

pytestmark = needs_root


@pytest.fixture
def node(cluster):
    """The worker "small", with its `disk`."""
    cluster.start_server(warn_after="1s")
    with SmallDisk(cluster.dir / "small") as disk:
        worker = cluster.start_worker("small", prefix=disk.prefix, min_free_disk="1MiB")
        worker.disk = disk
        yield worker


def started(api, command, gate, **spec):
    job = api.submit(f"echo ready; {until_exists(gate)}; {command}", **spec)
    api.until_logged(job, "ready")
    return job


def test_a_job_moves_off_a_disk_that_has_turned_read_only(cluster, node):
    api = cluster.api
    job = api.submit("echo on $JOBSUBMIT_NODE; [ $JOBSUBMIT_ATTEMPT = 2 ] || sleep 600")
    api.until_logged(job, "on small")
    cluster.start_worker("other", cpus=8)
    node.disk.fail()
    assert api.logs(api.wait(job)) == "on other\n"
    failure = api.attempts(job)[0]["failure"]
    assert (failure["kind"], "has failed" in failure["message"]) == ("node_lost", True)
    assert "has failed" in api.until_problem("node_trouble")["message"]


def test_a_launch_on_such_a_disk_is_not_the_jobs_failure(cluster):
    api = cluster.start_server().api
    with SmallDisk(cluster.dir / "small") as disk:
        cluster.start_worker("small", prefix=disk.prefix, min_free_disk="1MiB", cpus=1)
        cluster.start_worker("other", cpus=8)
        disk.fail()
        jobs = [api.submit("echo $JOBSUBMIT_NODE", node_loss_retries=1) for _ in range(4)]
        assert [api.logs(api.wait(job)) for job in jobs] == ["other\n"] * 4


def test_output_that_the_disk_had_no_room_for_is_marked(cluster, node):
    api, gate, last = cluster.api, cluster.dir / "gate", cluster.dir / "last"
    job = started(api, f"seq 20000; {until_exists(last)}", gate)
    (record,) = node.disk.inside.glob("runs/*/record")
    wait_for(lambda: record.stat().st_blocks > 100, "room to be set aside for its end")
    node.disk.fill()
    gate.touch()
    assert "disk had no room" in api.until_warning(job, "log_truncated")["message"]
    last.touch()
    assert api.wait(job)["state"] == "succeeded"
    log = api.logs(job)
    assert log.startswith("ready\n") and "bytes were dropped here" in log
    assert "disk" in log and "--max-log" not in log


def test_a_job_that_fails_on_a_disk_that_others_filled_moves(cluster, node):
    api, gate = cluster.api, cluster.dir / "gate"
    job = started(api, "head -c 100000 /dev/zero > file 2>&-", gate)
    cluster.start_worker("other", cpus=8)
    node.disk.fill()
    gate.touch()
    assert api.wait(job)["node_names"] == ["other"]
    assert "was full" in api.attempts(job)[0]["failure"]["message"]


def test_a_job_that_fills_the_disk_itself_is_not_sent_on(cluster, node):
    job = cluster.api.run("cat /dev/zero > big 2>&-")
    assert (job["attempt"], job["failure"]["kind"]) == (1, "exit")
    assert "is full, and this job wrote" in job["failure"]["hint"]


def test_a_job_can_be_cancelled_on_a_full_disk(cluster, node):
    job = started(cluster.api, "true", cluster.dir / "never")
    node.disk.fill()
    assert cluster.api.wait(cluster.api.cancel(job))["state"] == "cancelled"
