"""The blocking handle of a job. `_async_job.py` mirrors it, and a test holds the two together."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _actions, _checkpoints, _logs, _metrics, _outputs, _queries, _submit, _watch
from ._io import iterate, run
from ._job_view import JobView
from ._spec import Command, LocalPath, Options
from ._transport import Json, Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._client import Client

FRESH_FOR = 0.5


class Job(JobView):
    """A job on the cluster. `Client.submit`, `get` and `list` make these.

    Until it has ended, `state`, `done`, `progress` and `info` ask the server if what is known is
    over half a second old.
    """

    __module__ = "jobsubmit"

    def __init__(self, client: Client, data: Json) -> None:
        super().__init__(data)
        self._client = client

    @property
    def _session(self) -> Session:
        return self._client._session

    def _current(self) -> Json:
        age = abs(time.monotonic() - self._seen_at)  # A pickled job has another machine's clock.
        if not self._data["done"] and age > FRESH_FOR:
            self.refresh()
        return self._data

    def refresh(self) -> Job:
        """Asks the server for its state now."""
        run(_actions.refresh(self._session, self))
        return self

    def wait(self, timeout: float | None = None, *, check: bool = True) -> Job:
        """Waits for its end, through any outage, and issues each of its warnings as a JobWarning.

        With `check`, raises JobFailed unless it has succeeded. After `timeout` seconds, raises
        TimeoutError. Neither that nor Ctrl-C stops the job.
        """
        run(_watch.wait(self._session, self, timeout, check))
        return self

    def result(self, timeout: float | None = None) -> Any:
        """Waits as `wait` does, and gives the JSON in its $JOBSUBMIT_RESULT_FILE, or None."""
        return run(_actions.result(self._session, self, timeout))

    def watch(self) -> Generator[dict[str, Any], None, None]:
        """Gives its `info` now and after each change, until it has ended, however that is.

        Changes that come close together are given as one. It warns and outlasts outages as `wait`
        does.
        """
        return iterate(_watch.changes(self._session, self))

    def why(self) -> dict[str, Any]:
        """Explains why it waits, where it hangs or how it failed, with suggestions."""
        return run(_actions.why(self._session, self))

    def logs(
        self,
        *,
        follow: bool = False,
        stream: str | None = None,
        rank: int = 0,
        attempt: int | None = None,
        tail: int | None = None,
    ) -> Generator[str, None, None]:
        """Its output, in pieces that need not be whole lines.

        With `follow` it goes on until the job has ended, through retries and outages. `stream` is
        "stdout", "stderr" or "setup"; `tail` starts so many lines before the end.
        """
        return iterate(_logs.read(self._session, self, follow, stream, rank, attempt, tail))

    def metrics(
        self,
        series: str | Sequence[str] | None = None,
        *,
        points: int | None = None,
        attempt: int | None = None,
        rank: int = 0,
    ) -> dict[str, list[dict[str, Any]]]:
        """Its curves by name, each thinned to so many points of `step`, `time` and `value`.

        A sweep gives its trials' points, each with its trial's `index`. What the curves lack is
        issued once as a JobWarning.
        """
        return run(_metrics.read(self._session, self, series, points, attempt, rank))

    def attempts(self) -> list[dict[str, Any]]:
        """Its attempts, oldest first."""
        return run(_actions.all_of(self._session, self, "attempts"))

    def events(self) -> list[dict[str, Any]]:
        """Its history, oldest first."""
        return run(_actions.all_of(self._session, self, "events"))

    def trials(
        self,
        *,
        sort: str = "index",
        state: str | Sequence[str] | None = None,
        limit: int | None = None,
    ) -> Iterator[Job]:
        """A sweep's trials. `sort` may be a key of their results; "-KEY" starts at the greatest."""
        found = _queries.list_trials(self._session, self, sort, state, limit)
        return (Job(self._client, data) for data in iterate(found))

    def outputs(self) -> list[dict[str, Any]]:
        """The files that it has left, each with its `path`, `size` and `sha256`."""
        return run(_actions.all_of(self._session, self, "outputs"))

    def read(self, path: LocalPath) -> bytes:
        """The content of one output."""
        return run(_outputs.read(self._session, self, path))

    def download(self, folder: LocalPath, *paths: LocalPath, force: bool = False) -> list[Path]:
        """Saves its outputs, or those that match these files, folders or patterns.

        A file that is there already is skipped; one that differs is replaced only with `force`.
        """
        return run(_outputs.download(self._session, self, folder, paths, force))

    def download_checkpoint(self, folder: LocalPath, *, previous: bool = False) -> Path:
        """Saves its checkpoint's last save, or the one before, in a new or empty folder."""
        return run(_checkpoints.download(self._session, self, folder, previous))

    def cancel(self) -> Job:
        """Tells it and its descendants to stop. One that has ended stays as it is."""
        run(_actions.act(self._session, self, "cancel"))
        return self

    def hold(self) -> Job:
        """Keeps a queued job from starting."""
        run(_actions.act(self._session, self, "hold"))
        return self

    def release(self) -> Job:
        """Undoes a hold."""
        run(_actions.act(self._session, self, "release"))
        return self

    def requeue(self) -> Job:
        """Stops its attempt, and queues it again with its checkpoint."""
        run(_actions.requeue(self._session, self))
        return self

    def update(self, **changes: Unpack[Options]) -> Job:
        """Changes what may be changed on a job, such as `priority`. None clears a limit."""
        run(_actions.update(self._session, self, changes))
        return self

    def rerun(
        self,
        entrypoint: Command | None = None,
        *,
        resume: bool = False,
        failed: bool = False,
        downstream: bool = False,
        idempotency_key: str | None = None,
        **changes: Unpack[Options],
    ) -> Job:
        """Makes a new job like it, with these changes. None clears a key.

        `resume` keeps its checkpoint, `failed` runs only a sweep's unsuccessful trials, and
        `downstream` also reruns the jobs that follow it.
        """
        switches = {"resume": resume, "failed": failed, "downstream": downstream}
        work = _submit.rerun(self._session, self, entrypoint, changes, idempotency_key, switches)
        return _submit.announce([Job(self._client, run(work))])[0]

    def delete(self) -> None:
        """Forgets a finished job, with its logs and outputs."""
        run(_actions.delete(self._session, self))
