"""The caller's installed packages, and the requirements by which a node gets the same ones."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

SITE_FOLDERS = {"site-packages", "dist-packages"}
NATIVE_FILE = re.compile(r"\.(so|pyd|dylib|dll)(\.[0-9.]+)?,")
REQUIREMENT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
# A dependency with such a marker is for the node's installer to decide on.
NOT_EVERYWHERE = re.compile(r";.*\b(extra|sys_platform|os_name|platform_(?!python))")
# Packages of a Mac or of Windows, and what serves on Linux in their place.
ON_LINUX = {"tensorflow-macos": "tensorflow", "tensorflow-intel": "tensorflow"}
NOT_ON_LINUX = re.compile(r"pyobjc.*|appnope|.*-metal|pywin32.*|pywinpty|windows-curses")


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Distribution:
    def __init__(self, found: metadata.Distribution) -> None:
        self.found = found
        self._record = "\n" + (found.read_text("RECORD") or "")

    @functools.cached_property
    def name(self) -> str:
        return normalize(self.found.metadata["Name"] or "")

    @functools.cached_property
    def origin(self) -> dict[str, Any]:
        """Its direct_url.json, which is empty for what came from an index."""
        if (self.found.read_text("INSTALLER") or "").strip() == "conda":
            return {}  # There it names a folder on the machine that built the package.
        origin: dict[str, Any] = json.loads(self.found.read_text("direct_url.json") or "{}")
        return origin

    @functools.cached_property
    def top_level(self) -> list[str]:
        return (self.found.read_text("top_level.txt") or "").split()

    @property
    def is_editable(self) -> bool:
        return bool(self.origin.get("dir_info", {}).get("editable"))

    @functools.cached_property
    def travels_as_files(self) -> bool:
        """No index has it, and the node may not reach where it came from."""
        return bool(self.origin) and not NATIVE_FILE.search(self._record)

    def owns(self, path: str) -> bool:
        if self._record.strip():
            return f"\n{path}," in self._record
        return path.partition("/")[0].partition(".")[0] in self.top_level  # As Debian's have it.

    @functools.cached_property
    def requirement(self) -> str | None:
        """None if a node has no use for it."""
        if NOT_ON_LINUX.fullmatch(self.name):
            return None
        if not self.origin:
            # No public index has a local version, such as 2.4.0+cpu.
            return f"{ON_LINUX.get(self.name, self.name)}=={self.found.version.partition('+')[0]}"
        url, vcs = self.origin["url"], self.origin.get("vcs_info")
        if url.startswith("file:"):
            raise ImportError(
                f"The call needs {self.name}, which has compiled code and was installed from "
                f"{url}, where no node can get it. Give the executor an environment that has it: "
                "pip, conda, project or image."
            )
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url
        folder = self.origin.get("subdirectory")
        return f"{self.name} @ {url}" + (f"#subdirectory={folder}" if folder else "")

    @functools.cached_property
    def dependencies(self) -> list[str]:
        lines = (line for line in self.found.requires or () if not NOT_EVERYWHERE.search(line))
        return [normalize(name[0]) for line in lines if (name := REQUIREMENT_NAME.match(line))]

    def metadata_files(self) -> Iterator[tuple[str, bytes]]:
        """Many packages ask `importlib.metadata` for their version when they are imported."""
        folder = f"{self.name.replace('-', '_')}-{self.found.version}.dist-info"
        for name in ("METADATA", "entry_points.txt"):
            if text := self.found.read_text(name):
                yield f"{folder}/{name}", text.encode()


def installed_in(folder: Path) -> list[Distribution]:
    try:
        return _installed_in(folder, folder.stat().st_mtime_ns)
    except OSError:
        return []


@functools.lru_cache(maxsize=32)
def _installed_in(folder: Path, version: int) -> list[Distribution]:
    """`version` changes with a notebook's `%pip install`."""
    return [Distribution(found) for found in metadata.distributions(path=[str(folder)])]


def owners_of(file: Path, root: Path) -> list[Distribution]:
    """`root` is the folder from which the file is imported."""
    # A project's own folder often has an .egg-info, which does not make it an installed package.
    candidates = (
        it for it in installed_in(root) if root.name in SITE_FOLDERS or it.found.read_text("RECORD")
    )
    return [it for it in candidates if it.owns(file.relative_to(root).as_posix()) and it.name]
