"""Sending a tree: its manifest, the segments that the server lacks, and the word that that is all.

Python has no zstd before 3.14, so segments go deflated, and the server stores them as the CLI's.
"""

from __future__ import annotations

import contextlib
import hashlib
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from .._errors import Error, NotFound
from .._replies import json_of
from .entries import Entry
from .index import Index
from .tree import LARGEST_SEGMENT, Changed, Segment, cut, manifest_of

if TYPE_CHECKING:
    from .._transport import Transport

_THREADS = 4
_MOST_IN_BATCH = 1000
# A server is silent while it works through a large manifest, or waits for its store.
SILENCE = 600.0
_SAMPLE = 16 << 10


class _WrongHash(Changed):
    """A file has changed behind its stamp, or the index is damaged."""


def _batches(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    batch: list[Segment] = []
    size = 0
    for segment in segments:
        if size + segment.size > LARGEST_SEGMENT or len(batch) == _MOST_IN_BATCH:
            yield batch
            batch, size = [], 0
        batch.append(segment)
        size += segment.size
    if batch:
        yield batch


def _in_batches(work: Callable[[list[Segment]], None], segments: Iterable[Segment]) -> None:
    """Each thread holds one batch's bytes at a time.

    A ThreadPoolExecutor would take no work once the main thread has ended, and would hold up the
    exit after Ctrl-C for requests that are under way.
    """
    batches = list(_batches(segments))
    left = iter(batches)
    errors: list[BaseException] = []

    def take_part() -> None:
        try:
            while not errors and (batch := next(left, None)):
                work(batch)
        except BaseException as error:
            errors.append(error)

    helpers = []
    with contextlib.suppress(RuntimeError):  # Python 3.12 starts no thread by then, either.
        for _ in batches[1:_THREADS]:
            helper = threading.Thread(target=take_part, name="jobsubmit-upload", daemon=True)
            helper.start()
            helpers.append(helper)
    take_part()
    for helper in helpers:
        if not errors:
            helper.join()
    if errors:
        raise errors[0]


def _hash(batch: list[Segment]) -> None:
    for segment in batch:
        segment.digest = hashlib.sha256(segment.read()).hexdigest()


def _deflate(content: bytes) -> bytes:
    """Weights and images do not shrink, and zlib is slow to find that out."""
    sample = content[len(content) // 2 :][:_SAMPLE]
    shrinks = len(zlib.compress(sample, 1)) < 0.9 * len(sample)
    return zlib.compress(content, 1 if shrinks else 0)


def _post(transport: Transport, path: str, content: bytes, kind: str, **params: str) -> Any:
    headers = {"Content-Type": kind}
    return transport.request(
        "POST", path, params=params, content=content, headers=headers, silence=SILENCE
    )


def _begin(manifest: bytes, transport: Transport, use: str) -> dict[str, Any]:
    try:
        reply = _post(transport, "/trees", manifest, "application/octet-stream", use=use)
    except NotFound:
        limits = json_of(transport.request("GET", "/version"), "version").get("limits", {})
        if "max_segment" in limits:
            raise
        raise Error(
            "The server is of release 0.1.0, which takes no folders from Python. Upgrade it, or "
            "give a zip or tar archive.",
            code="server_too_old",
        ) from None
    return json_of(reply, "missing")


def _send_batch(transport: Transport, route: str, batch: list[Segment]) -> None:
    streams = []
    for segment in batch:
        content = segment.read()
        if hashlib.sha256(content).hexdigest() != segment.digest:
            raise _WrongHash(*(extent.entry.path for extent in segment.extents))
        streams.append(_deflate(content))
    _post(transport, route + "/segments", b"".join(streams), "application/zlib")


def _send(
    entries: list[Entry], segments: list[Segment], index: Index, transport: Transport, use: str
) -> str:
    try:
        _in_batches(_hash, (segment for segment in segments if not segment.digest))
    finally:
        index.save()  # Also after a failure, so that the next try reads only the rest.
    status = _begin(manifest_of(entries, segments), transport, use)
    if status["missing"]:
        route = f"/trees/{status['id']}"
        missing = (segments[place] for place in status["missing"])
        try:
            _in_batches(partial(_send_batch, transport, route), missing)
        except _WrongHash:
            index.forget()
            raise
        transport.request("POST", route + "/finish", silence=SILENCE)
    return str(status["id"])


def send_tree(entries: list[Entry], name: bytes, transport: Transport, use: str) -> str:
    """Returns the tree's id. `name` is that of its index. Raises Changed if a file does."""
    segments = cut(entries)
    index = Index(name, segments)
    if index.fill_in():
        with contextlib.suppress(_WrongHash):
            return _send(entries, segments, index, transport, use)
        # The index may be to blame, and may not let itself be removed.
        segments = cut(entries)
        index = Index(name, segments)
    return _send(entries, segments, index, transport, use)
