"""Curves through restarts, restores and full disks; of gangs and older workers; system series."""

import time

import pytest
from cli_tools import ok, until_exists
from curve_tools import append_steps, curves_of, own_series, series_of, until_series
from harness import wait_for
from harness.disks import SmallDisk
from harness.scripted import ScriptedNode, end_report
from on_node import FakeGpus, needs_root

import jobsubmit

MIB = 1 << 20


def piece(name, *values, first=0):
    numbers = list(range(first, first + len(values)))
    return {
        "name": name,
        "numbers": numbers,
        "times": numbers,
        "steps": ["NaN"] * len(values),
        "values": list(map(str, values)),
    }


def rising(last):
    return {"loss": [(step, step) for step in range(1, last + 1)]}


def test_older_workers_gangs_and_repeated_reports(cluster):
    api = cluster.start_server().api
    old = ScriptedNode(api, "old", cpus=1)
    old.end(plain := api.submit(metrics={}))
    curves = curves_of(api, plain)
    assert not curves["collected"] and "node old had a worker of an earlier" in curves["notes"][0]
    assert "not collected" in cluster.cli("metrics", plain["id"]).stderr
    warns = pytest.warns(jobsubmit.JobWarning, match="node old .*curves_not_collected")
    with jobsubmit.Client(api.url, token=cluster.token) as client, warns:
        assert client.get(plain["id"]).metrics() == {}

    job = api.submit(nodes=2, metrics={"loss": "(1)"})
    assert "support for metrics" in api.until_warning(job, "infeasible")["message"]
    nodes = [ScriptedNode(api, name, abilities=["curves"]) for name in "ab"]
    runs = [node.start(job) for node in nodes]
    for node, run in zip(nodes, runs, strict=True):
        one = 10 * run["rank"] + 1
        for pieces in [piece("loss", one)], [piece("loss", one, 2)], [piece("loss", one)]:
            node.report({"run": run["run"], "curves": pieces, "curves_to": 10})
        ahead = {"curves": [piece("loss", 4, first=3)], "curves_from": 11, "curves_to": 20}
        node.report({**end_report(run["run"]), **ahead})
        assert run["run"] in node.runs
        many = [piece(f"many/{n:03}", n) for n in range(600)]
        node.report({"run": run["run"], "curves": many})
    assert series_of(api, job, series="loss") == {"loss": [(0, 1), (1, 2)]}
    assert series_of(api, job, series="loss", rank=1) == {"loss": [(0, 11), (1, 2)]}
    first, second = (curves_of(api, job, rank=rank, series="loss") for rank in range(2))
    assert (len(first["names"]), len(second["names"]), first["ranks"]) == (200, 500, [0, 1])
    assert first["collected"] and first["notes"][1].startswith('Rank 1: The series "many/499"')
    assert "up to --rank 1" in cluster.cli("metrics", job["id"], "-s", "loss").stderr

    for wrong in {"values": ["x"]}, {"values": []}, {"numbers": [-1]}, {"steps": ["inf"]}:
        report = {"run": runs[0]["run"], "curves": [{**piece("loss", 1), **wrong}]}
        api.post("/worker/report", nodes[0].message(reports=[report])).expect(400)


@pytest.mark.large
def test_points_outlast_a_restart_of_the_worker_and_a_restore(cluster):
    server, worker = cluster.start_server(), cluster.start_worker()
    api, gates = server.api, [cluster.dir / f"gate{n}" for n in range(3)]
    job = api.submit(
        "".join(
            f"{append_steps(n + 1, n + 1)}{until_exists(gate)}\n" for n, gate in enumerate(gates)
        )
    )
    until_series(api, job, rising(1))
    dump = cluster.dump()
    worker.kill()
    gates[0].touch()
    worker.start()
    until_series(api, job, rising(2))
    gates[1].touch()
    until_series(api, job, rising(3))
    server.kill()
    cluster.restore(dump)
    gates[2].touch()
    server.start()
    curves = curves_of(api, api.wait(job))
    assert (own_series(curves), curves["notes"]) == (rising(3), [])


@pytest.mark.large
def test_the_ranks_and_processes_of_a_real_gang(cluster):
    api = cluster.start_server().api
    for name in "ab":
        cluster.start_worker(name)
    code = """import multiprocessing, os, jobsubmit
def load(n): jobsubmit.report(loaded=n)
with multiprocessing.get_context("fork").Pool(4) as pool: pool.map(load, range(100))
for local in range(2):
    os.environ["LOCAL_RANK"] = str(local)
    jobsubmit.report(step=1, loss=10 * int(os.environ["NODE_RANK"]) + local)"""
    job = api.run(["python3", "-c", code], nodes=2)
    for rank in range(2):
        series = series_of(api, job, rank=rank)
        assert sorted(value for _, value in series.pop("loaded")) == list(range(100))
        assert series == {"loss": [(1, 10 * rank)], "local-rank-1/loss": [(1, 10 * rank + 1)]}


