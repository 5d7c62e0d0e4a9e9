"""Datasets. One is named as in a mount: [OWNER/]NAME[@VERSION]."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ._errors import NotFound
from ._local_paths import folder_of
from ._replies import json_of
from ._spec import LocalPath, invalid
from ._transport import Json, Session, Transport, path_part
from ._unpack import unpack

_REFERENCE = re.compile(r"(?:(?P<owner>[^/]+)/)?(?P<name>[^/@]+)(?:@(?P<version>[0-9]+))?")


def _route(reference: str) -> tuple[str, Json]:
    parts = _REFERENCE.fullmatch(reference) if isinstance(reference, str) else None
    if not parts:
        raise invalid("name", "It must be NAME, NAME@VERSION or OWNER/NAME.")
    query = {key: parts[key] for key in ("owner", "version") if parts[key]}
    return f"/datasets/{path_part(parts['name'], 'name')}", query


async def get(session: Session, name: str) -> Json:
    route, query = _route(name)
    return await session.get(route, "tree", **query)


async def list_all(session: Session) -> list[Json]:
    return [dataset async for dataset in session.pages("/datasets", "datasets")]


async def delete(session: Session, name: str) -> None:
    route, query = _route(name)
    await session.request("DELETE", route, params=query)


def _upload(transport: Transport, path: Path, exclude: Sequence[str], follow_links: bool) -> str:
    from .packing import upload_folder

    return upload_folder(path, transport, "dataset", exclude=exclude, follow_links=follow_links)


async def put(
    session: Session,
    name: str,
    path: LocalPath,
    shared: bool | None,
    exclude: Sequence[str],
    follow_links: bool,
) -> Json:
    route, query = _route(name)
    if query:
        raise invalid("name", "Give only a name: the dataset is yours, and gets the next version.")
    if not isinstance(shared, bool | None):
        raise invalid("shared", "It must be True, False or None.")
    source = folder_of(path, "path")
    with suppress(NotFound):  # A name that is not allowed is refused before the upload.
        await session.request("GET", route)
    tree = await session.with_transport(lambda it: _upload(it, source, exclude, follow_links))
    response = await session.request("PUT", route, json={"tree": tree, "shared": shared})
    return json_of(response, "tree")


async def download(session: Session, name: str, folder: LocalPath) -> Path:
    root = folder_of(folder)
    tree = (await get(session, name))["tree"]
    return await session.with_transport(lambda transport: unpack(transport, [tree], root))
