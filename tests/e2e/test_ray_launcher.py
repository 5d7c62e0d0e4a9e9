"""The launcher "ray": a cluster of the job's own, on hosts with no route out."""

import json
import textwrap

import pytest
import yaml
from harness import ROOT, is_alive
from harness.downloads import python_environment
from lab import write_files
from ray_api import native
from ray_site import PATIENCE, RaySite, marks

pytestmark = marks

EXAMPLE = ROOT / "examples/ray-tune"

# Its module is gone from the head, so a task can have it only from its own node.
LOOKS_AROUND = """
    import json, os, pathlib, ray, sys, time

    @ray.remote
    def look():
        import helper, jobsubmit.curves
        return os.environ["JOBSUBMIT_JOB_ID"], os.environ["JOBSUBMIT_NODE"], os.getppid()

    ray.init()
    os.remove("helper.py")
    other = os.environ["JOBSUBMIT_HOSTS"].split(",")[1]
    print("up")
    while not os.path.exists(os.environ["GATE"]):
        time.sleep(0.1)
    job, node, raylet = ray.get(look.options(resources={f"node:{other}": 0.01}).remote())
    seen = {"job": job, "node": node, "raylet": raylet, "resources": ray.cluster_resources()}
    pathlib.Path(os.environ["JOBSUBMIT_RESULT_FILE"]).write_text(json.dumps(seen))
"""


def outputs(api, job):
    listed = api.get(f"/jobs/{job['id']}/outputs").expect(200)["outputs"]
    return {each["path"]: f"/jobs/{job['id']}/outputs/{each['path']}" for each in listed}


def test_two_clusters_share_two_nodes_and_go_with_their_jobs(ray_site):
    api = ray_site.start(nodes=2)
    gate = ray_site.cluster.dir / "gate"
    sizes = [{"cpus": 1}, {"cpus": 2, "gpus": 1}]
    common = {"env_vars": {"GATE": str(gate)}, "launcher": "ray", "nodes": 2}
    jobs = [ray_site.submit(LOOKS_AROUND, {"helper.py": ""}, resources=s, **common) for s in sizes]
    for job in jobs:
        ray_site.until_logged(job, "up\n")
    gate.touch()
    for job, size in zip(jobs, sizes, strict=True):
        assert ray_site.output(job).count("up\n") == 1
        job = api.job(job)
        seen = job["result"]
        assert (seen["job"], seen["node"]) == (job["id"], job["node_names"][1])
        assert seen["resources"]["CPU"] == 2 * size["cpus"]
        assert seen["resources"].get("GPU", 0) == 2 * size.get("gpus", 0)
        assert not is_alive(seen["raylet"])
        assert api.logs(job, rank=1) == "" and outputs(api, job) == {}
        assert "left behind" not in api.logs(job, stream="setup")
    assert ray_site.tries_to_leave() == 0


@pytest.fixture
def example_venv():
    """Only what the example requires, which is less than Ray's client needs. The nodes cannot reach
    an index, so they are given it ready."""
    return python_environment("tune", *(EXAMPLE / "requirements.txt").read_text().split())


def test_the_tune_example(example_venv, network):
    ray_site = RaySite(network.cluster, example_venv, network)
    # On a busy machine, Ray shows no change for several seconds while its first trials start.
    api = ray_site.start(nodes=2, warn_after="20s")
    spec = yaml.safe_load((EXAMPLE / "job.yaml").read_text())
    del spec["runtime_env"]
    job = ray_site.submit(
        "", {path.name: path.read_text() for path in EXAMPLE.glob("*.py")}, **spec
    )
    ray_site.output(job)
    result = api.job(job)["result"]
    assert result["nodes"] == ["node1", "node2"] and result["loss"] < 1
    assert "starved_inside" not in str(api.events(job))
    assert "cannot be asked" not in api.logs(job, stream="setup")
    assert ray_site.tries_to_leave() == 0