@pytest.mark.large
def test_system_series_show_where_no_worker_ran(cluster):
    api, worker = cluster.start_server().api, cluster.start_worker()
    job = api.submit("sleep 999")

    def cpu():
        return curves_of(api, job)["series"].get("system/cpu", [])

    wait_for(cpu)
    worker.kill()
    time.sleep(1.1)  # The gap itself, since a series has at most one point in a second.
    worker.start()
    wait_for(lambda: [point["value"] for point in cpu()[1:-1]].count("NaN") == 1)
    assert "!\n" in ok(cluster.cli("metrics", job["id"], "-s", "system/cpu"))


@pytest.mark.large
def test_system_series(cluster):
    api = cluster.start_server().api
    for name in "nvml", "nvidia-smi":
        gpus = FakeGpus(cluster, "1 1000 0 40 0 X", "2 3000 0 80 0 X", through=name, name=name)
        cluster.start_worker(f"by-{name}", env=gpus.env)
    # Its processes share their memory.
    code = "import os, time; x = b'x' * (100 << 20); os.fork() and os.fork() and time.sleep(999)\n"
    command = ["python3", "-c", code + "while True: time.sleep(0.01); sum(range(100000))"]
    jobs = [api.submit(command, resources={"gpus": 2}) for _ in range(2)]

    def last_values(job):
        series = curves_of(api, job)["series"]
        return {
            name.removeprefix("system/"): points[-1]["value"] for name, points in series.items()
        }

    for job in jobs:
        wait_for(lambda job=job: 100 * MIB < last_values(job).get("memory", 0) < 200 * MIB)
        assert wait_for(lambda job=job: last_values(job).get("gpu")) == 60
        assert wait_for(lambda job=job: last_values(job).get("gpu_memory")) == 2000 * MIB
        assert 0 < last_values(job)["cpu"] < 3
        chart = ok(cluster.cli("metrics", job["id"]))
        print(chart)
        assert "system/gpu_memory, by time run" in chart and " GiB |" in chart
        api.cancel(job)


@needs_root
@pytest.mark.large
def test_in_a_sandbox_and_an_image_under_another_account(cluster, open_registry):
    api = cluster.start_server().api
    cluster.start_worker(run_as="nobody", insecure_registry=open_registry.host)
    reports = ["python3", "-c", "import jobsubmit; jobsubmit.report(step=1, loss=1)"]
    writes = """echo '{"step": 1, "loss": 1}' >> $JOBSUBMIT_METRICS_FILE"""
    for job in (
        api.run(reports),
        api.run(reports, sandbox=True),
        api.run(writes, **open_registry.push({}).spec()),
    ):
        assert series_of(api, job) == rising(1), api.logs(job)


@needs_root
@pytest.mark.large
def test_a_full_disk_delays_points_or_is_said(cluster):
    api = cluster.start_server().api
    with SmallDisk(cluster.dir / "disk") as disk:
        worker = cluster.start_worker(prefix=disk.prefix, dir=disk.path / "node", min_free_disk=0)
        begin, end, last = (cluster.dir / name for name in ("begin", "end", "last"))
        script = f"echo ready; {until_exists(begin)}; echo loss 1; "
        jobs = [
            api.submit(script + until_exists(gate), metrics={"loss": r"loss (\d)"})
            for gate in (end, last)
        ]
        for job in jobs:
            api.until_logged(job, "ready")
        disk.fill()
        begin.touch()
        api.until_logged(jobs[1], "loss")
        end.touch()
        lost = curves_of(api, api.wait(jobs[0]))
        assert own_series(lost) or "no room" in lost["notes"][0]
        disk.free()
        until_series(api, jobs[1], {"loss": [(0, 1)]})
        last.touch()
        api.wait(jobs[1])
        worker.stop()


@pytest.mark.large
def test_only_reports_that_advance_show_that_a_job_is_not_hung(cluster):
    api = cluster.start_server().api
    cluster.start_worker()
    code = """import itertools, time, jobsubmit
for step in range(10): print("step", step); time.sleep(0.1)
for step in itertools.count(): sum(range(1000000)); jobsubmit.report(step=%s, loss=step)"""
    advances, repeats = (
        api.submit(["python3", "-c", code % step], stall_after="3s") for step in ("step", "0")
    )
    waits = f"""{append_steps(1, 1)}
    exec python3 -c 'import itertools, time, jobsubmit
for n in itertools.count(): jobsubmit.report(temperature=n); time.sleep(0.5)'"""
    monitored = api.submit(waits, stall_after="3s", resources={"cpus": 0})
    api.until_warning(repeats, "no_progress")
    api.until_warning(monitored, "stalled")
    assert "no_progress" not in str(api.events(advances))
