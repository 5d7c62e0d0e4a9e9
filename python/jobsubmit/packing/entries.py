"""A tree's entries, and where their bytes are read from."""

from __future__ import annotations

import enum
import os
from dataclasses import dataclass
from typing import NamedTuple


class Kind(enum.Enum):
    FILE = enum.auto()
    FOLDER = enum.auto()
    LINK = enum.auto()


class Stamp(NamedTuple):
    """While it stays, a file's bytes are taken to be the same. Times are nanoseconds."""

    size: int
    device: int
    inode: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> Stamp:
        return cls(
            status.st_size, status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
        )


@dataclass(slots=True)
class Entry:
    path: bytes  # In the tree.
    kind: Kind
    size: int = 0
    executable: bool = False
    target: bytes = b""  # Of a link.
    source: bytes = b""  # Its path here, unless it has `content`.
    offset: int = 0  # Of its bytes in the source.
    stamp: Stamp | None = None  # Of the source as it was listed; None for a copy of our own.
    content: bytes | None = None


def file_entry(path: bytes, source: bytes, status: os.stat_result) -> Entry:
    executable = bool(status.st_mode & 0o100)
    return Entry(path, Kind.FILE, status.st_size, executable, source=source, stamp=Stamp.of(status))
