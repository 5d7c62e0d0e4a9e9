"""What the largest inputs cost: the server's memory, other jobs' time, and the migration."""

import contextlib
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

from .figures import Figure
from .fleet import share_of_a_core
from .history import WAITING, slowest_beside
from .service import NO_OP, Service, scratch_folder, started, started_in
from .settings import Settings
from .system import peak_mib, timed, until

# The only node that could hold a WAITING job, and one that ends none.
BIG_NODE = ["--cpus=9", "--prefix=big", "--hold"]
BUILD_FIRST_RELEASE = Path(__file__).parents[2] / "scripts/build-first-release"


def peak_memory(service: Service, name: str, work: Callable[[], object]) -> Figure:
    """Of a new server, so that no earlier peak counts."""
    service.restart_server()
    figure = Figure(f"{name}: the server's peak MiB", floor="before it")
    before = peak_mib(service.pid("server"))
    work()
    figure.add(peak_mib(service.pid("server")), before)
    return figure


def stalled_readers(service: Service) -> Figure:
    settings = service.settings
    count = 3 * settings.nodes // 10
    job = service.run({"entrypoint": f"head -c {settings.megabytes}MB /dev/zero"})

    def read_nothing() -> None:
        with contextlib.ExitStack() as stack:
            for _ in range(count):
                reader = HTTPConnection("127.0.0.1", service.port)
                stack.callback(reader.close)
                reader.request("GET", f"/jobs/{job['id']}/logs", headers=service.headers)
            # The server has filled their sockets once it has nothing left to do.
            until(lambda: share_of_a_core(service, 1) < 10)

    return peak_memory(service, f"{count} log readers that do not read", read_nothing)


def wordy_bodies(service: Service) -> list[Figure]:
    """The first has too many values, and the others nearly so. None is a valid spec."""

    def send(objects: int) -> None:
        body = b'{"metadata":[' + b",".join([b"{}"] * objects) + b"]}"
        with contextlib.closing(HTTPConnection("127.0.0.1", service.port)) as connection:
            connection.request("POST", "/jobs", body, service.headers)
            if (status := connection.getresponse().status) not in (400, 413, 503):
                raise RuntimeError(f"A body of {objects} objects got {status}")

    def send_many(objects: int) -> None:
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(send, [objects] * 16))

    return [
        peak_memory(service, "a 3.9 MB list of empty objects", lambda: send(1_300_000)),
        peak_memory(service, "16 lists of 300,000 at once", lambda: send_many(300_000)),
    ]


def page_of_big_specs(service: Service) -> Figure:
    count = service.settings.nodes // 10
    globs = [f"{n}{'x' * 4000}" for n in range(500)]
    sweep = service.post("/jobs", WAITING | {"outputs": globs, "sweep": {"count": count}})
    path = f"/jobs?parent={sweep['id']}"
    return peak_memory(service, f"a page of {count} specs of 2 MB", lambda: service.get(path))


def many_dependents(settings: Settings) -> list[Figure]:
    count = settings.history // 10
    with started(settings, "--no-worker") as service, service.fake_nodes(1, *BIG_NODE):
        first = service.post("/jobs", WAITING)
        until(lambda: service.get(f"/jobs/{first['id']}")["state"] == "running")
        submitting = timed(lambda: service.submit(count, NO_OP | {"after": [first["id"]]}))

        def fail_them() -> None:
            service.post(f"/jobs/{first['id']}/cancel")
            until(lambda: not service.get("/jobs?limit=1&state=queued")["jobs"], pause=0.2)

        # Or the jobs beside them could land there, and never end.
        service.post("/nodes/big-0/drain")
        with service.fake_nodes(1):
            seconds, slowest = slowest_beside(service, fail_them)
    return [
        Figure(f"submitting {count:,} jobs after one, s", [submitting]),
        Figure("failing them all, s", [seconds]),
        Figure("the slowest whole job beside that, s", [slowest], at_most=1),
    ]


def fill(service: Service, count: int) -> None:
    """Half have ended. Of the others, a fifth are trials and a tenth come after another job."""
    with service.fake_nodes(32):
        service.submit(count // 2)
        service.drain()
    first = service.post("/jobs", WAITING)
    service.post("/jobs", WAITING | {"sweep": {"count": count // 10, "parallel": 8}})
    service.submit(count // 20, WAITING | {"after": [first["id"]]})
    service.submit(count * 7 // 20, WAITING)


def migration(settings: Settings) -> list[Figure]:
    built = subprocess.run(BUILD_FIRST_RELEASE, stdout=subprocess.PIPE, text=True)
    if built.returncode:
        print("The migration is left out, for want of the first release.", file=sys.stderr)
        return []
    copy = "".join(
        f"CREATE TABLE {table}_copy AS TABLE {table}; ALTER TABLE {table}_copy ADD UNIQUE (job);"
        for table in ("live", "ended")
    )
    figure = Figure(
        f"`jobsubmit up` on {settings.history:,} jobs of 0.1.0, s",
        floor="copying and indexing a narrow row for each",
    )
    with scratch_folder() as folder:
        with started_in(folder, settings, Path(built.stdout.strip(), "bin"), "--no-worker") as old:
            fill(old, settings.history)
            floor = timed(lambda: old.sql(f"BEGIN; {copy} ROLLBACK"))
        with contextlib.ExitStack() as stack:
            new = started_in(folder, settings, settings.programs, "--no-worker")
            figure.add(timed(lambda: stack.enter_context(new).get("/readyz")), floor)
    return [figure]


def measure(settings: Settings) -> list[Figure]:
    with started(settings) as service:
        memory = [stalled_readers(service), *wordy_bodies(service), page_of_big_specs(service)]
    return [*memory, *many_dependents(settings), *migration(settings)]
