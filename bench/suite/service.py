"""A whole service, as `jobsubmit up` starts it: with tokens, logs and durable commits."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from .http import Endpoint, Json
from .settings import Settings
from .system import background, cpu_seconds, run, until

NO_OP: Json = {"entrypoint": ["true"]}
SUCCEEDED = '"state":"succeeded"'


def postgres_program(name: str) -> Path:
    return Path(run("pg_config", "--bindir").strip()) / name


class Service(Endpoint):
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.folder = folder
        self.url = (folder / "url").read_text().strip()
        self.token = (folder / "token").read_text().strip()
        self.database = f"host={folder}/postgres user=jobsubmit dbname=postgres"
        headers = {"Authorization": f"Bearer {self.token}"}
        super().__init__(settings, urlsplit(self.url).port or 80, headers)

    def pid(self, name: str) -> int:
        """Of the "server", the "worker" or the "database"."""
        processes = json.loads((self.folder / "processes.json").read_text())
        return {process["name"]: int(process["pid"]) for process in processes}[name]

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid("server")) + cpu_seconds(self.pid("database"))

    def sql(self, query: str) -> str:
        return run(postgres_program("psql"), "-XAtq", self.database, "-c", query).strip()

    def submit(self, count: int, spec: Json = NO_OP) -> None:
        batches, rest = divmod(count, 1000)
        if batches:
            self.load("/jobs/batch", {"jobs": [spec] * 1000}, clients=2, count=batches)
        if rest:
            self.post("/jobs/batch", {"jobs": [spec] * rest})

    def wait(self, job: Json, state: str = "succeeded") -> Json:
        while not job["done"]:
            job = self.get(f"/jobs/{job['id']}?wait=30s")
        if job["state"] != state:
            raise RuntimeError(f"A job did not end as {state}: {job}")
        return job

    def run(self, spec: Json = NO_OP) -> Json:
        return self.wait(self.post("/jobs?wait=30s", spec))

    def has(self, states: str) -> bool:
        return bool(self.get(f"/jobs?limit=1&state={states}")["jobs"])

    def drain(self) -> None:
        """Waits for the last job to end. All must have succeeded."""
        while live := self.get("/jobs?limit=1&state=queued,preparing,running")["jobs"]:
            self.wait(live[0])
        if self.has("failed"):
            raise RuntimeError(f"A job failed: {self.get('/jobs?limit=1&state=failed')}")

    def restart_server(self) -> None:
        """Kills it; `up` starts another."""
        old = self.pid("server")
        os.kill(old, signal.SIGKILL)

        def is_back() -> bool:
            with contextlib.suppress(OSError, KeyError):
                return self.pid("server") != old and bool(self.get("/readyz"))
            return False

        until(is_back)

    @contextlib.contextmanager
    def fake_nodes(self, count: int, *flags: str) -> Iterator["subprocess.Popen[str]"]:
        """Each line of the process's output means that all have connected anew."""
        header = f"--header=Authorization: Bearer {self.token}"
        words = [self.settings.tool("nodes"), f"--port={self.port}", f"--nodes={count}", header]
        with background(*words, *flags, stdout=subprocess.PIPE) as nodes:
            await_line(nodes)
            yield nodes


def await_line(process: "subprocess.Popen[str]") -> None:
    if not (process.stdout and process.stdout.readline()):
        raise RuntimeError(f"{process.args!r} has ended")


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="js-bench-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@contextlib.contextmanager
def started_in(scratch: Path, settings: Settings, programs: Path, *flags: str) -> Iterator[Service]:
    cli, folder = programs / "jobsubmit", scratch / "service"
    env = os.environ | {"XDG_STATE_HOME": str(scratch)}  # Or it becomes the user's latest `up`.
    run(cli, "up", "--detach", "--dir", folder, "--listen", "127.0.0.1:0", *flags, env=env)
    try:
        yield Service(settings, folder)
    finally:
        run(cli, "down", "--dir", folder, env=env)


@contextlib.contextmanager
def started(settings: Settings, *flags: str) -> Iterator[Service]:
    with (
        scratch_folder() as scratch,
        started_in(scratch, settings, settings.programs, *flags) as it,
    ):
        yield it
