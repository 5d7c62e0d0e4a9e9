"""The Python client: its import, a function's round trip, and `map`."""

import itertools
import os
import statistics
import sys
from concurrent.futures import Executor

import jobsubmit

from . import peers
from .figures import Figure
from .peers.ray import Ray
from .service import Service, started
from .settings import Settings
from .system import run, timed

IMPORT = "import time; t = time.perf_counter(); from jobsubmit import report; "
IMPORT += "print(time.perf_counter() - t)"
# No call is like an earlier one, so none is helped by what a node has cached.
numbers = itertools.count()


def importing(service: Service) -> list[Figure]:
    """The job has the worker's account here. One of another could keep no bytecode."""
    here = Figure("`import jobsubmit` with `report`, ms", at_most=50)
    in_job = Figure("the same in a job, ms", at_most=50)
    for _ in range(service.settings.repeats):
        here.samples.append(1000 * float(run(sys.executable, "-c", IMPORT)))
        job = service.run({"entrypoint": ["python3", "-c", IMPORT]})
        in_job.samples.append(1000 * float(service.request("GET", f"/jobs/{job['id']}/logs")))
    return [here, in_job]


def call(pool: Executor) -> None:
    number = next(numbers)
    if pool.submit(lambda: number).result() != number:
        raise RuntimeError("The function returned another value.")


def round_trip(service: Service, pool: Executor) -> Figure:
    name = "a no-op function, until its value is back, ms"
    figure = Figure(name, floor="twice Python with cloudpickle, and a no-op job", at_most=1)
    call(pool)
    for _ in range(service.settings.repeats):
        rounds = [
            (
                timed(lambda: call(pool)),
                2 * timed(lambda: run(sys.executable, "-c", "import cloudpickle"))
                + timed(service.run),
            )
            for _ in range(service.settings.jobs // 20 + 1)
        ]
        figure.add(*(1000 * statistics.median(side) for side in zip(*rounds, strict=True)))
    return figure


def mapping(service: Service, pool: Executor) -> list[Figure]:
    items = range(service.settings.nodes)
    count_trees = "SELECT count(*) FROM trees"
    before, values = int(service.sql(count_trees)), list[int]()
    seconds = timed(lambda: values.extend(pool.map(lambda item: item + 1, items)))
    if values != [item + 1 for item in items]:
        raise RuntimeError("map returned other values.")
    return [
        Figure(f"`map` over {len(items):,} items, s", [seconds]),
        Figure("its uploads", [int(service.sql(count_trees)) - before], at_most=1),
    ]


def against_ray(settings: Settings, ours: Figure) -> Figure:
    figure = Figure("the same function, ms", floor="Ray Jobs")
    ray = Ray(settings)
    ray.install()
    with peers.start_patiently(ray):
        for sample in ours.samples:
            figure.add(sample, ray.function())
    return figure


def measure(settings: Settings) -> list[Figure]:
    with started(settings) as service, jobsubmit.Client(service.url, token=service.token) as client:
        imports = importing(service)
        with client.executor() as pool:
            calls, maps = round_trip(service, pool), mapping(service, pool)
    # Ray needs a network namespace.
    ray = [against_ray(settings, calls)] if os.getuid() == 0 else []
    return [*imports, calls, *ray, *maps]
