"""The blocking handle of a job."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _watch
from ._io import run
from ._job_view import JobView
from ._replies import json_of
from ._transport import Json

if TYPE_CHECKING:
    from ._client import Client


class Job(JobView):
    """A job on the cluster. `Client.submit`, `get` and `list` make these."""

    __module__ = "jobsubmit"

    def __init__(self, client: Client, data: Json) -> None:
        super().__init__(data)
        self._client = client

    def refresh(self) -> Job:
        self._update(run(self._client._session.get(self._path, "done")))
        return self

    def wait(self, timeout: float | None = None, *, check: bool = True) -> Job:
        run(_watch.wait(self._client._session, self, timeout, check))
        return self

    def cancel(self) -> Job:
        reply = self._client._transport.request("POST", f"{self._path}/cancel")
        self._update(json_of(reply, "done"))
        return self
