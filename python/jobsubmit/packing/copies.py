"""Private copies of files that do not keep still for the two readings that a tree takes."""

from __future__ import annotations

import errno
import hashlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from .entries import Entry, Stamp
from .problems import conflict, shown, unreadable
from .tree import LARGEST_SEGMENT, open_without_waiting

_TRIES = 20


def _pieces(path: bytes, size: int) -> Iterator[bytes]:
    with open(path, "rb", opener=open_without_waiting) as file:
        while size and (piece := file.read(min(size, LARGEST_SEGMENT))):
            size -= len(piece)
            yield piece


def _append(source: bytes, copies: BinaryIO) -> bool:
    """Whether the copy is what the file once held. A log is taken as far as it has come."""
    stamp = Stamp.of(os.stat(source))
    copied, read_again = hashlib.sha256(), hashlib.sha256()
    start = copies.tell()
    for piece in _pieces(source, stamp.size):
        copies.write(piece)
        copied.update(piece)
    if copies.tell() - start != stamp.size:
        return False
    if Stamp.of(os.stat(source)) == stamp:
        return True
    for piece in _pieces(source, stamp.size):
        read_again.update(piece)
    return read_again.digest() == copied.digest()


def copy_aside(entry: Entry, path: bytes) -> Entry | None:
    """Adds the file's bytes to the file at `path`, and gives their entry; None if it is gone."""
    try:
        with open(path, "ab") as copies:
            start = copies.tell()
            for _ in range(_TRIES):
                if _append(entry.source, copies):
                    size = copies.tell() - start
                    return replace(entry, source=path, offset=start, size=size, stamp=None)
                copies.truncate(start)
                copies.seek(start)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise conflict(
                f"{shown(entry.path)} keeps changing, and there is no room for a copy in "
                f"{shown(tempfile.gettempdir())}: {error.strerror}. Leave it out with `exclude`, "
                "or set TMPDIR."
            ) from error
        if isinstance(error, FileNotFoundError) and error.filename == entry.source:
            return None
        raise unreadable(entry.source, error, excludable=True) from error
    raise conflict(
        f"{shown(entry.path)} is rewritten all the time, so it cannot be read whole. Stop what "
        "writes it, or leave it out with `exclude`."
    )
