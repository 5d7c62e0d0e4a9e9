"""Cutting entries into segments, and the manifest; docs/trees.md has the format.

The cuts are those of common/tree/scan.c, so that a folder has one id whoever sends it.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from .entries import Entry, Kind, Stamp
from .problems import unreadable

LARGEST_SEGMENT = 4 << 20
_USUAL_RUN = 256 << 10  # A file of this size has segments of its own.
_LONGEST_RUN = 2 * _USUAL_RUN
_LEAST_WEIGHT = 1 << 10
_64_BITS = (1 << 64) - 1
_NEEDS_ESCAPE = re.compile(rb"[\x00- %\x7f]")


class Changed(Exception):
    """A file is no longer as it was listed. The arguments are the suspects' paths in the tree."""


class Extent(NamedTuple):
    """The part of one file that lies in a segment."""

    entry: Entry
    start: int
    size: int

    def read(self) -> bytes:
        entry = self.entry
        if entry.content is not None:
            return entry.content[self.start : self.start + self.size]
        try:
            # Without O_NONBLOCK, a pipe that has taken the file's place would hold us for ever.
            with open(entry.source, "rb", opener=open_without_waiting) as file:
                file.seek(entry.offset + self.start)
                data = file.read(self.size)
        except OSError as error:
            if not _has_changed(entry):
                raise unreadable(entry.source, error, excludable=True) from error
            data = b""
        if len(data or b"") != self.size or _has_changed(entry):
            raise Changed(entry.path)
        return data


def open_without_waiting(path: str | bytes, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _has_changed(entry: Entry) -> bool:
    try:
        return entry.stamp is not None and Stamp.of(os.stat(entry.source)) != entry.stamp
    except OSError:
        return True


@dataclass(slots=True)
class Segment:
    extents: list[Extent]
    size: int = 0
    digest: str = ""

    def read(self) -> bytes:
        return b"".join(extent.read() for extent in self.extents)


def _hash_of(path: bytes) -> int:
    """FNV-1a, mixed once more."""
    value = 0xCBF29CE484222325
    for byte in path:
        value = (value ^ byte) * 0x100000001B3 & _64_BITS
    return ((value ^ value >> 29) * 0x9E3779B97F4A7C15 & _64_BITS) >> 32


def _ends_run(entry: Entry) -> bool:
    """It depends on this file alone, so a change elsewhere leaves the boundary where it is."""
    weight = _LEAST_WEIGHT
    while weight < entry.size:
        weight *= 4
    return _hash_of(entry.path) % _USUAL_RUN < weight


def cut(entries: list[Entry]) -> list[Segment]:
    segments: list[Segment] = []
    run = None
    for entry in entries:
        if entry.size >= _USUAL_RUN:
            for start in range(0, entry.size, LARGEST_SEGMENT):
                size = min(entry.size - start, LARGEST_SEGMENT)
                segments.append(Segment([Extent(entry, start, size)], size))
            run = None
        elif entry.size:
            if run is None or run.size + entry.size > _LONGEST_RUN:
                run = Segment([])
                segments.append(run)
            run.extents.append(Extent(entry, 0, entry.size))
            run.size += entry.size
            run = None if _ends_run(entry) else run
    return segments


def _escaped(name: bytes) -> bytes:
    return _NEEDS_ESCAPE.sub(lambda found: b"%%%02X" % ord(found[0]), name)


def _line_of(entry: Entry) -> bytes:
    if entry.kind is Kind.FOLDER:
        return b"d %s\n" % _escaped(entry.path)
    if entry.kind is Kind.LINK:
        return b"l %s %s\n" % (_escaped(entry.target), _escaped(entry.path))
    return b"%s %d 0 %s\n" % (b"x" if entry.executable else b"f", entry.size, _escaped(entry.path))


def manifest_of(entries: list[Entry], segments: list[Segment]) -> bytes:
    hashes = (b"s %d %s\n" % (it.size, it.digest.encode()) for it in segments)
    return b"".join([b"jobsubmit-tree 1\n", *map(_line_of, entries), *hashes])
