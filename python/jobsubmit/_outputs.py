"""Fetching a job's outputs. A file gets its name only once it matches its SHA-256."""

from __future__ import annotations

import hashlib
import io
import os
import secrets
from collections.abc import Sequence
from contextlib import aclosing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from . import _actions
from ._errors import Error, NotFound, Unavailable, warn
from ._io import run
from ._job_view import JobView, title_of
from ._local_paths import folder_of, place_in
from ._outage import Outage
from ._spec import LocalPath, invalid, to_json
from ._transport import Json, Session


async def _fetch(session: Session, job: JobView, path: str, sink: BinaryIO) -> str:
    """Gives the SHA-256 of what it wrote. After a cut, it asks only for the rest."""
    outage, digest, etag, most = Outage(session), hashlib.sha256(), "", 0
    while True:
        headers = {"Range": f"bytes={sink.tell()}-", "If-Range": etag} if sink.tell() else None
        route = f"{job._path}/outputs/{quote(path)}"
        response = await session.request("GET", route, headers=headers, stream=True)
        # A proxy may ignore Range, and a later attempt may have replaced the file.
        if response.status_code != 206:
            sink.seek(0)
            sink.truncate()
            digest, etag = hashlib.sha256(), response.headers.get("ETag", "").removeprefix("W/")
        try:
            async with aclosing(session.chunks(response)) as chunks:
                async for chunk in chunks:
                    sink.write(chunk)
                    digest.update(chunk)
        except Unavailable as error:
            if etag == f'"{digest.hexdigest()}"':
                return digest.hexdigest()
            if sink.tell() > most:
                most = sink.tell()
                outage.end()
            await outage.wait_out(error)
            continue
        if etag and etag != f'"{digest.hexdigest()}"':
            raise _mismatch(path)
        return digest.hexdigest()


def _mismatch(path: str) -> Error:
    return Error(f"What arrived of {path!r} does not match its SHA-256, and is not kept.")


async def read(session: Session, job: JobView, path: LocalPath) -> bytes:
    name = to_json(path, "path")
    if not isinstance(name, str) or {"", ".", ".."} & set(name.removeprefix("./").split("/")):
        raise invalid("path", "It must be one of the paths that outputs() lists.")
    sink = io.BytesIO()
    await _fetch(session, job, name.removeprefix("./"), sink)
    return sink.getvalue()


def _matches(word: str, path: str) -> bool:
    """The word is a file, a folder or a pattern."""
    word = word.removeprefix("./")
    return f"{path}/".startswith(word.rstrip("/") + "/") or fnmatchcase(path, word)


def _choose(job: JobView, outputs: list[Json], words: list[str]) -> list[Json]:
    title = title_of(job._data)
    if not outputs and not job._data["done"]:
        raise NotFound(
            f"Job {title} is still {job._data['state']}, and outputs are kept when it ends. "
            "First wait() for it."
        )
    if not outputs:
        raise NotFound(
            f"Job {title} left no outputs. To keep files, write them in $JOBSUBMIT_OUTPUT_DIR, or "
            "name them with outputs= when you submit."
        )
    for word in words:
        if not any(_matches(word, output["path"]) for output in outputs):
            raise NotFound(f"No output of job {title} matches {word!r}. outputs() lists them.")
    return [it for it in outputs if not words or any(_matches(word, it["path"]) for word in words)]


def _has_content(target: Path, output: Json) -> bool:
    if target.is_symlink() or not target.is_file() or target.stat().st_size != output["size"]:
        return False
    digest = hashlib.sha256()
    with target.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return bool(digest.hexdigest() == output["sha256"])


def _is_needed(folder: Path, output: Json, force: bool) -> bool:
    target = place_in(folder, output["path"])
    for parent in target.parents[: output["path"].count("/")]:
        if parent.is_symlink() or (parent.exists() and not parent.is_dir()):
            raise FileExistsError(f"{parent} is a file or a link, where a folder is needed.")
    if not os.path.lexists(target):
        return True
    if target.is_dir() and not target.is_symlink():
        raise FileExistsError(f"{target} is a folder, and the output of that name is a file.")
    if _has_content(target, output):
        return False
    if not force:
        raise FileExistsError(f"{target} is there already, and differs. force=True replaces it.")
    return True


def _save(session: Session, job: JobView, output: Json, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".jobsubmit-{secrets.token_hex(8)}.part")
    try:
        with partial.open("xb") as file:
            if run(_fetch(session, job, output["path"], file)) != output["sha256"]:
                raise _mismatch(output["path"])
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _save_all(
    session: Session, job: JobView, outputs: list[Json], folder: Path, force: bool
) -> list[Path]:
    # All are looked at before any is fetched, so that a refusal leaves the folder as it was.
    needed = {output["path"] for output in outputs if _is_needed(folder, output, force)}
    spellings: dict[str, Path] = {}
    for output in outputs:
        target = place_in(folder, output["path"])
        twin = spellings.setdefault(output["path"].casefold(), target)
        if twin != target and target.exists() and twin.samefile(target):
            raise FileExistsError(f"This file system cannot hold both {twin} and {target}.")
        if output["path"] in needed:
            _save(session, job, output, target)
    return [place_in(folder, output["path"]) for output in outputs]


def _tell_if_incomplete(data: Json) -> None:
    counts = data.get("counts") or {}
    if not data["done"]:
        note = f"It is still {data['state']}, so these may not be its last outputs."
    elif data["failure"] and data["failure"]["kind"] == "storage":
        note = data["failure"]["message"]
    elif data["state"] == "succeeded" and (counts.get("failed") or counts.get("cancelled")):
        note = "The outputs of the trials that did not succeed are left out."
    else:
        return
    warn(f"Job {title_of(data)}: {note}", code="outputs_incomplete", job_id=data["id"])


async def download(
    session: Session, job: JobView, folder: LocalPath, paths: Sequence[LocalPath], force: bool
) -> list[Path]:
    root = folder_of(folder)
    words = to_json(paths, "paths")
    if not all(isinstance(word, str) and word for word in words):
        raise invalid("paths", "Each must be a file, a folder or a pattern, as its own argument.")
    if not job._data["done"]:
        await _actions.refresh(session, job)
    seen = job._data
    outputs = _choose(job, await _actions.all_of(session, job, "outputs"), words)
    saved = await session.with_transport(
        lambda transport: _save_all(transport.session, job, outputs, root, force)
    )
    _tell_if_incomplete(seen)
    return saved
