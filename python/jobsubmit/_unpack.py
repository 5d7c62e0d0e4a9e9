"""Fetching trees into a folder. docs/trees.md has their format."""

from __future__ import annotations

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote_to_bytes

from ._errors import Error
from ._local_paths import place_in
from ._transport import Transport

WHITEOUT = ".jobsubmit-deleted"
BATCH_BYTES = 16 << 20
BATCH_SEGMENTS = 1000


@dataclass(eq=False)
class _Entry:
    kind: str
    path: str
    size: int = 0
    modified: int = 0
    target: str = ""


@dataclass
class _Tree:
    id: str
    entries: list[_Entry] = field(default_factory=list)
    segments: list[tuple[int, str]] = field(default_factory=list)  # Size and SHA-256.


def _name(word: bytes) -> str:
    return unquote_to_bytes(word).decode(errors="surrogateescape")


def _damaged(tree_id: str) -> Error:
    return Error(f"What arrived of {tree_id} does not match its SHA-256, and is not kept.")


def _load(transport: Transport, tree_id: str) -> _Tree:
    manifest = transport.request("GET", f"/trees/{tree_id}").content
    if f"tree:{hashlib.sha256(manifest).hexdigest()}" != tree_id:
        raise _damaged(tree_id)
    tree = _Tree(tree_id)
    for line in manifest.split(b"\n")[1:-1]:
        match line.split(b" "):
            case [b"s", size, digest]:
                tree.segments.append((int(size), digest.decode()))
            case [b"d", path]:
                tree.entries.append(_Entry("d", _name(path)))
            case [b"l", target, path]:
                tree.entries.append(_Entry("l", _name(path), target=_name(target)))
            case [b"f" | b"x" as kind, size, modified, path]:
                tree.entries.append(_Entry(kind.decode(), _name(path), int(size), int(modified)))
            case _:
                raise Error(f"{tree_id} has a format that needs a newer version of this package.")
    return tree


def _visible(trees: Sequence[_Tree]) -> list[_Entry]:
    """Of the entries at one path the last tree's counts, as in common/tree/layers.c."""
    top: dict[str, tuple[int, _Entry]] = {}
    deleted_by: dict[str, int] = {}
    for layer, tree in enumerate(trees):
        for entry in tree.entries:
            top[entry.path] = (layer, entry)
            if entry.target == WHITEOUT and len(trees) > 1:
                deleted_by[entry.path] = layer
    shown: list[_Entry] = []
    # For each folder that is shown, the last layer that has deleted it or one above it.
    folders = {"": -1}
    for path in sorted(top):
        layer, entry = top[path]
        parent = path.rpartition("/")[0]
        if parent not in folders:
            continue
        floor = max(folders[parent], deleted_by.get(path, -1))
        if layer > floor:
            shown.append(entry)
            if entry.kind == "d":
                folders[path] = floor
    return shown


def _batches(tree: _Tree) -> Iterator[range]:
    first = size = 0
    for index, (more, _) in enumerate(tree.segments):
        if size + more > BATCH_BYTES or index - first == BATCH_SEGMENTS:
            yield range(first, index)
            first, size = index, 0
        size += more
    if first < len(tree.segments):
        yield range(first, len(tree.segments))


def _segments(transport: Transport, tree: _Tree) -> Iterator[bytes]:
    for batch in _batches(tree):
        response = transport.request(
            "GET",
            f"/trees/{tree.id}/segments",
            params={"first": batch.start, "count": len(batch)},
            headers={"Accept": "application/octet-stream"},
        )
        if response.headers.get("Content-Type") == "application/zstd":
            raise Error("The server is too old to send files to this client. Use the CLI.")
        content = io.BytesIO(response.content)
        for size, digest in tree.segments[batch.start : batch.stop]:
            segment = content.read(size)
            if hashlib.sha256(segment).hexdigest() != digest:
                raise _damaged(tree.id)
            yield segment


class _Content:
    """A tree's files' bytes, end to end."""

    def __init__(self, transport: Transport, tree: _Tree) -> None:
        self._id = tree.id
        self._segments = _segments(transport, tree)
        self._current = io.BytesIO()

    def take(self, size: int) -> Iterator[bytes]:
        while size:
            if piece := self._current.read(size):
                size -= len(piece)
                yield piece
            elif segment := next(self._segments, b""):
                self._current = io.BytesIO(segment)
            else:
                raise _damaged(self._id)


def _write_file(path: Path, entry: _Entry, pieces: Iterator[bytes]) -> None:
    mode = 0o777 if entry.kind == "x" else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines(pieces)
    if entry.modified:
        os.utime(path, ns=(entry.modified, entry.modified))


def _write(transport: Transport, trees: Sequence[_Tree], folder: Path) -> None:
    places = {entry: place_in(folder, entry.path) for entry in _visible(trees)}
    for entry, place in places.items():
        if entry.kind == "d":
            place.mkdir()
    for tree in trees:
        content = _Content(transport, tree)
        for entry in (entry for entry in tree.entries if entry.kind in "fx"):
            if entry in places:
                _write_file(places[entry], entry, content.take(entry.size))
            else:
                for _ in content.take(entry.size):
                    pass
    # Last, so that nothing is written through one.
    for entry, place in places.items():
        if entry.kind == "l":
            place.symlink_to(entry.target)


def unpack(transport: Transport, tree_ids: Sequence[str], folder: Path) -> Path:
    """Each tree lies over those before it. The folder stays empty until all has come."""
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / f".jobsubmit-unfinished-{secrets.token_hex(6)}"
    unfinished.mkdir()
    try:
        # After the mkdir, so that two downloads at once cannot both find it empty.
        if other := next((path for path in folder.iterdir() if path != unfinished), None):
            raise FileExistsError(
                f"{folder} is not empty: it has {other.name}. Name a new folder, or an empty one."
            )
        _write(transport, [_load(transport, tree_id) for tree_id in tree_ids], unfinished)
        for path in list(unfinished.iterdir()):
            path.rename(folder / path.name)
    finally:
        shutil.rmtree(unfinished)
    return folder
