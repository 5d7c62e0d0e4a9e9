"""The asyncio client. `_client.py` describes its methods."""

from __future__ import annotations

import builtins
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _datasets, _events, _queries, _submit
from ._async_io import AsyncIo
from ._async_job import AsyncJob
from ._client import Client
from ._client_base import ClientBase
from ._io import BlockingIo, Io
from ._queries import Filters
from ._spec import Command, LocalPath, Options, build_spec

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .functions.executor import Executor


class AsyncClient(ClientBase):
    """As Client, with `await`, `async for` and `async with`. It never blocks the loop."""

    __module__ = "jobsubmit"

    def _make_io(self, blocking_io: BlockingIo, ca_file: str | None) -> Io:
        return AsyncIo(ca_file)

    async def submit(
        self,
        entrypoint: Command,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[Options],
    ) -> AsyncJob:
        spec = build_spec({"entrypoint": entrypoint, **options})
        data = await _submit.submit(self._session, spec, idempotency_key)
        return _submit.announce([AsyncJob(self, data)])[0]

    async def submit_batch(
        self, jobs: Iterable[Mapping[str, Any]], *, idempotency_key: str | None = None
    ) -> builtins.list[AsyncJob]:
        made = await _submit.submit_batch(self._session, jobs, idempotency_key)
        return _submit.announce([AsyncJob(self, data) for data in made])

    def executor(self, **options: Any) -> Executor:
        from .functions.executor import Executor

        client = Client.__new__(Client)
        client.__dict__ = self.__dict__ | {"_opened": self._session.blocking()}
        return Executor(client, **options)

    async def get(self, job: str) -> AsyncJob:
        return AsyncJob(self, await _queries.find_job(self._session, job))

    def list(
        self, *, limit: int | None = None, **filters: Unpack[Filters]
    ) -> AsyncIterator[AsyncJob]:
        found = _queries.list_jobs(self._session, limit, filters)
        return (AsyncJob(self, data) async for data in found)

    async def cancel(self, **filters: Unpack[Filters]) -> int:
        return await _queries.cancel_jobs(self._session, filters)

    def events(
        self, after: str | None = None, *, follow: bool = False
    ) -> AsyncGenerator[dict[str, Any], None]:
        return _events.read(self._session, after, follow)

    async def event_cursor(self) -> str:
        return await _events.cursor(self._session)

    async def cluster(self) -> dict[str, Any]:
        return await self._session.get("/cluster", "total")

    async def put_dataset(
        self,
        name: str,
        path: LocalPath,
        *,
        shared: bool | None = None,
        exclude: Sequence[str] = (),
        follow_links: bool = False,
    ) -> dict[str, Any]:
        return await _datasets.put(self._session, name, path, shared, exclude, follow_links)

    async def datasets(self) -> builtins.list[dict[str, Any]]:
        return await _datasets.list_all(self._session)

    async def dataset(self, name: str) -> dict[str, Any]:
        return await _datasets.get(self._session, name)

    async def download_dataset(self, name: str, folder: LocalPath) -> Path:
        return await _datasets.download(self._session, name, folder)

    async def delete_dataset(self, name: str) -> None:
        await _datasets.delete(self._session, name)

    async def close(self) -> None:
        await self._session.close()

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
