"""What can be asked of one job, or done to it, with a request or two."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from . import _watch
from ._job_view import JobView
from ._replies import json_of
from ._spec import build_change, invalid
from ._transport import Json, Session

# What clears each key of a patch that can be cleared.
_CLEARED: Json = {
    **dict.fromkeys(("start_at", "time_limit", "stall_after", "keep"), "none"),
    **dict.fromkeys(("resources.memory", "resources.gpu_model", "resources.gpu_memory"), "none"),
    "node_selector": {},
}


async def refresh(session: Session, job: JobView) -> None:
    job._update(await session.get(job._path, "done"))
    _watch.tell(job)


async def act(session: Session, job: JobView, verb: str) -> None:
    job._update(json_of(await session.request("POST", f"{job._path}/{verb}"), "done"))


async def requeue(session: Session, job: JobView) -> None:
    """It names the attempt, so that a request that is repeated does not stop the next."""
    data = await session.get(job._path, "done")
    has_attempt = "counts" not in data and data["state"] != "queued" and not data["done"]
    response = await session.request(
        "POST",
        f"{job._path}/requeue",
        params={"attempt": data["attempt"] if has_attempt else None},
        repeatable=has_attempt,
    )
    job._update(json_of(response, "done"))


def _without_null(value: Any, field: str) -> Any:
    """To a patch null is "not given", so the call would succeed and leave the key as it is."""
    if isinstance(value, dict) and field in ("resources", "resources.custom"):
        return {key: _without_null(item, f"{field}.{key}") for key, item in value.items()}
    if value is not None:
        return value
    if field.startswith("resources.custom."):
        return 0
    if field not in _CLEARED:
        raise invalid(field, "It cannot be cleared. Give a value, or leave the keyword out.")
    return _CLEARED[field]


async def update(session: Session, job: JobView, changes: Mapping[str, Any]) -> None:
    change = {key: _without_null(value, key) for key, value in build_change(changes).items()}
    job._update(json_of(await session.request("PATCH", job._path, json=change), "done"))


async def delete(session: Session, job: JobView) -> None:
    await session.request("DELETE", job._path)


async def result(session: Session, job: JobView, timeout: float | None) -> Any:
    await _watch.wait(session, job, timeout, check=True)
    return copy.deepcopy(job._data["result"])


async def why(session: Session, job: JobView) -> Json:
    return await session.get(f"{job._path}/why", "state")


async def all_of(session: Session, job: JobView, key: str) -> list[Json]:
    """Its "attempts", "events" or "outputs"."""
    return [item async for item in session.pages(f"{job._path}/{key}", key)]
