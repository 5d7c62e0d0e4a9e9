"""The blocking way to do I/O, and how code that is written with `await` runs on it.

The client's logic is written once, as coroutines over an `Io`. With `BlockingIo` none of them ever
suspends, so `run` completes one in a single step: it needs no event loop, and does not mind that
one is running, as in a notebook. `_async_io.py` has the other `Io`.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Protocol, TypeVar

import httpx

from ._network import pool_options

T = TypeVar("T")


class Io(Protocol):
    async def send(self, server: str, request: httpx.Request) -> httpx.Response:
        """Returns once the headers have come."""

    def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]: ...

    async def read(self, response: httpx.Response) -> None: ...

    async def release(self, response: httpx.Response) -> None: ...

    async def sleep(self, seconds: float) -> None: ...

    async def call(self, function: Callable[[], T]) -> T:
        """Runs a function that blocks, such as on the disk."""

    async def close(self) -> None: ...


class BlockingIo:
    def __init__(self, ca_file: str | None) -> None:
        self._ca_file = ca_file
        # By process too: a forked child must not use its parent's sockets, or their locks.
        self._pools: dict[tuple[int, str], httpx.HTTPTransport] = {}

    async def send(self, server: str, request: httpx.Request) -> httpx.Response:
        key = (os.getpid(), server)
        pool = self._pools.get(key) or self._pools.setdefault(
            key, httpx.HTTPTransport(**pool_options(server, self._ca_file))
        )
        response = pool.handle_request(request)
        response.extensions["pid"] = os.getpid()
        return response

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        for chunk in response.iter_bytes():
            yield chunk
            if response.extensions["pid"] != os.getpid():
                raise httpx.ReadError("the process has forked")

    async def read(self, response: httpx.Response) -> None:
        response.read()

    async def release(self, response: httpx.Response) -> None:
        if response.extensions["pid"] == os.getpid():
            response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call(self, function: Callable[[], T]) -> T:
        return function()

    async def close(self) -> None:
        self.close_pools()

    def close_pools(self) -> None:
        pools, self._pools = self._pools, {}
        for (pid, _), pool in list(pools.items()):
            if pid == os.getpid():
                pool.close()

    __del__ = close_pools


def run(work: Awaitable[T]) -> T:
    """Completes work that uses only a BlockingIo."""
    # A running loop would adopt our generators, and at its end close one that is still being read.
    hooks = sys.get_asyncgen_hooks()
    try:
        sys.set_asyncgen_hooks(None, None)
        work.__await__().send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    finally:
        sys.set_asyncgen_hooks(*hooks)
    raise RuntimeError("A blocking call tried to use an event loop.")


def iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """Like `run`, for a generator."""

    async def step() -> T:
        return await anext(items)

    try:
        while True:
            try:
                item = run(step())
            except StopAsyncIteration:
                return
            yield item
    finally:
        run(items.aclose())
