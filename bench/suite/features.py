"""What idling, waiting, following, gangs, sweeps and large packages cost."""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from http.client import HTTPConnection
from pathlib import Path

from .figures import Figure
from .hot_path import SLOTS, jobs_a_second
from .service import NO_OP, Service, started
from .settings import Settings
from .system import (
    background,
    children,
    cpu_seconds,
    descriptors,
    highest_peak_mib,
    memory_mib,
    run,
    timed,
    until,
)


def idle_memory(service: Service) -> Figure:
    service.run()
    worker = service.pid("worker")
    used = sum(map(memory_mib, [service.pid("server"), worker, *children(worker)]))
    return Figure("an idle server and worker, MiB (PSS)", [used], at_most=30)


def line_to_follower(service: Service) -> Figure:
    lines = service.settings.jobs // 10 + 2
    script = f"for i in $(seq {lines}); do sleep 0.0$((RANDOM % 9 + 1)); echo $EPOCHREALTIME; done"
    job = service.post("/jobs", {"entrypoint": script})
    delays: list[float] = []
    connection = HTTPConnection("127.0.0.1", service.port)
    path = f"/jobs/{job['id']}/logs?follow=true"
    connection.request("GET", path, headers=service.headers)
    for line in connection.getresponse():
        delays.append(1000 * (time.time() - float(line)))
    connection.close()
    return Figure("a line, from the job to its follower, ms", delays, at_most=100)


def parked_requests(service: Service) -> list[Figure]:
    count, server = 10 * service.settings.nodes, service.pid("server")
    job = service.post("/jobs", {"entrypoint": "sleep 3600"})
    with ThreadPoolExecutor() as pool:
        path = f"/jobs/{job['id']}?wait=60s"
        # So many at once may be told to come again.
        load = pool.submit(
            service.load, path, clients=count, count=count, expect='"done":true', strict=False
        )
        until(lambda: descriptors(server) > count or load.done(), pause=0.2)
        latency = service.load(f"/jobs/{job['id']}", seconds=service.settings.seconds).median
        memory = memory_mib(server, "Rss")
        service.post(f"/jobs/{job['id']}/cancel")
        answered = timed(load.result)
    if load.result().succeeded != count:
        raise RuntimeError(f"Not all of the waiting requests saw the end: {load.result()}")
    return [
        Figure(f"the server with {count:,} requests parked, MiB", [memory], at_most=400),
        Figure("a poll beside them, ms", [1000 * latency]),
        Figure("answering them all, s", [answered]),
    ]


def sweeps(service: Service) -> list[Figure]:
    settings = service.settings
    rate = Figure("no-op trials finished a second", floor="separate jobs", at_least=1)
    count = 10 * settings.jobs
    for _ in range(settings.repeats):
        seconds = timed(lambda: service.run(NO_OP | {"sweep": {"count": count}}))
        rate.add(count / seconds, jobs_a_second(service, count))
    values = list(range(settings.history // 1000 or 1))
    spec = NO_OP | {"sweep": {"grid": {"A": values, "B": list(range(100))}, "parallel": 1}}
    seconds = timed(lambda: service.post("/jobs", spec))
    return [rate, Figure(f"accepting {100 * len(values):,} trials, s", [seconds], at_most=5)]


def large_package(service: Service) -> Figure:
    """Bytes that do not compress, from the CLI through the server to the node."""
    megabytes, folder = 10 * service.settings.megabytes, service.folder.with_name("code")
    folder.mkdir()
    with (folder / "data").open("wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(1_000_000))
    cli = [service.settings.programs / "jobsubmit", "run", "-w", folder, "--", "true"]
    env = os.environ | {"JOBSUBMIT_DIR": str(service.folder), "HOME": str(folder.parent)}
    peak = 0.0
    with ThreadPoolExecutor() as pool:
        job = pool.submit(run, *cli, env=env)
        while not job.done():
            peak = max(peak, highest_peak_mib(service.settings.programs))
            time.sleep(0.05)
        job.result()
    return Figure(f"a package of {megabytes:,} MB: the largest process, MiB", [peak], at_most=64)


def second_worker(service: Service, name: str) -> list[str | Path]:
    folder = service.folder
    worker: list[str | Path] = [service.settings.programs / "jobsubmit-worker"]
    worker += [f"--server={service.url}", f"--token-file={folder}/token"]
    worker += [f"--dir={folder.with_name(name)}", f"--name={name}", "--address=127.0.0.1"]
    return [*worker, f"--run-as={folder.owner()}"]


def idle_probes(service: Service) -> Figure:
    """The whole worker's time. The GPUs are fakes, so a real driver's share is missing."""
    gpus, seconds = service.folder.with_name("gpus"), 15 * service.settings.seconds
    gpus.write_text("".join(f"{bus} 81559 0 0 0 H100\n" for bus in range(8)))
    fakes = service.settings.tool("nodes").with_name("fakes")
    env = os.environ | {"FAKE_GPUS": str(gpus), "LD_LIBRARY_PATH": str(fakes)}
    with (
        gpus.with_suffix(".log").open("w") as log,
        background(*second_worker(service, "probed"), stderr=log, env=env) as worker,
    ):
        service.run(NO_OP | {"resources": {"gpus": 8}})
        before = cpu_seconds(worker.pid)
        time.sleep(seconds)
        share = 100 * (cpu_seconds(worker.pid) - before) / seconds
    return Figure("an idle worker that probes 8 GPUs, % of a core", [share], at_most=0.5)


def gang_start(service: Service) -> Figure:
    """From its submission, with room at hand, to the start of its last rank's command."""

    def one() -> float:
        job = service.run({"entrypoint": "echo $EPOCHREALTIME", "nodes": 2})
        logs = [service.request("GET", f"/jobs/{job['id']}/logs?rank={rank}") for rank in (0, 1)]
        return max(map(float, logs)) - datetime.fromisoformat(job["submitted_at"]).timestamp()

    settings, folder = service.settings, service.folder
    worker = second_worker(service, "second")
    with folder.with_name("second.log").open("w") as log, background(*worker, stderr=log):
        one()
        count = settings.jobs // 40 + 1
        times = [statistics.median(one() for _ in range(count)) for _ in range(settings.repeats)]
    return Figure("the start of a gang of two, ms", [1000 * time for time in times], at_most=250)


def measure(settings: Settings) -> list[Figure]:
    with started(settings, f"--cpus={SLOTS}") as service:
        waiting = [idle_memory(service), line_to_follower(service), *parked_requests(service)]
        many = sweeps(service)
    with started(settings) as service:
        return [*waiting, idle_probes(service), gang_start(service), *many, large_package(service)]
