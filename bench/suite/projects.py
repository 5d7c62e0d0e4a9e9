"""The everyday run: a small project in git, with a cached pip environment, through the CLI."""

import os
import secrets
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import peers
from .figures import Figure
from .files import Site, site_of
from .peers.ray import Ray
from .settings import Settings
from .system import run, timed

GOAL_MS = 40
MODULES = 20


def write_project(site: Site) -> Path:
    project = site.folder / "project"
    files = {f"lib/part{number}.py": f"NUMBER = {number}\n" * 200 for number in range(MODULES)}
    files["requirements.txt"] = "\n".join(site.service.settings.pip_packages)
    files["x.py"] = "import sys\nprint(sys.executable)\n"
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    run("chown", "-R", f"--reference={site.folder}", project)
    commit = "git -c user.name=bench -c user.email=bench@localhost commit -qm first"
    run("sh", "-ec", f"git init -q; git add .; {commit}", **site.options | {"cwd": project})
    return project


def run_project(site: Site, project: Path) -> str:
    flags = ["-w", project, "--pip", project / "requirements.txt"]
    return site.cli("run", *flags, "--", "python", "x.py")


def after_edits(project: Path, submit: Callable[[], str], count: int) -> float:
    """The median milliseconds of a run. Each must print the line that was just written."""
    seconds = []
    for _ in range(count):
        word = secrets.token_hex(8)
        (project / "x.py").write_text(f"print('{word}')\n")
        start = time.perf_counter()
        output = submit()
        seconds.append(time.perf_counter() - start)
        if word not in output:
            raise RuntimeError(f"A job did not run the edited code: {output}")
    return 1000 * statistics.median(seconds)


def against_ray(site: Site, project: Path) -> Figure:
    """From the client's start to the job's end. Both have built the environment before."""
    settings, wheels = site.service.settings, site.folder / "wheels"
    figure = Figure("a run after a one-line edit, ms", floor="`ray job submit`", at_most=0.1)
    ours = partial(run_project, site, project)
    samples = [after_edits(project, ours, settings.jobs // 20 + 1) for _ in range(settings.repeats)]
    ray = Ray(settings)
    ray.install()
    ray.download(project / "requirements.txt", wheels)
    with peers.start_patiently(ray):
        theirs = partial(ray.run_project, project, wheels, "python", "x.py")
        theirs()
        for sample in samples:
            figure.add(sample, after_edits(project, theirs, ray.scaled(3)))
    return figure


def beyond_its_parts(site: Site, project: Path, who: str) -> list[Figure]:
    whole = partial(run_project, site, project)
    no_op = partial(site.cli, "run", "--", "true")
    python = partial(run, whole().strip(), project / "x.py", **site.options)
    total = Figure(f"a run of a small project, {who}, ms", floor="Python and a no-op run")
    added = Figure(f"what it takes beyond those, {who}, ms", at_most=GOAL_MS)
    settings = site.service.settings
    for _ in range(settings.repeats):
        rounds = range(settings.jobs // 20 + 1)
        pairs = [(timed(whole), timed(python) + timed(no_op)) for _ in rounds]
        ours, floor = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
        total.add(ours, floor)
        added.samples.append(ours - floor)
    return [total, added]


def measure(settings: Settings) -> list[Figure]:
    accounts: dict[str, str | None] = {"without root": None}
    if os.getuid() == 0:
        accounts = {"root": None, "without root": "nobody"}
    figures = []
    for who, account in accounts.items():
        with site_of(settings, account) as site:
            project = write_project(site)
            figures += beyond_its_parts(site, project, who)
            if who == "root":  # Ray needs a network namespace.
                figures.append(against_ray(site, project))
    return figures
