"""The hashes of a folder's segments by their files' stamps, so that only changed ones are read."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
import time
from pathlib import Path

from .entries import Stamp
from .tree import Segment

_SECOND = 10**9
# A file that is written again within one tick of its file system's clock keeps its stamp. Some
# count in whole seconds, or in twos.
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND
_LEAST_INDEXED = 1 << 20  # Reading less takes no time to speak of.
_MOST_INDEXES = 200  # Temporary files and folders each leave one that nobody asks for again.
_PREFIX = "python-"
_RECORD = re.compile(r"^([0-9a-f]{64}) ([0-9a-f]{64})$", re.MULTILINE)


class Index:
    """It is only a cache: where it cannot be read or written, the files are read."""

    def __init__(self, name: bytes, segments: list[Segment]) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        file = _PREFIX + hashlib.sha256(name).hexdigest()[:32]
        self._path = Path(cache, "jobsubmit", "indexes", file)
        self._now = time.time_ns()
        stamped = (it.size for it in segments if it.extents[0].entry.stamp)
        # An account without a home keeps its tilde, which would become a folder here.
        worth_it = sum(stamped) >= _LEAST_INDEXED and self._path.is_absolute()
        self._keyed = [(key, it) for it in segments if worth_it and (key := self._key_of(it))]
        self._known: dict[str, str] = {}

    def _is_settled(self, stamp: Stamp) -> bool:
        # On Windows, `changed` is the time of creation.
        newest = max(stamp.modified, stamp.changed)
        return newest < self._now - (_FINE_TICK if newest % _SECOND else _COARSE_TICK)

    def _key_of(self, segment: Segment) -> str | None:
        """None if a later change of one of its files might not show."""
        key = hashlib.sha256()
        for entry, start, size in segment.extents:
            if not entry.stamp or not self._is_settled(entry.stamp):
                return None
            # Some file systems have no inode numbers, so the path counts too.
            key.update(b"%s\0%d %d %d %d %d %d %d\0" % (entry.source, start, size, *entry.stamp))
        return key.hexdigest()

    def fill_in(self) -> bool:
        """Whether it knew any."""
        if self._keyed:
            with contextlib.suppress(OSError):
                self._known = dict(_RECORD.findall(self._path.read_text("latin-1")))
        for key, segment in self._keyed:
            segment.digest = self._known.get(key, "")
        return any(segment.digest for _, segment in self._keyed)

    def forget(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()

    def save(self) -> None:
        records = {key: segment.digest for key, segment in self._keyed if segment.digest}
        if records == self._known:
            return
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
                new = Path(folder, "new")
                new.write_text("".join(f"{key} {digest}\n" for key, digest in records.items()))
                new.replace(self._path)
            self._remove_oldest()

    def _remove_oldest(self) -> None:
        indexes = sorted(self._path.parent.glob(_PREFIX + "*"), key=os.path.getmtime)
        for path in indexes[:-_MOST_INDEXES]:
            path.unlink()
