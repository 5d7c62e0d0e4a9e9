"""As many real jobs as the service will take, for a long time, with retention on.

From a third to two thirds of the time, another client holds a snapshot open.
"""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

from . import floors
from .figures import Figure
from .hot_path import SLOTS
from .service import NO_OP, SUCCEEDED, Service, postgres_program, started
from .settings import Settings
from .system import background, descriptors, memory_mib

SAMPLES = 30
HOLD = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM jobs;\n"
LIVE_BYTES = "SELECT pg_total_relation_size('live') + pg_relation_size('runs_open')"


@dataclass
class Sample:
    rate: float
    floor: float
    memory: float
    descriptors: float
    live: float
    database: float


def sample(service: Service, seconds: float) -> Sample:
    load = service.load("/jobs?wait=60s", NO_OP, clients=SLOTS, seconds=seconds, expect=SUCCEEDED)
    pids = [service.pid("server"), service.pid("worker")]
    taken = Sample(
        rate=load.rate,
        floor=floors.spawns_a_second(2 * service.settings.jobs),
        memory=sum(memory_mib(pid, "Rss") for pid in pids),
        descriptors=sum(map(descriptors, pids)),
        live=int(service.sql(LIVE_BYTES)) / 2**20,
        database=int(service.sql("SELECT pg_database_size(current_database())")) / 2**20,
    )
    print(time.strftime("%X"), taken, file=sys.stderr)
    return taken


def take_samples(settings: Settings) -> tuple[list[Sample], list[Sample], list[Sample]]:
    seconds = settings.soak_seconds / SAMPLES
    with started(settings, f"--cpus={SLOTS}", f"--keep-jobs={max(seconds, 1)}") as service:

        def third() -> list[Sample]:
            return [sample(service, seconds) for _ in range(SAMPLES // 3)]

        before = third()
        psql = [postgres_program("psql"), "-Xq", service.database]
        with background(*psql, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as holder:
            print(HOLD, file=holder.stdin, flush=True)
            during = third()
        return before, during, third()


def measure(settings: Settings) -> list[Figure]:
    before, during, after = take_samples(settings)
    settled, last = before[3:], after[-3:]

    def against_before(name: str, samples: list[Sample], field: str, **goal: float) -> Figure:
        floor = statistics.median(getattr(sample, field) for sample in settled)
        values = [getattr(sample, field) for sample in samples]
        least, most = goal.get("at_least"), goal.get("at_most")
        return Figure(name, values, "before the snapshot", [floor] * len(values), least, most)

    slowest = [min(during, key=lambda sample: sample.rate)]
    return [
        Figure("jobs a second before the snapshot", [sample.rate for sample in settled]),
        against_before("in its slowest thirtieth of the run", slowest, "rate", at_least=0.5),
        against_before("in the third thirtieth after it", after[2:3], "rate", at_least=0.9),
        against_before("at the end", last, "rate", at_least=0.9),
        against_before("the machine's floor at the end", last, "floor"),
        against_before("server and worker at the end, MiB", last, "memory", at_most=1.2),
        against_before("their descriptors at the end", last, "descriptors", at_most=1.2),
        against_before("the live tables at the snapshot's end, MiB", during[-1:], "live"),
        against_before("the live tables at the end, MiB", last, "live"),
        against_before("the database at the end, MiB", last, "database"),
    ]
