"""Finding jobs: by a name or an id, and by filters."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, TypedDict

from ._errors import Error, NotFound
from ._job_view import JobView, title_of
from ._ranking import warn_if_unranked
from ._replies import json_of
from ._spec import Scalars, check_count, check_key, invalid, to_json
from ._transport import Json, Session

_ZERO_ID = "00000000-0000-0000-0000-000000000000"
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SHORT_ID = 8


class Filters(TypedDict, total=False):
    state: str | Sequence[str] | None
    owner: str | None
    mine: bool | None
    queue: str | None
    name: str | None
    search: str | None
    since: str | datetime | timedelta | None
    until: str | datetime | timedelta | None
    parent: JobView | str | None
    index: int | None
    node: str | None
    warning: str | None
    prefix: str | None
    trials: bool | None
    metadata: Scalars | None


def _parameter(key: str, value: Any) -> Any:
    if isinstance(value, timedelta):
        value = datetime.now(timezone.utc) - value
    value = to_json(value, key)
    if key == "state" and isinstance(value, list):
        value = ",".join(map(str, value))
    if value in (None, "") or isinstance(value, list | dict):
        raise invalid(key, "A filter needs one value, which is not empty.")
    return value


def _query(filters: Mapping[str, Any]) -> Json:
    query = {}
    for key, value in filters.items():
        check_key(key, Filters.__annotations__)
        if key != "metadata":
            query[key] = _parameter(key, value)
        elif isinstance(value, Mapping) and value:
            query |= {f"{key}.{tag}": _parameter(f"{key}.{tag}", value[tag]) for tag in value}
        else:
            raise invalid(key, "It must be a dict with at least one tag.")
    return query


def list_jobs(
    session: Session, limit: int | None, filters: Mapping[str, Any]
) -> AsyncGenerator[Json, None]:
    check_count("limit", limit)
    given = {key: value for key, value in filters.items() if value is not None}
    return session.pages("/jobs", "jobs", _query(given), limit)


def list_trials(
    session: Session, job: JobView, sort: str, state: str | Sequence[str] | None, limit: int | None
) -> AsyncGenerator[Json, None]:
    check_count("limit", limit)
    if "counts" not in job._data:
        raise Error(f"Job {title_of(job._data)} is no sweep, so it has no trials.")
    if not isinstance(sort, str) or not sort.lstrip("-"):
        raise invalid("sort", 'It must be "index", or a key of the results such as "-accuracy".')
    if not re.match(r"index$|-?(result|progress|latest)\.", sort):
        sort = f"-latest.{sort[1:]}" if sort.startswith("-") else f"latest.{sort}"
    query: Json = {"parent": job.id, "sort": sort}
    if job._data.get("reused_trials"):  # Only then, since release 0.1.0 refuses the parameter.
        query["reused"] = True
    query |= _query({} if state is None else {"state": state})
    trials = session.pages("/jobs", "jobs", query, limit)
    return trials if sort == "index" else warn_if_unranked(trials, job, sort)


async def cancel_jobs(session: Session, filters: Mapping[str, Any]) -> int:
    # Here None is refused: a filter that was dropped would cancel more than was meant.
    response = await session.request("POST", "/jobs/cancel", params=_query(filters))
    return int(json_of(response, "cancelled")["cancelled"])


async def _jobs(session: Session, **params: Any) -> list[Json]:
    return list((await session.get("/jobs", "jobs", **params))["jobs"])


async def _by_name(session: Session, name: str) -> list[Json]:
    return await _jobs(session, mine=True, name=name, limit=1)


async def _by_prefix(session: Session, prefix: str) -> list[Json]:
    if not _ID.fullmatch(prefix + _ZERO_ID[len(prefix) :]):
        return []
    jobs = await _jobs(session, prefix=prefix, limit=2)
    if len(jobs) > 1:
        raise invalid("job", f"Several jobs' ids start with {prefix}. Give more of the id.")
    return jobs


async def find_job(session: Session, word: str) -> Json:
    """Reads the word as the CLI reads its JOB."""
    if not isinstance(word, str) or not word:
        raise invalid("job", "It must be an id, the start of one, or a name.")
    if _ID.fullmatch(word):
        return await session.get(f"/jobs/{word}", "done")
    # A name such as "a1" must not lose to a job whose id happens to start so.
    for search in (_by_name, _by_prefix) if len(word) < _SHORT_ID else (_by_prefix, _by_name):
        if jobs := await search(session, word):
            return jobs[0]
    if trial := re.fullmatch(r"(.+)/([0-9]{1,9})", word):
        sweep = await find_job(session, trial[1])
        if jobs := await _jobs(session, parent=sweep["id"], index=trial[2]):
            return jobs[0]
        raise NotFound(f"Job {title_of(sweep)} has no trial {trial[2]}.", code="job_not_found")
    raise NotFound(
        f"No job of yours is named {word!r}, and no job's id starts so.", code="job_not_found"
    )


async def find_id(session: Session, word: str) -> str:
    return word if _ID.fullmatch(word) else str((await find_job(session, word))["id"])
