"""Requests to the server, repeated through outages and over all its URLs."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from . import __version__
from ._errors import Error, InvalidArgument, NotFound, Unavailable, warn
from ._io import BlockingIo, Io, run
from ._outage import Outage as Outage
from ._outage import Service
from ._replies import (
    CONNECTION_LOST,
    UNREACHABLE,
    error_of_connection,
    error_of_reply,
    json_of,
    may_have_acted,
)

T = TypeVar("T")
Json = dict[str, Any]

CONNECT_TIMEOUT = 5.0
SILENCE = 60.0
# What a request gets at least, however near its caller's deadline is.
LAST_CHANCE = 2.0
PAGE_SIZE = 1000


def path_part(text: str, field: str) -> str:
    """One segment of a URL's path."""
    if not isinstance(text, str) or text in ("", ".", ".."):
        raise InvalidArgument(f"{field}: {text!r} is not a name.", field=field)
    return quote(text, safe="")


def _retry_after(response: httpx.Response) -> float:
    text = response.headers.get("Retry-After", "")
    return float(text) if text.isdecimal() else 0


@dataclass(repr=False)
class _Call:
    """A request, and what its tries so far have shown."""

    method: str
    path: str
    params: Mapping[str, Any]
    json: Any
    content: bytes | Iterable[bytes] | None  # Each try iterates it anew.
    headers: Mapping[str, str]
    silence: float
    deadline: float
    stream: bool
    body_silence: float | None
    repeatable: bool
    in_doubt: bool = False  # A server may have acted on it.
    retry_after: float = 0


