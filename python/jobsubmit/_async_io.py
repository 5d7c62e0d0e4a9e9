"""The asyncio way to do I/O. See `_io.py`."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, Callable
from typing import TypeVar

import httpx

from ._network import pool_options

T = TypeVar("T")


class AsyncIo:
    def __init__(self, ca_file: str | None) -> None:
        self._ca_file = ca_file
        # A connection belongs to one process and one loop, and a client may outlive both.
        self._pools: dict[tuple[int, asyncio.AbstractEventLoop, str], httpx.AsyncHTTPTransport] = {}
        self._releases: set[asyncio.Task[None]] = set()  # A loop holds its tasks only weakly.

    def _make_pool(self, server: str) -> httpx.AsyncHTTPTransport:
        return httpx.AsyncHTTPTransport(**pool_options(server, self._ca_file))

    async def send(self, server: str, request: httpx.Request) -> httpx.Response:
        key = (os.getpid(), asyncio.get_running_loop(), server)
        pool = self._pools.get(key)
        if pool is None:
            for stale in [old for old in list(self._pools) if old[1].is_closed()]:
                self._pools.pop(stale, None)
            pool = self._pools.setdefault(key, await asyncio.to_thread(self._make_pool, server))
        return await pool.handle_async_request(request)

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        async for chunk in response.aiter_bytes():
            yield chunk

    async def read(self, response: httpx.Response) -> None:
        await response.aread()

    async def release(self, response: httpx.Response) -> None:
        """Does not suspend. When a loop ends it closes all generators at once, and fails on one
        that another is still closing."""
        if not response.is_closed:
            task = asyncio.create_task(response.aclose())
            self._releases.add(task)
            task.add_done_callback(self._releases.discard)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[[], T]) -> T:
        return await asyncio.to_thread(function)

    async def close(self) -> None:
        for key in list(self._pools):
            if key[:2] == (os.getpid(), asyncio.get_running_loop()):
                await self._pools.pop(key).aclose()
