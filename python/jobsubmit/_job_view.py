"""What Job and AsyncJob share: a job's last known state, and how it is put into words."""

from __future__ import annotations

import copy
import time
from typing import Any

from ._errors import JobCancelled, JobFailed, printable


def title_of(data: dict[str, Any]) -> str:
    """As "1a2b3c4d (resnet)"."""
    return str(data["id"])[:8] + (f" ({data['name']})" if data.get("name") else "")


def failure_of(data: dict[str, Any]) -> JobFailed | None:
    """The exception for a job that has ended, or None if it has succeeded."""
    if data["state"] == "succeeded":
        return None
    if data["state"] == "cancelled":
        by = f" by {data['cancelled_by']}" if data.get("cancelled_by") else ""
        message = printable(f"Job {title_of(data)} was cancelled{by}.")
        return JobCancelled(message, job_id=data["id"], kind="cancelled")
    failure = data.get("failure") or {}
    message = f"Job {title_of(data)} failed. {failure.get('message', '')}"
    if failure.get("log_tail"):
        lines = failure["log_tail"].splitlines()
        message += "\nThe end of its log:\n" + "\n".join(f"  {line}" for line in lines)
    if failure.get("hint"):
        message += f"\nhint: {failure['hint']}"
    return JobFailed(
        printable(message),
        job_id=data["id"],
        kind=failure.get("kind", ""),
        hint=failure.get("hint"),
        log_tail=failure.get("log_tail"),
        exit_code=data.get("exit_code"),
    )


class JobView:
    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data
        self._seen_at = time.monotonic()
        # The warnings that the user has had and that still hold, as (job id, code).
        self._told: set[tuple[str, str]] = set()
        self._told_notes: set[str] = set()  # Of its curves.

    def _update(self, data: dict[str, Any]) -> None:
        # Replies to two threads may cross, and a job that has ended never goes on.
        if data["done"] or not self._data["done"]:
            self._data = data
        self._seen_at = time.monotonic()

    def _current(self) -> dict[str, Any]:
        return self._data

    @property
    def _path(self) -> str:
        return f"/jobs/{self.id}"

    @property
    def id(self) -> str:
        return str(self._data["id"])

    @property
    def name(self) -> str | None:
        return self._data.get("name")

    @property
    def index(self) -> int | None:
        """A trial's number in its sweep, from 0."""
        return self._data.get("index")

    @property
    def params(self) -> dict[str, str]:
        """A trial's parameters."""
        return dict(self._data.get("params") or {})

    @property
    def state(self) -> str:
        """queued, preparing, running, stopping, succeeded, failed or cancelled."""
        return str(self._current()["state"])

    @property
    def done(self) -> bool:
        """Whether it has ended, in any way."""
        return bool(self._current()["done"])

    @property
    def progress(self) -> Any:
        """The JSON that it last wrote to $JOBSUBMIT_PROGRESS_FILE."""
        return copy.deepcopy(self._current()["progress"])

    @property
    def info(self) -> dict[str, Any]:
        """All that the API says of it: spec, waiting, warnings, failure, usage and more."""
        return copy.deepcopy(self._current())

    def __eq__(self, other: object) -> bool:
        return self.id == other.id if isinstance(other, JobView) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.id)

    def _repr_html_(self) -> str:
        from .functions.notebook import table

        return table(self._current())

    def _ipython_display_(self) -> None:
        from .functions.notebook import show

        show(self)

    def __repr__(self) -> str:
        data = self._data
        notes = [warning["code"] for warning in data["warnings"]]
        notes += [data["waiting"]["reason"]] if data["waiting"] else []
        notes += [data["failure"]["kind"]] if data["failure"] else []
        details = f": {', '.join(dict.fromkeys(notes))}" if notes else ""
        return printable(f"<{type(self).__name__} {title_of(data)} {data['state']}{details}>")
