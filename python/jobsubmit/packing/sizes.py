"""Telling what makes code too large. The server decides, by the bytes that it stores."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import Error
from .._replies import json_of
from .listing import Listing
from .problems import shown, warn_of_files

if TYPE_CHECKING:
    from .._transport import Transport

_SHOWN = 4
_SMALL = 1 << 20  # Less is sent sooner than the server is asked for its limit.


def _format(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} GiB"


def _exceeded_limit(size: int, transport: Transport) -> int | None:
    if size < _SMALL:
        return None
    limits = json_of(transport.request("GET", "/version"), "version").get("limits", {})
    limit: int = limits.get("max_package") or size
    return limit if size > limit else None


def advice_on_size(listing: Listing) -> str:
    sizes: Counter[bytes] = Counter()
    for entry in listing.entries:
        top, slash, _ = entry.path.partition(b"/")
        sizes[top + slash] += entry.size
    biggest = ", ".join(f"{shown(it)} ({_format(size)})" for it, size in sizes.most_common(_SHOWN))
    return (
        f"The biggest in {shown(listing.root)}: {biggest}. Leave out what the job does not need "
        "with `exclude` or a .jobsubmitignore, and put data in a dataset, with put_dataset."
    )


def warn_of_code_size(listing: Listing, transport: Transport) -> None:
    size = sum(entry.size for entry in listing.entries)
    if limit := _exceeded_limit(size, transport):
        warn_of_files(
            f"The files come to {_format(size)}, so the job is refused unless they pack into the "
            f"{_format(limit)} that the server takes. {advice_on_size(listing)}"
        )


def check_archive_size(path: Path, size: int, transport: Transport) -> None:
    if limit := _exceeded_limit(size, transport):
        raise Error(
            f"{shown(path)} has {_format(size)}, and the server takes at most {_format(limit)}. "
            "Make it smaller, or have the server's --max-package raised.",
            code="too_large",
        )
