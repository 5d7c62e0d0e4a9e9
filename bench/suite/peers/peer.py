"""What the benchmark asks of a peer, and how it asks one that speaks HTTP."""

import statistics
import sys
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..hot_path import FINISHED, LATENCY, POLLED, SUBMITTED
from ..http import Endpoint, Json
from ..settings import Settings
from ..system import run, timed, until
from .sandbox import Sandbox


class Peer(ABC):
    guarantee: str
    # In this order, since submissions leave a queue behind.
    measures = [LATENCY, FINISHED, POLLED, SUBMITTED]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.home = settings.build.parent / "downloads" / f"peer-{type(self).__name__.lower()}"

    def install_from_pypi(self, *requirements: str) -> None:
        uv = Path(sys.executable).with_name("uv")
        run(uv, "venv", "--allow-existing", "--python", sys.executable, self.home)
        run(uv, "pip", "install", "--compile-bytecode", "--python", self.home, *requirements)

    @abstractmethod
    def install(self) -> str:
        """Gives its version."""

    @abstractmethod
    def start(self, place: Sandbox) -> None: ...

    @abstractmethod
    def latency(self) -> float: ...

    @abstractmethod
    def finished(self) -> float: ...

    @abstractmethod
    def submitted(self) -> float: ...

    def polled(self) -> float:
        raise NotImplementedError

    def take(self, measure: str) -> float:
        running = {LATENCY: self.latency, FINISHED: self.finished}
        return (running | {POLLED: self.polled, SUBMITTED: self.submitted})[measure]()


class HttpPeer(Peer):
    endpoint: Endpoint
    submit_path: str
    accepted: str  # What the reply to a submission holds if the job was taken.
    burst: int  # How many jobs it runs in one measure of throughput, at the full size.
    most_submissions: int
    last_job: str

    @abstractmethod
    def body(self, name: str) -> Json: ...

    @abstractmethod
    def submit(self) -> str:
        """Gives the path at which the job is polled."""

    @abstractmethod
    def has_succeeded(self, status: Json) -> bool: ...

    def scaled(self, count: int) -> int:
        return max(count * self.settings.jobs // 400, 2)

    def wait(self, path: str, pause: float) -> None:
        until(lambda: self.has_succeeded(self.endpoint.get(path)), pause, timeout=300)
        self.last_job = path

    def latency(self) -> float:
        times = [timed(lambda: self.wait(self.submit(), 0.005)) for _ in range(self.scaled(7))]
        return 1000 * statistics.median(times)

    def run_burst(self, count: int) -> None:
        with ThreadPoolExecutor(8) as pool:
            for path in list(pool.map(lambda _: self.submit(), range(count))):
                self.wait(path, 0.05)

    def finished(self) -> float:
        count = self.scaled(self.burst)
        return count / timed(lambda: self.run_burst(count))

    def submitted(self) -> float:
        count, seconds = self.scaled(self.most_submissions), self.settings.seconds
        body = self.body("@ID@")
        return self.endpoint.load(
            self.submit_path, body, clients=64, count=count, seconds=seconds, expect=self.accepted
        ).rate

    def polled(self) -> float:
        return self.endpoint.load(self.last_job, clients=64, seconds=self.settings.seconds).rate
