"""Telling when trials that were to be sorted by a key are not."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from ._errors import warn
from ._job_view import JobView, title_of
from ._transport import Json

_PARTS = {"result": ["result"], "progress": ["progress"], "latest": ["result", "progress"]}


def _member(value: Any, key: str) -> Any:
    """By its name, or else by a path with dots, as the server finds it. Raises LookupError."""
    if isinstance(value, dict) and key in value:
        return value[key]
    for step in key.split("."):
        if isinstance(value, list) and re.fullmatch(r"[-+]?[0-9]+", step):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value[step]
        else:
            raise KeyError(step)
    return value


def _is_ranked(trial: Json, parts: list[str], key: str) -> bool:
    for part in parts:
        try:
            return isinstance(_member(trial.get(part), key), int | float | str)
        except LookupError:
            continue
    return False


async def warn_if_unranked(
    trials: AsyncGenerator[Json, None], sweep: JobView, sort: str
) -> AsyncGenerator[Json, None]:
    """Passes the trials on. Those without the key come last, so if the first lacks it, all do."""
    source, _, key = sort.removeprefix("-").partition(".")
    async with aclosing(trials):
        if (first := await anext(trials, None)) is None:
            return
        if not _is_ranked(first, _PARTS[source], key):
            warn(
                f"Job {title_of(sweep._data)}: None of these trials has a number or text under "
                f'"{key}" in its {" or ".join(_PARTS[source])}, so they are not sorted.',
                code="not_sorted",
                job_id=sweep.id,
                hint="A trial's `result()` shows the keys that it has.",
            )
        yield first
        async for trial in trials:
            yield trial
