"""The cost of a job, of a submission, of a poll and of output, each beside its floor."""

import random

from . import floors
from .figures import Figure
from .service import NO_OP, SUCCEEDED, Service, started
from .settings import Settings
from .system import timed

# The peers are measured under the same names.
LATENCY = "`true`, from POST to done, ms"
FINISHED = "no-op jobs finished a second"
SUBMITTED = "submissions a second, 64 clients"
POLLED = "status polls a second, 64 clients"
SLOTS = 64


def latency(service: Service) -> list[Figure]:
    settings = service.settings
    median = Figure(LATENCY, floor="a spawn of `sh -c true`", at_most=6)
    tail = Figure("its 99th percentile, ms", floor="the median", at_most=3)
    for _ in range(settings.repeats):
        floor = floors.spawn_ms(settings, settings.jobs, "sh", "-c", "true")
        spec = {"entrypoint": "true"}
        load = service.load("/jobs?wait=30s", spec, count=settings.jobs, expect=SUCCEEDED)
        median.add(1000 * load.median, floor)
        tail.add(1000 * load.p99, 1000 * load.median)
    return [median, tail]


def jobs_a_second(service: Service, count: int) -> float:
    """From the first submission to the last end."""
    return count / (timed(lambda: service.submit(count)) + timed(service.drain))


def finished(service: Service) -> Figure:
    figure = Figure(FINISHED, floor="`xargs -P CORES sh -c true`", at_least=0.6)
    count = 10 * service.settings.jobs
    for _ in range(service.settings.repeats):
        figure.add(jobs_a_second(service, count), floors.spawns_a_second(count))
    return figure


def submitted(service: Service) -> list[Figure]:
    """Jobs that no node can hold would each earn a warning, so a fake node stays full."""
    settings, floor = service.settings, "`pgbench` inserts"
    single = Figure(SUBMITTED, floor=floor, at_least=0.7)
    batched = Figure("the same, in batches of 1,000", floor=floor, at_least=1.5)
    batch = {"jobs": [NO_OP] * 1000}
    for _ in range(settings.repeats):
        load = service.load("/jobs", NO_OP, clients=64, seconds=settings.seconds)
        inserts = floors.pgbench(service, floors.INSERT)
        single.add(load.rate, inserts)
        load = service.load("/jobs/batch", batch, clients=4, seconds=settings.seconds)
        batched.add(1000 * load.rate, inserts)
    return [single, batched]


def polled(service: Service) -> Figure:
    figure = Figure(POLLED, floor="`pgbench` point reads", at_least=0.5)
    paths = [f"/jobs/{job['id']}" for job in service.get("/jobs?limit=1000")["jobs"]]
    for _ in range(service.settings.repeats):
        load = service.load(paths, clients=64, seconds=service.settings.seconds)
        figure.add(load.rate, floors.pgbench(service, floors.READ))
    return figure


def output(service: Service) -> Figure:
    figure = Figure("a job's output, until readable, MB a second", floor="`COPY`", at_least=0.5)
    size = service.settings.megabytes * 1_000_000
    data = random.Random(1).randbytes(size // 2).hex("\n", 40).encode()[:size]
    file = service.folder.with_name("output")
    file.write_bytes(data)

    def print_and_read_the_end() -> None:
        job = service.run({"entrypoint": ["cat", str(file)]})
        end = service.request("GET", f"/jobs/{job['id']}/logs?offset={size - 100}")
        if end != data[-100:]:
            raise RuntimeError("The log does not end as the output did.")

    for _ in range(service.settings.repeats):
        rate = size / 1e6 / timed(print_and_read_the_end)
        figure.add(rate, floors.copy_megabytes_a_second(service, data))
    return figure


def cli_status(service: Service) -> Figure:
    figure = Figure("`jobsubmit status`, whole process, ms", floor="`curl`", at_most=1.5)
    settings, job = service.settings, service.run()["id"]
    ours = [settings.programs / "jobsubmit", "status", job]
    curl = ["curl", "-fsH", f"Authorization: Bearer {service.token}", f"{service.url}/jobs/{job}"]
    count = settings.jobs // 4 + 1
    for _ in range(settings.repeats):
        figure.add(
            floors.spawn_ms(settings, count, *ours, JOBSUBMIT_DIR=str(service.folder)),
            floors.spawn_ms(settings, count, *curl),
        )
    return figure


def measure(settings: Settings) -> list[Figure]:
    with started(settings, f"--cpus={SLOTS}") as service:
        floors.make_tables(service)
        running = [*latency(service), finished(service)]
        reading = [polled(service), cli_status(service), output(service)]
    with started(settings, "--no-worker") as service, service.fake_nodes(1, "--hold"):
        floors.make_tables(service)
        return [*running, *submitted(service), *reading]
