"""Waiting for a job, and telling the user what holds it up."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import AsyncGenerator, Callable

from ._errors import NotFound, Unavailable, printable, warn
from ._job_view import JobView, failure_of, title_of
from ._replies import json_of
from ._spec import invalid
from ._transport import Json, Session

LONG_POLL = 25.0
REPLY_ALLOWANCE = 10.0
# A sweep's counts may change a thousand times a second.
SWEEP_PAUSE = 0.05
# Nothing wakes the waiter for a job when one that it follows gets a warning.
BLOCKER_POLL = 5.0
MOST_BLOCKERS = 20
# It matches no job, so the reply comes at once. With no tag at all, it would come at the job's end.
_NO_ETAG = '""'


def _troubles(data: Json) -> list[Json]:
    """Its warnings, and the states in which it waits for a person."""
    troubles = list(data["warnings"])
    if _is(data, "held"):
        troubles.append({"code": "held", "message": data["waiting"]["message"]})
    if until := data.get("debug_hold_until"):
        message = f"It has failed, and is kept for debugging until {until}."
        cause = (data["failure"] or {}).get("message", "")
        hint = f"`jobsubmit exec {data['id'][:8]}` gives a shell in it, and a cancel ends it."
        troubles.append({"code": "debug_hold", "message": f"{message} {cause}", "hint": hint})
    return troubles


def _is(data: Json, reason: str) -> bool:
    return bool(data["waiting"]) and data["waiting"]["reason"] == reason


def tell(job: JobView, data: Json | None = None, warn: Callable[..., None] = warn) -> None:
    """Warns of each trouble that is new, of the job or of one that it waits for."""
    data = data or job._data
    troubles = {(data["id"], trouble["code"]): trouble for trouble in _troubles(data)}
    # Until the scheduler has looked at a job, the lack of a warning means nothing.
    if not _is(data, "scheduling"):
        job._told -= {key for key in list(job._told) if key[0] == data["id"]} - troubles.keys()
    subject = f"Job {title_of(job._data)}"
    if data["id"] != job.id:
        subject += f" waits for job {title_of(data)}"
    for key, trouble in troubles.items():
        if key not in job._told:
            job._told.add(key)
            message = f"{subject}: {trouble['message']}"
            warn(message, code=trouble["code"], job_id=data["id"], hint=trouble.get("hint"))


class Watch:
    """Long-polls one job. Once the server has been reached, it outlasts any outage."""

    def __init__(
        self,
        session: Session,
        job: JobView,
        deadline: float = math.inf,
        warn: Callable[..., None] = warn,
    ) -> None:
        self._warn = warn
        self._session = session
        self._job = job
        self._deadline = deadline
        self._etag = _NO_ETAG
        self._blockers_due = 0.0

    async def poll(self, seconds: float = LONG_POLL) -> None:
        """Updates the job at its next change, or after `seconds`, and tells what is new."""
        job = self._job
        if _is(job._data, "dependency"):
            seconds = min(seconds, BLOCKER_POLL)
        seconds = max(min(seconds, self._deadline - time.monotonic()), 0)
        response = await self._session.request(
            "GET",
            job._path,
            params={"wait": f"{math.ceil(seconds * 1000)}ms"},
            headers={"If-None-Match": self._etag},
            silence=seconds + REPLY_ALLOWANCE,
            patient=True,
            deadline=self._deadline + 0.5,
        )
        job._update(job._data if response.status_code == 304 else json_of(response, "done"))
        tell(job, warn=self._warn)
        if job._data["done"]:
            return
        if response.status_code != 304:
            etag = response.headers.get("ETag")  # A proxy may have dropped it.
            self._etag = etag or _NO_ETAG
            if not etag or "counts" in job._data:
                await self._session.io.sleep(min(SWEEP_PAUSE if etag else 1, seconds))
        if _is(job._data, "dependency") and time.monotonic() >= self._blockers_due:
            await self._tell_of_blockers()
            self._blockers_due = time.monotonic() + BLOCKER_POLL / 2

    async def _tell_of_blockers(self) -> None:
        """The last step of a pipeline has no warning of its own when the first cannot start."""
        ids = list(self._job._data["waiting"]["blockers"])
        for count, job_id in enumerate(ids):
            if count == MOST_BLOCKERS or time.monotonic() > self._deadline:
                return
            try:
                response = await self._session.request(
                    "GET", f"/jobs/{job_id}", patient=True, deadline=self._deadline
                )
            except NotFound:
                continue
            data = json_of(response, "done")
            tell(self._job, data, self._warn)
            if _is(data, "dependency"):
                ids += [other for other in data["waiting"]["blockers"] if other not in ids]


async def changes(session: Session, job: JobView) -> AsyncGenerator[Json, None]:
    watch, shown = Watch(session, job), None
    while shown is None or not shown["done"]:
        if job._data["done"]:
            tell(job)
        else:
            await watch.poll()
        if job._data != shown:
            shown = job._data
            yield copy.deepcopy(shown)


def _timed_out(job: JobView, timeout: float, cause: Unavailable | None) -> TimeoutError:
    data = job._data
    if cause:
        text = f"Job {title_of(data)} was {data['state']} when last seen. {cause}"
    else:
        notes = [warning["message"] for warning in data["warnings"]]
        notes = notes or ([data["waiting"]["message"]] if data["waiting"] else [])
        text = " ".join([f"Job {title_of(data)} is still {data['state']}, and goes on.", *notes])
    return TimeoutError(printable(f"Stopped waiting after {timeout:g} s. {text}"))


async def wait(session: Session, job: JobView, timeout: float | None, check: bool) -> None:
    if timeout is None:
        timeout = math.inf
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or math.isnan(timeout):
        raise invalid("timeout", "It must be a number of seconds, or None.")
    deadline = time.monotonic() + timeout
    watch = Watch(session, job, deadline)
    while not job._data["done"]:
        try:
            await watch.poll()
        except Unavailable as error:
            if time.monotonic() < deadline:
                raise
            raise _timed_out(job, timeout, error) from None
        if not job._data["done"] and time.monotonic() >= deadline:
            raise _timed_out(job, timeout, None)
    tell(job)
    if check and (failure := failure_of(job._data)):
        raise failure
