"""`jobsubmit pool slurm`, against the real Slurm."""

import contextlib
import os
import signal

import pytest
from cli_tools import Background, ok, refused, until_exists
from harness import ROOT, is_alive, wait_for
from harness.cluster import flags_of
from slurm import Slurm

EXAMPLE = ROOT / "examples/slurm"


class Site:
    """A server without nodes, and Slurm beside it."""

    def __init__(self, network, slurm):
        self.cluster = network.cluster
        self.slurm = slurm
        self.api = network.start_server().api
        self.pools = []

    def start_pool(self, **options):
        options = {
            "config": EXAMPLE / "pool.yaml",
            "worker_token_file": self.cluster.worker_token_file(),
            "worker_flag": "--run-as=root",
            "dir": self.cluster.dir / "pool",
            "interval": "100ms",
            **options,
        }
        env = {"SLURM_CONF": self.slurm.configuration, "TMPDIR": self.cluster.dir}
        self.pools.append(Background(self.cluster, "pool", "slurm", *flags_of(options), env=env))
        return self.pools[-1]

    def nodes(self):
        return self.api.get("/nodes").expect(200)["nodes"]


@pytest.fixture
def site(network):
    with contextlib.closing(Slurm(network.cluster)) as slurm:
        slurm.start()
        site = Site(network, slurm)
        yield site
        for pool in site.pools:
            pool.popen.kill()
            pool.wait()
            print(pool.err)


@pytest.mark.large
def test_workers_come_with_the_demand_up_to_the_maximum_and_leave_when_idle(site):
    api, go = site.api, site.cluster.dir / "go"
    too_big = api.submit(resources={"cpus": 3})
    pool = site.start_pool(leave_when_idle="1s").until("a worker lacks the cpus")
    assert site.slurm.states() == []
    assert site.start_pool().until("Another pool is using").wait() == 1

    jobs = [api.submit(until_exists(go)) for _ in range(6)]
    wait_for(lambda: len(api.jobs(state="running")) == 4)
    assert site.slurm.run("squeue", "-h", "-o", "%C/%m/%l") == ["2/2G/1:00:00"] * 2
    assert [node["total"]["memory"] for node in site.nodes()] == [2 << 30] * 2

    # The workers outlive the pool, and the next one counts them as its own.
    pool.popen.send_signal(signal.SIGTERM)
    assert pool.wait() == 0
    site.start_pool(leave_when_idle="1s").until("slurm-2 has joined")
    example = ok(site.cluster.cli("submit", "-f", EXAMPLE / "job.yaml")).strip()
    go.touch()
    assert [api.wait(job)["state"] for job in [*jobs, example]] == ["succeeded"] * 7
    assert api.logs(example) in ("Hello from slurm-1\n", "Hello from slurm-2\n")
    site.slurm.until_states("COMPLETED", "COMPLETED")
    wait_for(lambda: site.nodes() == [])
    assert api.job(too_big)["state"] == "queued"


@pytest.mark.large
def test_a_worker_drains_before_its_allocation_ends(site):
    api, go = site.api, site.cluster.dir / "go"
    first = api.submit(until_exists(go))
    site.start_pool(drain_after="3s")
    (node,) = api.until_state(first, "running")["node_names"]
    wait_for(lambda: api.node(node)["state"] == "draining")
    assert api.run()["node_names"] not in ([], [node])
    go.touch()
    first = api.wait(first)
    assert (first["state"], first["attempt"]) == ("succeeded", 1)
    wait_for(lambda: set(site.slurm.states()) == {"COMPLETED"})


@pytest.mark.large
def test_a_job_resumes_on_a_new_worker_when_slurm_takes_its_node(site):
    note = "$JOBSUBMIT_CHECKPOINT_DIR/note"
    job = site.api.submit(f"cat {note} && exit; echo saved >{note}; echo pid $$ $PWD; sleep 1000")
    site.start_pool()
    *_, pid, folder = site.api.until_logged(job, "pid").split()
    site.slurm.run("scancel", "1")
    job = site.api.wait(job)
    assert (job["state"], job["node_names"]) == ("succeeded", ["slurm-2"])
    assert site.api.logs(job) == "saved\n"
    assert site.api.attempts(job)[0]["failure"]["kind"] == "node_lost"
    wait_for(lambda: not is_alive(pid) and not os.path.exists(folder))


@pytest.mark.large
def test_a_pending_worker_is_withdrawn_when_the_demand_has_gone(site):
    job = site.api.submit()
    site.start_pool(partition="closed", leave_when_idle="1s").until("pending: PartitionDown")
    site.api.cancel(job)
    site.slurm.until_states("CANCELLED")


@pytest.mark.large
def test_a_pool_whose_workers_fail_stops_and_says_why(site):
    job = site.api.submit()
    for options, cause in [
        ({"partition": "absent"}, "Invalid partition name"),
        ({"prologue": "no-such-module load cuda"}, "no-such-module: command not found"),
        ({"prologue": "echo stuck; sleep 1000", "join_timeout": "500ms"}, "did not join within"),
    ]:
        pool = site.start_pool(**options)
        assert pool.wait() == 1
        assert cause in pool.err.partition("3 workers in a row have failed")[2]
    assert site.api.job(job)["state"] == "queued"


def pool(cluster, *flags, **variables):
    required = ["--config", EXAMPLE / "pool.yaml", "--worker-token-file", "token"]
    env = {"JOBSUBMIT_URL": "http://127.0.0.1:1", "JOBSUBMIT_TOKEN": "the-pools-own"}
    return cluster.cli("pool", "slurm", *required, "--dry-run", *flags, env=env | variables)


def test_a_dry_run_shows_what_slurm_would_get(cluster):
    shown = ok(pool(cluster, "--gpus", 4, "--sbatch=--qos=low", "--label", "note=it's $x"))
    assert shown.startswith("sbatch --cpus-per-task=2 --gres=gpu:4 --mem=2048M --time=60 --qos=low")
    assert "--label 'note=it'\\''s $x'" in shown
    assert "the-pools-own" not in shown


def test_a_pools_folder_is_in_that_of_the_service(cluster):
    shown = ok(pool(cluster, JOBSUBMIT_DIR=str(cluster.dir / "service")))
    assert f"--chdir={cluster.dir}/service/pool-slurm " in shown


def test_flags_that_cannot_work_are_refused(cluster):
    for flag, message in [
        ("--max-workers=0", "Give --max-workers"),
        ("--memory=64", "--memory needs a unit"),
        ("--time=30", "--time must be at least 1m"),
        ("--drain-after=2h", "shorter than --time"),
        ("--name=a b", "--name takes"),
        ("--label=pool=x", "set already"),
        ("--resource=licence=many", "--resource licence"),
        ("--worker-flag=--cpus=9", "Give --cpus to the pool itself"),
    ]:
        assert message in refused(pool(cluster, flag), 2)
