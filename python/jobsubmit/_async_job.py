"""The asyncio handle of a job. `_job.py` describes its methods."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _actions, _checkpoints, _logs, _metrics, _outputs, _queries, _submit, _watch
from ._job_view import JobView
from ._spec import Command, LocalPath, Options
from ._transport import Json, Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._async_client import AsyncClient


class AsyncJob(JobView):
    """As Job, with `await` and `async for`.

    `state`, `done`, `progress` and `info` are as last seen, by `refresh`, `wait` or `watch`.
    """

    __module__ = "jobsubmit"

    def __init__(self, client: AsyncClient, data: Json) -> None:
        super().__init__(data)
        self._client = client

    @property
    def _session(self) -> Session:
        return self._client._session

    async def refresh(self) -> AsyncJob:
        await _actions.refresh(self._session, self)
        return self

    async def wait(self, timeout: float | None = None, *, check: bool = True) -> AsyncJob:
        await _watch.wait(self._session, self, timeout, check)
        return self

    async def result(self, timeout: float | None = None) -> Any:
        return await _actions.result(self._session, self, timeout)

    def watch(self) -> AsyncGenerator[dict[str, Any], None]:
        return _watch.changes(self._session, self)

    async def why(self) -> dict[str, Any]:
        return await _actions.why(self._session, self)

    def logs(
        self,
        *,
        follow: bool = False,
        stream: str | None = None,
        rank: int = 0,
        attempt: int | None = None,
        tail: int | None = None,
    ) -> AsyncGenerator[str, None]:
        return _logs.read(self._session, self, follow, stream, rank, attempt, tail)

    async def metrics(
        self,
        series: str | Sequence[str] | None = None,
        *,
        points: int | None = None,
        attempt: int | None = None,
        rank: int = 0,
    ) -> dict[str, list[dict[str, Any]]]:
        return await _metrics.read(self._session, self, series, points, attempt, rank)

    async def attempts(self) -> list[dict[str, Any]]:
        return await _actions.all_of(self._session, self, "attempts")

    async def events(self) -> list[dict[str, Any]]:
        return await _actions.all_of(self._session, self, "events")

    def trials(
        self,
        *,
        sort: str = "index",
        state: str | Sequence[str] | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[AsyncJob]:
        found = _queries.list_trials(self._session, self, sort, state, limit)
        return (AsyncJob(self._client, data) async for data in found)

    async def outputs(self) -> list[dict[str, Any]]:
        return await _actions.all_of(self._session, self, "outputs")

    async def read(self, path: LocalPath) -> bytes:
        return await _outputs.read(self._session, self, path)

    async def download(
        self, folder: LocalPath, *paths: LocalPath, force: bool = False
    ) -> list[Path]:
        return await _outputs.download(self._session, self, folder, paths, force)

    async def download_checkpoint(self, folder: LocalPath, *, previous: bool = False) -> Path:
        return await _checkpoints.download(self._session, self, folder, previous)

    async def cancel(self) -> AsyncJob:
        await _actions.act(self._session, self, "cancel")
        return self

    async def hold(self) -> AsyncJob:
        await _actions.act(self._session, self, "hold")
        return self

    async def release(self) -> AsyncJob:
        await _actions.act(self._session, self, "release")
        return self

    async def requeue(self) -> AsyncJob:
        await _actions.requeue(self._session, self)
        return self

    async def update(self, **changes: Unpack[Options]) -> AsyncJob:
        await _actions.update(self._session, self, changes)
        return self

    async def rerun(
        self,
        entrypoint: Command | None = None,
        *,
        resume: bool = False,
        failed: bool = False,
        downstream: bool = False,
        idempotency_key: str | None = None,
        **changes: Unpack[Options],
    ) -> AsyncJob:
        switches = {"resume": resume, "failed": failed, "downstream": downstream}
        work = _submit.rerun(self._session, self, entrypoint, changes, idempotency_key, switches)
        return _submit.announce([AsyncJob(self._client, await work)])[0]

    async def delete(self) -> None:
        await _actions.delete(self._session, self)
