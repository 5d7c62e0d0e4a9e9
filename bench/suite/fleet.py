"""Many nodes, many jobs on one node, and more requests than can be served."""

import contextlib
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .figures import Figure
from .hot_path import jobs_a_second
from .service import NO_OP, Service, await_line, started
from .settings import Settings
from .system import memory_mib, timed, until

NODE_TIMEOUT = 60  # The server's default.
RUNNING_A_NODE = 80


def until_running(service: Service, count: int) -> None:
    query = "SELECT count(*) FROM live WHERE state = 'running'"
    until(lambda: int(service.sql(query)) == count, pause=0.2)


def share_of_a_core(service: Service, seconds: float) -> float:
    before = service.cpu_seconds()
    time.sleep(seconds)
    return 100 * (service.cpu_seconds() - before) / seconds


def working_nodes(settings: Settings, count: int) -> list[Figure]:
    with started(settings, "--no-worker") as service, service.fake_nodes(count):
        idle = share_of_a_core(service, 7 * settings.seconds)
        jobs, before = 50 * settings.jobs, service.cpu_seconds()
        rates = [jobs_a_second(service, jobs) for _ in range(settings.repeats)]
        cost = 1e6 * (service.cpu_seconds() - before) / jobs / settings.repeats
        memory = memory_mib(service.pid("server"), "Rss")
    return [
        Figure(f"{count:,} idle nodes, % of a core with PostgreSQL", [idle], at_most=10),
        Figure(f"{count:,} busy nodes, jobs a second", rates, at_least=2000),
        Figure(f"{count:,} busy nodes, µs of CPU a job with PostgreSQL", [cost]),
        Figure(f"{count:,} busy nodes, the server's MiB", [memory]),
    ]


def reconnecting_nodes(settings: Settings, count: int) -> list[Figure]:
    """Each holds a job, and has a quarter of the usual time before it is taken for lost."""
    timeout = NODE_TIMEOUT // 4
    with (
        started(settings, "--no-worker", f"--node-timeout={timeout}s") as service,
        service.fake_nodes(count, "--hold", "--cpus=1") as nodes,
    ):
        service.submit(count)
        until_running(service, count)
        service.restart_server()
        seconds = timed(lambda: await_line(nodes))
        time.sleep(min(timeout + 1, 6 * settings.seconds))
        lost = int(service.sql("SELECT count(*) FROM runs WHERE NOT open"))
    return [
        Figure(f"{count:,} nodes after a restart, s until each has had a poll answered", [seconds]),
        Figure(f"{count:,} nodes after a restart, jobs taken for lost", [lost], at_most=0),
    ]


def starts_beside_many(settings: Settings) -> list[Figure]:
    """Unlike bench-scheduler, this has the scheduler's reads of the database."""
    count = RUNNING_A_NODE * settings.nodes
    with (
        started(settings, "--no-worker") as service,
        service.fake_nodes(settings.nodes, "--hold", f"--cpus={RUNNING_A_NODE}"),
    ):
        service.submit(count)
        until_running(service, count)
        with service.fake_nodes(1, "--prefix=spare"):
            times, end = [], time.monotonic() + 20 * settings.seconds
            while time.monotonic() < end:
                times.append(1000 * timed(service.run))
    return [
        Figure(f"a whole job beside {count:,} running ones, ms", [statistics.median(times)]),
        Figure("the slowest of those, ms", [max(times)], at_most=50),
    ]


def memory_on_node(service: Service) -> float:
    """Of the worker and its keepers, which all name its folder. The jobs' own is not ours."""
    total, folder = 0.0, bytes(service.folder)
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_ours = (process / "exe").resolve().name in ("jobsubmit-worker", "jobsubmit-keeper")
            if is_ours and folder in (process / "cmdline").read_bytes():
                total += memory_mib(int(process.name))
    return total


def sleepers(settings: Settings, count: int) -> Figure:
    with started(settings, f"--cpus={count}") as service:
        before = memory_on_node(service)
        sweep = service.post("/jobs", {"entrypoint": ["sleep", "3600"], "sweep": {"count": count}})
        until_running(service, count + 1)
        each = 1024 * (memory_on_node(service) - before) / count
        service.wait(service.post(f"/jobs/{sweep['id']}/cancel"), "cancelled")
    return Figure(f"{count:,} sleeping jobs on one worker, KiB each (PSS)", [each], at_most=256)


def overload(settings: Settings) -> list[Figure]:
    """Twice as many clients as the server takes in hand. Their jobs must still run."""
    clients, seconds = 4 * settings.nodes, 3 * settings.seconds
    ended = "SELECT count(*) FROM ended"
    with started(settings, "--no-worker") as service, service.fake_nodes(8):
        with ThreadPoolExecutor() as pool:
            flood = pool.submit(
                service.load, "/jobs", NO_OP, clients=clients, seconds=seconds, strict=False
            )
            health = service.load("/healthz", seconds=seconds)
            finished = int(service.sql(ended))
        load = flood.result()
    return [
        Figure(f"{clients:,} clients at once, submissions a second", [load.rate]),
        Figure("refusals with `Retry-After` a second", [load.refused / load.seconds]),
        Figure("a refusal, ms", [1000 * load.refusal_median]),
        Figure("other failures", [load.failed], at_most=0),
        Figure("the slowest `/healthz` meanwhile, ms", [1000 * health.slowest]),
        Figure("jobs finished a second meanwhile", [finished / seconds]),
    ]


def measure(settings: Settings) -> list[Figure]:
    sizes = [settings.nodes // 10, settings.nodes]
    return [
        *(figure for count in sizes for figure in working_nodes(settings, count)),
        *(figure for count in sizes for figure in reconnecting_nodes(settings, count)),
        *(sleepers(settings, count) for count in sizes),
        *starts_beside_many(settings),
        *overload(settings),
    ]
