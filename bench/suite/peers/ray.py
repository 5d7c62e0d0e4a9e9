"""Ray Jobs, through its REST API."""

import json
import secrets
import statistics
from pathlib import Path

from ..http import Endpoint, Json
from ..system import run
from .peer import HttpPeer
from .sandbox import Sandbox

VERSION = "2.61.0"
FUNCTION_DRIVER = Path(__file__).parent / "drivers" / "drive_ray_function.py"


class Ray(HttpPeer):
    guarantee = "The job is in the head's memory, and is lost with it unless Redis is added"
    submit_path, accepted = "/api/jobs/", "submission_id"
    # Every job starts a Python process at once, and takes no slot.
    burst, most_submissions = 16, 64

    def install(self) -> str:
        self.install_from_pypi(f"ray[default]=={VERSION}", "cloudpickle", "pip")
        return VERSION

    def start(self, place: Sandbox) -> None:
        # The file stops the metadata probes. Ray sends one usage report even when told not to.
        (place.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.place, self.calls = place, 0
        token = secrets.token_hex()
        place.variables |= {
            "PATH": f"{self.home}/bin:{place.variables['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:8099/",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        place.start("python", "-m", "http.server", "-b", "127.0.0.1", "8099")
        place.start(
            *["ray", "start", "--head", "--block", "--node-ip-address=127.0.0.1"],
            *["--num-gpus=0", "--object-store-memory=100000000"],
            *[f"--temp-dir={place.folder}/t", "--dashboard-host=127.0.0.1"],
            *["--dashboard-port=8265", "--disable-usage-stats"],
        )
        self.endpoint = Endpoint(self.settings, 8265, {"Authorization": f"Bearer {token}"})
        self.wait(place.until_up(self.submit), 0.1)

    def body(self, name: str) -> Json:
        return {"entrypoint": "true"}

    def submit(self) -> str:
        job = self.endpoint.post(self.submit_path, self.body(""))
        return f"/api/jobs/{job['submission_id']}"

    def has_succeeded(self, status: Json) -> bool:
        return bool(status["status"] == "SUCCEEDED")

    def function(self) -> float:
        """The milliseconds of a no-op function's call, from a client that is already running."""
        count = self.scaled(5)
        seconds = self.place.run("python", FUNCTION_DRIVER.resolve(), self.calls, count).split()
        self.calls += count
        return 1000 * statistics.median(map(float, seconds))

    def download(self, requirements: Path, wheels: Path) -> None:
        """Ahead of the start, since its namespace reaches no index."""
        run(self.home / "bin/python", "-m", "pip", "download", "-r", requirements, "-d", wheels)

    def run_project(self, project: Path, wheels: Path, *command: str) -> str:
        """Gives the job's output, once it has succeeded."""
        packages = (project / "requirements.txt").read_text().split()
        options = ["--no-index", f"--find-links={wheels}"]
        environment = json.dumps({"pip": {"packages": packages, "pip_install_options": options}})
        return self.place.run(
            *["ray", "job", "submit", "--address=http://127.0.0.1:8265", "--working-dir", project],
            *["--runtime-env-json", environment, "--", *command],
        )
