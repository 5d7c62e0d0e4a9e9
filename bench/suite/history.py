"""What many finished and many waiting jobs do to everything else."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from .figures import Figure
from .http import Endpoint, Json
from .service import NO_OP, Service, started
from .settings import Settings
from .system import memory_mib, timed, until

SHAPES = 100
# Only a node of this size could hold it, and that one is kept busy.
WAITING: Json = NO_OP | {"resources": {"cpus": 9}}
LISTS = [
    "",
    "state=queued",
    "state=succeeded",
    "state=failed",
    "state=running",
    "owner=ada",
    "owner=ada&state=succeeded",
    "owner=admin&state=failed",
    "queue=default",
    "name=rare",
    "metadata.team=rare",
    "prefix=abcd",
    "node=fake-0",
    "node=big-0&state=succeeded",
    "warning=stalled",
    "parent={sweep}",
]


def request_times(service: Service, marks: Json) -> dict[str, float]:
    def median(path: str, body: object = None) -> float:
        return 1000 * service.load(path.format(**marks), body, count=21).median

    times = {f"`GET /jobs?{query}`": median(f"/jobs?{query}") for query in LISTS}
    for path in ["/jobs/{waiting}", "/jobs/{waiting}/why", "/cluster", "/metrics"]:
        times[f"`GET {path}`"] = median(path)
    return times | {"`POST /jobs`": median("/jobs", WAITING)}


def mark(service: Service) -> Json:
    """A page of each kind of job that the lists ask for."""
    token = service.post("/tokens", {"role": "user", "owner": "ada"})["token"]
    ada = Endpoint(service.settings, service.port, {"Authorization": f"Bearer {token}"})
    ada.post(
        "/jobs/batch", {"jobs": [NO_OP | {"name": "rare", "metadata": {"team": "rare"}}] * 100}
    )
    sweep = service.run(NO_OP | {"sweep": {"count": 100}})
    return {"sweep": sweep["id"]}


def grow(service: Service, count: int) -> None:
    """Both kinds go the real way; the finished ones run on nodes that run nothing."""
    for _ in range(10):
        service.submit(count // 10 - 1)
        service.run()
    for shape in range(SHAPES):
        service.submit(count // SHAPES, WAITING | {"share_key": f"customer-{shape}"})


def slowest_beside(service: Service, work: Callable[[], object]) -> tuple[float, float]:
    """The seconds that the work takes, and those of the slowest job that is run meanwhile."""
    over = threading.Event()

    def probe() -> float:
        slowest = timed(service.run)
        while not over.wait(0.05):
            slowest = max(slowest, timed(service.run))
        return slowest

    with ThreadPoolExecutor() as pool:
        probing = pool.submit(probe)
        try:
            seconds = timed(work)
        finally:
            over.set()
        return seconds, probing.result()


def mass_cancel(service: Service, count: int) -> list[Figure]:
    sweep = service.post("/jobs", WAITING | {"sweep": {"count": count}})
    path = f"/jobs/{sweep['id']}/cancel"
    seconds, slowest = slowest_beside(
        service, lambda: service.wait(service.post(path), "cancelled")
    )
    return [
        Figure(f"cancelling {count:,} jobs, s", [seconds]),
        Figure("the slowest whole job beside that, s", [slowest], at_most=1),
    ]


def mass_expiry(service: Service) -> list[Figure]:
    """Their ends are dated back, in place of a month's wait."""
    old = "FROM ended WHERE expires_at IS NULL AND finished_at < now() - interval '30 days'"
    count = service.sql(
        "WITH aged AS (UPDATE ended SET finished_at = finished_at - interval '31 days' "
        "WHERE expires_at IS NULL RETURNING 1) SELECT count(*) FROM aged"
    )
    query = f"SELECT 1 {old} ORDER BY finished_at DESC LIMIT 1"
    seconds, slowest = slowest_beside(service, lambda: until(lambda: not service.sql(query), 1))
    return [
        Figure(f"retention removing {int(count):,} jobs, s", [seconds]),
        Figure("the slowest whole job beside that, s", [slowest], at_most=1),
    ]


def restart(service: Service) -> Figure:
    start = time.perf_counter()
    service.restart_server()
    service.run()
    seconds = time.perf_counter() - start
    return Figure("from a kill of the server to the next job's end, s", [seconds], at_most=5)


def comparison(name: str, sizes: list[int], times: list[float]) -> Figure:
    """Twice the empty service's time is allowed, or 10 ms."""
    label = f"{name}, ms ({times[0]:.1f} when empty; {times[1]:.1f} at {sizes[1]:,})"
    return Figure(label, [times[2]], at_most=max(2 * times[0], 10))


def measure(settings: Settings) -> list[Figure]:
    sizes = [0, max(settings.history // 10, SHAPES), max(settings.history, 2 * SHAPES)]
    big = ["--cpus=9", "--prefix=big", "--hold"]
    with started(settings, "--no-worker") as service, service.fake_nodes(1, *big):
        blocker = service.post("/jobs", WAITING)
        until(lambda: service.get(f"/jobs/{blocker['id']}")["state"] == "running")
        with service.fake_nodes(32):
            marks = mark(service)
            service.submit(100, WAITING)
            times = []
            for before, size in zip([0, *sizes], sizes, strict=False):
                if size:
                    seconds = timed(partial(grow, service, size - before))
                    print(f"{size:,} jobs of each kind, after {seconds:.0f} s", file=sys.stderr)
                marks["waiting"] = service.post("/jobs", WAITING)["id"]
                times.append(request_times(service, marks))
            memory = memory_mib(service.pid("server"), "Rss")
            stored = int(service.sql("SELECT pg_database_size(current_database())"))
            return [
                *(comparison(name, sizes, [time[name] for time in times]) for name in times[0]),
                Figure("the server's memory, MiB", [memory], at_most=256),
                Figure("the database, bytes a job", [stored / (2 * sizes[2])]),
                restart(service),
                *mass_cancel(service, sizes[1]),
                *mass_expiry(service),
            ]
