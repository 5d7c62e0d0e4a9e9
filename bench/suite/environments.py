"""What jobsubmit adds to building an environment, and to starting a job in a cached one."""

import os
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .figures import Figure
from .http import Json
from .service import NO_OP, Service, started
from .settings import Settings
from .system import run, timed


@dataclass
class Installer:
    name: str
    runtime_env: Json
    cache_variable: str
    build: Callable[[Path, dict[str, str]], None]  # The bare tool, with the flags that we give it.


def uv(service: Service) -> Installer:
    def ask_a_job(command: str) -> str:
        job = service.run({"entrypoint": command, "runtime_env": {"pip": []}})
        return service.request("GET", f"/jobs/{job['id']}/logs").decode().strip()

    packages = service.settings.pip_packages
    python = ask_a_job('realpath "$(command -v python)"')
    bundled = "import ensurepip as e; print(e._WHEEL_PKG_DIR or e.__path__[0] + '/_bundled')"
    wheels = Path(ask_a_job(f'python -c "{bundled}"'))
    seeds = [*wheels.glob("pip-*.whl"), *wheels.glob("setuptools-*.whl")]

    def build(prefix: Path, env: dict[str, str]) -> None:
        tool = partial(run, "uv", "--no-config", env=env | {"UV_LINK_MODE": "copy"})
        tool("venv", "--python", python, prefix)
        tool("pip", "install", "--python", prefix, "--compile-bytecode", "--refresh", *packages)
        tool("pip", "install", "--python", prefix, "--no-deps", *seeds)

    return Installer("uv", {"pip": packages}, "UV_CACHE_DIR", build)


def micromamba(service: Service) -> Installer:
    packages = service.settings.conda_packages

    def build(prefix: Path, env: dict[str, str]) -> None:
        flags = ["-y", "--copy", "--repodata-ttl", "0", "--override-channels", "-c", "conda-forge"]
        run("micromamba", "create", "-p", prefix, *flags, *packages, env=env)

    conda = {"channels": ["conda-forge", "nodefaults"], "dependencies": packages}
    return Installer("micromamba", {"conda": conda}, "CONDA_PKGS_DIRS", build)


def cold_build(service: Service, installer: Installer, *, has_downloads: bool) -> Figure:
    """From POST to done. With a full download cache, the network no longer hides our share."""
    downloads = service.folder.with_name(f"{installer.name}-downloads")
    prefix = service.folder.with_name(f"{installer.name}-bare")
    variables = {installer.cache_variable: str(downloads)}
    spec = NO_OP | {"runtime_env": installer.runtime_env | {"env_vars": variables, "refresh": True}}

    def from_rest(work: Callable[[], object]) -> float:
        if not has_downloads:
            shutil.rmtree(downloads, ignore_errors=True)
        os.sync()
        return timed(work)

    def rebuild() -> None:
        """As a job with `refresh` does, it removes the environment that it replaces."""
        run("rm", "-rf", prefix)
        installer.build(prefix, os.environ | variables)

    name = f"{installer.name}: a build, {'full' if has_downloads else 'empty'} download cache, s"
    figure = Figure(name, floor="the bare tool", at_most=1.2)
    for _ in range((service.settings.repeats + 1) // 2):
        bare = from_rest(rebuild)
        figure.add(from_rest(partial(service.run, spec)), bare)
    return figure


def cached_start(service: Service, installer: Installer) -> Figure:
    cached = partial(service.run, NO_OP | {"runtime_env": installer.runtime_env})
    cached()
    figure = Figure(f"{installer.name}: what a cached environment adds, ms", at_most=20)
    for _ in range(service.settings.repeats):
        added = [timed(cached) - timed(service.run) for _ in range(service.settings.jobs // 20 + 1)]
        figure.samples.append(1000 * statistics.median(added))
    return figure


def measure(settings: Settings) -> list[Figure]:
    figures = []
    with started(settings) as service:
        for program, describe in ("uv", uv), ("micromamba", micromamba):
            if not shutil.which(program):
                print(f"{program} is not on PATH, and is left out.", file=sys.stderr)
                continue
            installer = describe(service)
            figures += [
                cold_build(service, installer, has_downloads=False),
                cold_build(service, installer, has_downloads=True),
                cached_start(service, installer),
            ]
    return figures
