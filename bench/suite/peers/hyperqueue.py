"""HyperQueue, through the Python package of its makers."""

from pathlib import Path

from ..hot_path import FINISHED, LATENCY, SLOTS, SUBMITTED
from .peer import Peer
from .sandbox import Sandbox

VERSION = "0.27.0"


class HyperQueue(Peer):
    guarantee = "The job is in memory only: the server in its PyPI package has no journal"
    measures = [LATENCY, FINISHED, SUBMITTED]  # The package has no call for a job's state.

    def install(self) -> str:
        self.install_from_pypi(f"hyperqueue=={VERSION}")
        return VERSION

    def start(self, place: Sandbox) -> None:
        self.place = place

    def drive(self, measure: str, count: int) -> float:
        driver = Path(__file__).with_name("drivers") / "drive_hyperqueue.py"
        output = self.place.run(self.home / "bin/python", driver, measure, count, SLOTS)
        return float(output.split()[-1])

    def latency(self) -> float:
        return self.drive("latency", self.settings.jobs // 10 + 1)

    def finished(self) -> float:
        return self.drive("finished", 10 * self.settings.jobs)

    def submitted(self) -> float:
        return self.drive("submitted", 10 * self.settings.jobs)
