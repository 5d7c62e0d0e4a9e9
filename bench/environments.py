#!/usr/bin/env python3
"""What jobsubmit adds to building an environment, and to starting a job in a cached one.

Cold: a job that builds its environment, from POST to done, against the bare installer with the same
flags, turn about. Both start from empty download caches, and then again from full ones, where the
network no longer hides our share. Warm: a job in the cached environment against one with none.

    bench/environments.py --bin build/release/bin
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]


class Service:
    def __init__(self, folder: Path) -> None:
        self.connection = HTTPConnection(urlsplit((folder / "url").read_text().strip()).netloc)
        self.headers = {"Authorization": f"Bearer {(folder / 'token').read_text().strip()}"}

    def request(self, method: str, path: str, body: Json | None = None) -> bytes:
        self.connection.request(method, path, json.dumps(body) if body else None, self.headers)
        reply = self.connection.getresponse()
        if reply.status >= 400:
            raise SystemExit(reply.read().decode())
        return reply.read()

    def run(self, runtime_env: Json, command: str = "true") -> str:
        """Gives the job's id."""
        spec = {"entrypoint": command, "runtime_env": runtime_env}
        job = json.loads(self.request("POST", "/jobs", spec))
        while not job["done"]:
            job = json.loads(self.request("GET", f"/jobs/{job['id']}?wait=30s"))
        if job["state"] != "succeeded":
            raise SystemExit(json.dumps(job["failure"], indent=2))
        return str(job["id"])

    def output(self, runtime_env: Json, command: str) -> str:
        return self.request("GET", f"/jobs/{self.run(runtime_env, command)}/logs").decode().strip()


@contextmanager
def service_in(folder: Path, programs: Path) -> Iterator[Service]:
    cli = str(programs / "jobsubmit")
    state = {"XDG_STATE_HOME": str(folder.parent)}
    quietly(cli, "up", "--detach", "--dir", folder, "--listen", "127.0.0.1:0", variables=state)
    try:
        yield Service(folder)
    finally:
        quietly(cli, "down", "--dir", folder, variables=state)


def quietly(*words: str | Path, variables: dict[str, str] | None = None) -> None:
    done = subprocess.run(words, env=os.environ | (variables or {}), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@dataclass
class Tool:
    name: str
    runtime_env: Json
    cache_variable: str
    build: Callable[[Path, dict[str, str]], None]


def uv_tool(service: Service, packages: list[str]) -> Tool:
    python = service.output({"pip": []}, 'realpath "$(command -v python)"')
    bundled = "import ensurepip as e; print(e._WHEEL_PKG_DIR or e.__path__[0] + '/_bundled')"
    wheels = Path(service.output({"pip": []}, f'python -c "{bundled}"'))
    seeds = [*wheels.glob("pip-*.whl"), *wheels.glob("setuptools-*.whl")]

    def build(prefix: Path, variables: dict[str, str]) -> None:
        uv = partial(quietly, "uv", "--no-config", variables=variables | {"UV_LINK_MODE": "copy"})
        uv("venv", "--python", python, prefix)
        uv("pip", "install", "--python", prefix, "--compile-bytecode", "--refresh", *packages)
        uv("pip", "install", "--python", prefix, "--no-deps", *seeds)

    return Tool("uv", {"pip": packages}, "UV_CACHE_DIR", build)


def micromamba_tool(packages: list[str]) -> Tool:
    def build(prefix: Path, variables: dict[str, str]) -> None:
        flags = ["-y", "--copy", "--repodata-ttl", "0", "--override-channels", "-c", "conda-forge"]
        quietly("micromamba", "create", "-p", prefix, *flags, *packages, variables=variables)

    conda = {"channels": ["conda-forge", "nodefaults"], "dependencies": packages}
    return Tool("micromamba", {"conda": conda}, "CONDA_PKGS_DIRS", build)


def cold(service: Service, tool: Tool, folder: Path, rounds: int, empty_downloads: bool) -> None:
    bare, ours = [], []
    downloads, prefix = folder / f"{tool.name}-downloads", folder / f"{tool.name}-bare"
    variables = {tool.cache_variable: str(downloads)}
    runtime_env = tool.runtime_env | {"env_vars": variables, "refresh": True}

    def timed(work: Callable[[], object]) -> float:
        if empty_downloads:
            shutil.rmtree(downloads, ignore_errors=True)
        os.sync()
        return seconds(work)

    def rebuild() -> None:
        """As a job with `refresh` does, it removes the environment that it replaces."""
        quietly("rm", "-rf", prefix)
        tool.build(prefix, variables)

    for _ in range(rounds):
        bare.append(timed(rebuild))
        ours.append(timed(partial(service.run, runtime_env)))
    floor, measured = statistics.median(bare), statistics.median(ours)
    print(
        f"{tool.name}, cold, {'empty' if empty_downloads else 'full'} download cache: "
        f"bare {floor:.2f} s, job {measured:.2f} s, ratio {measured / floor:.2f}"
    )


def warm(service: Service, tool: Tool, jobs: int) -> None:
    service.run(tool.runtime_env)
    plain, cached = [], []
    for _ in range(jobs):
        plain.append(1000 * seconds(partial(service.run, {})))
        cached.append(1000 * seconds(partial(service.run, tool.runtime_env)))
    floor, measured = statistics.median(plain), statistics.median(cached)
    print(
        f"{tool.name}, warm: no environment {floor:.1f} ms, cached {measured:.1f} ms, "
        f"added {measured - floor:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--bin", type=Path, default=Path("build/release/bin"))
    parser.add_argument("--pip", nargs="*", default=["scikit-learn"], help="none: skip uv")
    parser.add_argument("--conda", nargs="*", default=["python=3.12", "numpy"], help="likewise")
    parser.add_argument("--rounds", type=int, default=3, help="cold builds for each median")
    parser.add_argument("--jobs", type=int, default=100, help="warm jobs for each median")
    options = parser.parse_args()
    for program, packages in [("uv", options.pip), ("micromamba", options.conda)]:
        if packages and not shutil.which(program):
            parser.error(f"{program} is not on PATH")

    with tempfile.TemporaryDirectory(prefix="js-bench-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        with service_in(folder / "service", options.bin.resolve()) as service:
            tools = [uv_tool(service, options.pip)] if options.pip else []
            tools += [micromamba_tool(options.conda)] if options.conda else []
            for tool in tools:
                cold(service, tool, folder, options.rounds, empty_downloads=True)
                cold(service, tool, folder, options.rounds, empty_downloads=False)
                warm(service, tool, options.jobs)


if __name__ == "__main__":
    main()
