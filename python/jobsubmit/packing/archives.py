"""Sending an archive that the user made, as it is."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import NotFound
from .._replies import json_of
from .problems import conflict, shown, unreadable
from .sending import SILENCE
from .sizes import check_archive_size

if TYPE_CHECKING:
    from .._transport import Transport

_PIECE = 1 << 20


class _Content:
    """Read in pieces, and from the start each time, so that a request can be repeated."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.size = path.stat().st_size
        self.changed = conflict(f"{shown(path)} changed while it was being uploaded. Try again.")

    def __iter__(self) -> Iterator[bytes]:
        left = self.size
        try:
            with self._path.open("rb") as file:
                while left and (piece := file.read(min(left, _PIECE))):
                    left -= len(piece)
                    yield piece
        except OSError as error:
            raise unreadable(self._path, error) from error
        if left:
            raise self.changed


def send_archive(path: Path, transport: Transport) -> str:
    content, digest = _Content(path), hashlib.sha256()
    check_archive_size(path, content.size, transport)
    for piece in content:
        digest.update(piece)
    package = "sha256:" + digest.hexdigest()
    try:
        transport.request("HEAD", f"/packages/{package}")
    except NotFound:
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(content.size)}
        reply = transport.request(
            "POST", "/packages", content=content, headers=headers, silence=SILENCE
        )
        if json_of(reply, "id")["id"] != package:
            raise content.changed from None
    return package