class Session:
    """The requests of one client, over blocking or asyncio I/O."""

    def __init__(self, service: Service, io: Io, blocking_io: BlockingIo) -> None:
        self.service = service
        self.io = io
        self._blocking_io = blocking_io
        self._abandoned = threading.Event()
        self.warn: Callable[..., None] = warn  # Tells of an outage.

    def _check_wanted(self) -> None:
        if self._abandoned.is_set():
            raise Error("The call was cancelled.")

    def _build(self, server: str, call: _Call) -> httpx.Request:
        headers = httpx.Headers({"User-Agent": f"jobsubmit-python/{__version__}"})
        headers.update(call.headers)
        if self.service.endpoint.token:
            headers["Authorization"] = f"Bearer {self.service.endpoint.token}"
        limit = min(call.silence, max(call.deadline - time.monotonic(), LAST_CHANCE))
        timeout = httpx.Timeout(limit, connect=min(limit, CONNECT_TIMEOUT))
        return httpx.Request(
            call.method,
            server + call.path,
            params={key: value for key, value in call.params.items() if value is not None} or None,
            json=call.json,
            content=call.content,
            headers=headers,
            extensions={"timeout": timeout.as_dict()},
        )

    async def _send(self, server: str, call: _Call) -> httpx.Response:
        request = self._build(server, call)
        response = await self.io.send(server, request)
        response.extensions["server"] = server
        if call.stream and response.is_success:
            request.extensions["timeout"]["read"] = call.body_silence or call.silence
            return response
        try:
            await self.io.read(response)
        finally:
            await self.io.release(response)
        return response

    async def _try(self, server: str, call: _Call) -> httpx.Response | Error:
        """Returns an error that may pass, or be this server's alone, and raises any other."""
        self._check_wanted()
        try:
            response = await self._send(server, call)
        except httpx.RequestError as cause:
            return error_of_connection(server, cause)
        self.service.contacted = True
        if response.is_success or response.status_code == 304:
            return response
        error = error_of_reply(server, response)
        if isinstance(error, NotFound) and call.method == "DELETE" and call.in_doubt:
            return response  # The earlier try has deleted it.
        if not isinstance(error, Unavailable):
            raise error
        call.retry_after = max(call.retry_after, _retry_after(response))
        return error

    async def _try_each(self, call: _Call) -> httpx.Response | Unavailable:
        urls, first = self.service.endpoint.urls, self.service.current
        errors = []
        for index in [(first + step) % len(urls) for step in range(len(urls))]:
            outcome = await self._try(urls[index], call)
            if not isinstance(outcome, Error):
                self.service.current = index
                return outcome
            self.service.current = (index + 1) % len(urls)
            errors.append(outcome)
            call.in_doubt |= may_have_acted(outcome)
            if call.in_doubt and not call.repeatable:
                raise Unavailable(f"{outcome} It may have taken effect.", code=outcome.code)
        passing = [error for error in errors if isinstance(error, Unavailable)]
        if not passing:
            raise errors[0]
        # A server's own words say more than another's closed port.
        return max(passing, key=lambda error: error.code != UNREACHABLE)

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: Any = None,
        content: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
        silence: float = SILENCE,
        patient: bool = False,
        deadline: float = math.inf,
        stream: bool = False,
        body_silence: float | None = None,
        repeatable: bool = True,
    ) -> httpx.Response:
        """Returns a reply of 2xx or 304, and raises for any other.

        Parameters that are None are left out. A `patient` request outlasts any outage, up to its
        `deadline` on the monotonic clock. The body of a `stream` is left to `chunks`. A request
        that is not `repeatable` is sent again only while no server can have acted on it.
        """
        call = _Call(
            method,
            path,
            params or {},
            json,
            content,
            headers or {},
            silence,
            deadline,
            stream,
            body_silence,
            repeatable,
        )
        outage = Outage(self, patient, deadline)
        while True:
            began, call.retry_after = time.monotonic(), 0
            outcome = await self._try_each(call)
            if not isinstance(outcome, Error):
                return outcome
            if call.in_doubt and "Idempotency-Key" in call.headers:
                outcome.args = (f"{outcome} The job may have been submitted all the same.",)
            # The time of a try counts as outage, unless it was a long poll that has just been cut.
            is_cut = outcome.code == CONNECTION_LOST or outcome.status is not None
            await outage.wait_out(outcome, call.retry_after, since=None if is_cut else began)

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        """A stream's body. Raises Unavailable if it is cut or falls silent."""
        try:
            async with aclosing(self.io.chunks(response)) as chunks:
                async for chunk in chunks:
                    self._check_wanted()
                    yield chunk
            return
        except httpx.RequestError as error:
            failure = error_of_connection(response.extensions["server"], error)
        finally:
            await self.io.release(response)
        raise failure

    async def get(self, path: str, key: str, **params: Any) -> Json:
        return json_of(await self.request("GET", path, params=params), key)

    async def pages(
        self, path: str, key: str, params: Mapping[str, Any] | None = None, limit: int | None = None
    ) -> AsyncGenerator[Json, None]:
        """The items of a list, from as many pages as it takes."""
        left = math.inf if limit is None else limit
        query = dict(params or {})
        while left > 0:
            query["limit"] = min(left, PAGE_SIZE)
            page = json_of(await self.request("GET", path, params=query), key)
            for item in page[key]:
                yield item
            left -= len(page[key])
            query["cursor"] = page.get("next")
            if not query["cursor"]:
                return

    def blocking(self) -> Session:
        return Session(self.service, self._blocking_io, self._blocking_io)

    async def with_transport(self, work: Callable[[Transport], T]) -> T:
        """Runs blocking work. Under asyncio it gets a thread, which a cancel ends soon after."""
        session = self.blocking()
        try:
            return await self.io.call(lambda: work(Transport(session)))
        finally:
            session._abandoned.set()

    async def close(self) -> None:
        await self.io.close()
        self._blocking_io.close_pools()


class Transport:
    """A blocking session, for code that is not written with `await`. Threads may share it."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        json: Any = None,
        content: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
        silence: float = SILENCE,
    ) -> httpx.Response:
        """`content` that comes in pieces must start over each time that it is iterated."""
        return run(
            self.session.request(
                method,
                path,
                params=params,
                json=json,
                content=content,
                headers=headers,
                silence=silence,
            )
        )
