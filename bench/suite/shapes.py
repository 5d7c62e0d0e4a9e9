"""What waiting jobs cost others when no two of them ask for the same."""

import time
from collections.abc import Callable

from .figures import Figure
from .history import WAITING
from .http import Json
from .service import Service, started
from .settings import Settings
from .system import until

GROWTH = 10
KINDS: dict[str, Callable[[int], Json]] = {
    "memory": lambda number: {"resources": {"cpus": 9, "memory": 2**26 + number}},
    "share key": lambda number: {"share_key": f"customer-{number}"},
}


def mean_ms(work: Callable[[], object], seconds: float) -> float:
    """The mean, since what the scheduler does on a timer delays only some requests."""
    count, start = 0, time.perf_counter()
    while not count or time.perf_counter() - start < seconds:
        work()
        count += 1
    return 1000 * (time.perf_counter() - start) / count


def request_times(service: Service) -> dict[str, float]:
    seconds = service.settings.seconds
    return {
        "an unrelated job": mean_ms(service.run, 2 * seconds),
        "`GET /jobs`": mean_ms(lambda: service.get("/jobs?state=queued"), seconds),
        "`GET /metrics`": mean_ms(lambda: service.request("GET", "/metrics"), seconds),
    }


def growth(settings: Settings, kind: str) -> list[Figure]:
    few, many = settings.nodes, GROWTH * settings.nodes
    big = ["--cpus=9", "--prefix=big", "--hold"]
    with started(settings, "--no-worker") as service, service.fake_nodes(1, *big):
        blocker = service.post("/jobs", WAITING)
        until(lambda: service.get(f"/jobs/{blocker['id']}")["state"] == "running")
        with service.fake_nodes(1):
            times = []
            for first in range(0, many, few):
                jobs = [WAITING | KINDS[kind](number) for number in range(first, first + few)]
                service.post("/jobs/batch", {"jobs": jobs})
                if first + few in (few, many):
                    times.append(request_times(service))
    return [
        Figure(
            f"{name} beside {many:,} that differ in {kind}, ms",
            [times[1][name]],
            f"beside {few:,}",
            [times[0][name]],
            at_most=GROWTH,
        )
        for name in times[0]
    ]


def measure(settings: Settings) -> list[Figure]:
    return [figure for kind in KINDS for figure in growth(settings, kind)]
