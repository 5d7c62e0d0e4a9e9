"""Paths as packing holds them: bytes with forward slashes, whatever the system and the locale."""

from __future__ import annotations

import os

AnyPath = str | bytes | os.PathLike[str]


def portable(path: AnyPath) -> bytes:
    return os.fsencode(path).replace(os.sep.encode(), b"/")


def from_spec(path: str) -> bytes:
    """A path in the job, where a spec's text is UTF-8 whatever the locale is here."""
    return path.encode(errors="surrogateescape")


def real(path: AnyPath) -> bytes:
    return portable(os.path.realpath(path))


def with_slash(folder: bytes) -> bytes:
    return folder if folder.endswith(b"/") else folder + b"/"


def name_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[2]


def relative_to(folder: bytes, path: bytes) -> bytes | None:
    """What follows the folder in the path: a dot for itself, and None for what lies outside."""
    if path == folder:
        return b"."
    return path[len(with_slash(folder)) :] if path.startswith(with_slash(folder)) else None


def climbs_out(path: bytes, depth: int = 0) -> bool:
    """Whether the path, from a folder that deep, leaves the top at any step."""
    if path.startswith(b"/") or os.path.splitdrive(path)[0]:
        return True
    for part in path.split(b"/"):
        depth += -1 if part == b".." else part not in (b"", b".")
        if depth < 0:
            return True
    return False
