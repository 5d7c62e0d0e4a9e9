"""Processes, and what Linux says about them."""

import contextlib
import os
import re
import subprocess
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def run(*words: object, **options: Any) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{words[0]} failed: {done.stdout}{done.stderr}")
    return str(done.stdout)


def describe(error: Exception) -> str:
    """In one short line, which can stand in a table."""
    return textwrap.shorten(f"{type(error).__name__}: {error}".replace("|", " "), 300)


@contextlib.contextmanager
def background(*words: object, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(list(map(str, words)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def until(condition: Callable[[], T], pause: float = 0.01, timeout: float = 1200) -> T:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {condition}")
        time.sleep(pause)
    return value


def _stat(pid: int) -> list[str]:
    """The fields after the name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def children(parent: int) -> list[int]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(_stat(int(folder.name))[1]) == parent:
                found.append(int(folder.name))
    return found


def cpu_seconds(pid: int) -> float:
    """With that of its children, living or not."""
    ticks = 0
    for process in [pid, *children(pid)]:
        with contextlib.suppress(OSError):
            ticks += sum(map(int, _stat(process)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def memory_mib(pid: int, kind: str = "Pss") -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{kind}:")) / 1024


def peak_mib(pid: int) -> float:
    """A zombie's is 0."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status))) / 1024


def highest_peak_mib(programs: Path) -> float:
    """Among the running processes of the programs in that folder."""
    peaks = [0.0]
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").readlink().parent == programs:
                peaks.append(peak_mib(int(process.name)))
    return max(peaks)


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))
