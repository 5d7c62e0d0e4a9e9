"""What large tests fetch, kept under build/downloads for the next run."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from .processes import ROOT

DOWNLOADS = ROOT / "build" / "downloads"


def cached(name, fill, parent=DOWNLOADS):
    """The folder of that name, which `fill(folder)` makes once, however many tests ask at once."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = parent.resolve() / name
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / ".complete").touch()
    return folder


def python_environment(name, *requirements):
    """A virtual environment with those packages from PyPI."""
    uv = Path(sys.executable).with_name("uv")

    def fill(folder):
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--python", folder, *requirements], check=True)

    return cached(f"{name}-{hashlib.sha256(repr(requirements).encode()).hexdigest()[:8]}", fill)


def conda_environment(name, tool, file):
    """The prefix of that environment.yml."""

    def fill(folder):
        create = [tool, "env", "create", "-q", "-y", "-p", folder / "env", "-f", file]
        subprocess.run(create, check=True)

    return cached(f"{name}-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}", fill) / "env"


def debian_files(package):
    """A Debian package, unpacked rather than installed, so that its service does not start."""

    def fill(folder):
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
        (archive,) = folder.glob("*.deb")
        subprocess.run(["dpkg", "-x", archive, folder], check=True)
        archive.unlink()

    return cached(f"debian-{package}", fill)