def test_a_failed_job_from_rays_cli_keeps_each_workers_log(ray_site):
    api = ray_site.start(nodes=2)
    program = """
        import os, ray

        @ray.remote(resources={"node:" + os.environ["JOBSUBMIT_HOSTS"].split(",")[1]: 0.01})
        def fail():
            print("last words")
            raise KeyError("the cause")

        ray.init(log_to_driver=False)
        ray.get(fail.remote())
    """
    code = ray_site.cluster.dir / "code"
    write_files(code, {"main.py": textwrap.dedent(program)})
    runtime_env = {"working_dir": str(code), "jobsubmit": {"nodes": 2, "launcher": "ray"}}
    flags = ["--submission-id", "fails", "--runtime-env-json", json.dumps(runtime_env)]
    done = ray_site.client("ray", "job", "submit", *flags, "--", "python", "main.py")
    assert done.returncode == 1, done.stdout
    job = native(api, "fails")
    assert (job["failure"]["kind"], job["failure"]["rank"]) == ("exit", 0)
    assert "the cause" in job["failure"]["log_tail"]
    kept = outputs(api, job)
    assert "ray-logs/gcs_server.out" in kept
    workers = [url for path, url in kept.items() if path.startswith("rank-1/ray-logs/worker-")]
    assert any("last words" in api.get(url).text for url in workers)


def test_a_node_whose_ray_dies_fails_the_job(ray_site):
    api = ray_site.start(nodes=2)
    program = """
        import os, ray, time

        @ray.remote(resources={"node:" + os.environ["JOBSUBMIT_HOSTS"].split(",")[1]: 0.01})
        def kill_own_raylet():
            os.kill(os.getppid(), 9)

        ray.get(kill_own_raylet.remote())
        time.sleep(3600)
    """
    job = api.wait(ray_site.submit(program, launcher="ray", nodes=2), PATIENCE)
    assert job["failure"]["rank"] == 1 and "raylet" in job["failure"]["log_tail"]
    assert "rank-1/ray-logs/raylet.out" in outputs(api, job)


def test_hints(ray_site):
    api = ray_site.start()
    site = ray_site.cluster.dir / "site"
    agent_hangs = (
        "import signal, sys\nif 'dashboard/agent.py' in str(sys.orig_argv[:3]): signal.pause()"
    )
    write_files(site, {"sitecustomize.py": agent_hangs})
    slow = ray_site.submit("", env_vars={"PYTHONPATH": str(site)}, launcher="ray")
    sized = ray_site.submit("import ray; ray.init(num_cpus=2)", launcher="ray")
    small = ray_site.submit(
        "import ray; ray.init()", launcher="ray", resources={"memory": "200MiB"}
    )
    aborts = ray_site.submit(
        """
        import os, ray
        @ray.remote
        class Actor:
            def work(self): os.abort()
        ray.get(Actor.remote().work.remote())
        """,
        launcher="ray",
    )
    assert "The actor died" in api.wait(aborts, PATIENCE)["failure"]["message"]
    assert "without num_cpus" in api.wait(sized, PATIENCE)["failure"]["hint"]
    failure = api.wait(small, PATIENCE)["failure"]
    assert failure["kind"] == "out_of_memory" and "Ray's own processes" in failure["hint"]
    slow = api.wait(slow, PATIENCE)
    assert "15 seconds" in slow["failure"]["hint"]
    assert b"Timed out waiting" in api.get(outputs(api, slow)["ray-logs/raylet.err"]).body


@pytest.mark.system
def test_a_warned_driver_saves_with_its_cluster_and_frees_all_nodes(ray_site):
    api = ray_site.start(nodes=2)
    program = """
        import os, pathlib, ray, signal, sys, time
        saved = pathlib.Path(os.environ["JOBSUBMIT_CHECKPOINT_DIR"], "state")
        if saved.exists():
            sys.exit(print("resumed from", saved.read_text()))

        @ray.remote
        class Keeps:
            def node(self):
                return os.environ["JOBSUBMIT_RANK"]

        ray.init()
        other = os.environ["JOBSUBMIT_HOSTS"].split(",")[1]
        actor = Keeps.options(resources={f"node:{other}": 0.01}).remote()
        ray.get(actor.node.remote())
        warnings = []
        signal.signal(signal.SIGUSR1, lambda *_: warnings.append(1))
        print("ready")
        while not warnings:
            time.sleep(0.05)
        while not os.path.exists(os.environ["GATE"]):
            time.sleep(0.05)
        saved.write_text(ray.get(actor.node.remote()))
    """
    gate = ray_site.cluster.dir / "gate"
    spec = {"launcher": "ray", "nodes": 2, "warn_signal": "USR1@1h"}
    job = ray_site.submit(program, env_vars={"GATE": str(gate)}, **spec)
    ray_site.until_logged(job, "ready\n")
    api.post(f"/jobs/{job['id']}/requeue").expect(200)
    api.until_logged(job, "No process of this rank handles", rank=1, stream="setup", attempt=1)
    gate.touch()
    assert "resumed from 1\n" in ray_site.output(job)
    assert api.attempts(job)[0]["failure"]["kind"] == "requeued"
    assert ray_site.tries_to_leave() == 0
