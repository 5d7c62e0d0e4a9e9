"""Keeps the caller's files as they were at a call, which is uploaded a moment later."""

from __future__ import annotations

import stat
import time
from pathlib import Path

MAX_SIZE = 1 << 20
# A file that is written twice within its file system's tick keeps its times.
COARSEST_TICK = 2.0


class Snapshots:
    """Calls share the bytes of a file that has not changed."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[object, bytes]] = {}

    def take(self, file: Path | bytes) -> Path | bytes:
        """A large library stays on disk, and so does a program, since bytes have no mode."""
        if isinstance(file, bytes):
            return file
        status = file.stat()
        is_program = status.st_mode & stat.S_IXUSR and file.suffix != ".py"
        if status.st_size > MAX_SIZE or is_program:
            return file
        version = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        known_version, content = self._known.get(file, (None, b""))
        if known_version != version:
            is_settled = time.time() - max(status.st_mtime, status.st_ctime) > COARSEST_TICK
            fresh = file.read_bytes()
            content = content if fresh == content else fresh
            self._known[file] = (version if is_settled else None, content)
        return content
