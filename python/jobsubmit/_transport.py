"""Requests to the server, repeated through outages and over all its URLs."""

from __future__ import annotations

import math
import random
import shlex
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from . import __version__
from ._endpoint import Endpoint
from ._errors import Error, InvalidArgument, NotFound, Unavailable, warn
from ._io import BlockingIo, Io, run
from ._replies import CONNECTION_LOST, UNREACHABLE, error_of_connection, error_of_reply, json_of

T = TypeVar("T")
Json = dict[str, Any]

CONNECT_TIMEOUT = 5.0
SILENCE = 60.0
# Before the first contact the URL may simply be wrong.
FIRST_CONTACT_WINDOW = 5.0
# An outage that the first retries get past is not reported.
QUIET_OUTAGE = 1.0
# What a request gets at least, however near its caller's deadline is.
LAST_CHANCE = 2.0
PAGE_SIZE = 1000


def path_part(text: str, field: str) -> str:
    """One segment of a URL's path."""
    if not isinstance(text, str) or text in ("", ".", ".."):
        raise InvalidArgument(f"{field}: {text!r} is not a name.", field=field)
    return quote(text, safe="")


@dataclass
class Service:
    """What is known of the servers. One client's threads and tasks share it without a lock,
    since a lost update costs no more than one failed try."""

    endpoint: Endpoint
    retry_for: float
    current: int = 0
    contacted: bool = False


class Outage:
    """Paces the retries of one call, tells the user of them, and decides when to give up."""

    def __init__(self, session: Session, patient: bool = False, deadline: float = math.inf) -> None:
        self._session = session
        self._patient = patient
        self._deadline = deadline
        self.end()

    def end(self) -> None:
        self._start: float | None = None
        self._pause = 0.05
        self._told = False

    def _window(self, error: Unavailable) -> float:
        service = self._session.service
        if not (service.contacted or service.endpoint.is_known_good or error.status):
            return min(FIRST_CONTACT_WINDOW, service.retry_for)
        return math.inf if self._patient else service.retry_for

    async def wait_out(self, error: Unavailable, retry_after: float = 0) -> None:
        """Pauses before the next try, or raises the error."""
        now = time.monotonic()
        self._start = now if self._start is None else self._start
        left = min(self._start + self._window(error), self._deadline) - now
        if left <= retry_after:
            raise self._with_next_step(error) from None
        pause = min(max(self._pause * random.uniform(0.5, 1), retry_after), left)
        if not self._told and now + pause - self._start >= QUIET_OUTAGE:
            self._told = True
            warn(f"{error} Trying again...", code="server_unavailable")
        self._pause = min(self._pause * 2, 1.0)
        await self._session.io.sleep(pause)

    def _with_next_step(self, error: Unavailable) -> Unavailable:
        if error.code != UNREACHABLE:
            return error
        step = "Check that the server is running, and that the URL is right."
        if folder := self._session.service.endpoint.local_dir:
            step = f"Start it with `jobsubmit up --detach --dir {shlex.quote(str(folder))}`."
        return Unavailable(f"{error} {step}", code=error.code)


def _retry_after(response: httpx.Response) -> float:
    text = response.headers.get("Retry-After", "")
    return float(text) if text.isdecimal() else 0


class Session:
    """The requests of one client, over blocking or asyncio I/O."""

    def __init__(self, service: Service, io: Io, blocking_io: BlockingIo) -> None:
        self.service = service
        self.io = io
        self._blocking_io = blocking_io
        self._abandoned = threading.Event()

    def _headers(self, given: Mapping[str, str] | None) -> httpx.Headers:
        headers = httpx.Headers({"User-Agent": f"jobsubmit-python/{__version__}"})
        headers.update(given)
        if self.service.endpoint.token:
            headers["Authorization"] = f"Bearer {self.service.endpoint.token}"
        return headers

    def _check_wanted(self) -> None:
        if self._abandoned.is_set():
            raise Error("The call was cancelled.")

    async def _send(self, server: str, request: httpx.Request, stream: bool) -> httpx.Response:
        self._check_wanted()
        try:
            response = await self.io.send(server, request)
            response.extensions["server"] = server
            if not (stream and response.is_success):
                try:
                    await self.io.read(response)
                finally:
                    await self.io.release(response)
            return response
        except httpx.RequestError as error:
            failure = error_of_connection(server, error)
        raise failure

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
        repeatable: bool = True,
    ) -> httpx.Response:
        """Returns a reply of 2xx or 304, and raises for any other.

        Parameters that are None are left out. A `patient` request outlasts any outage, up to its
        `deadline` on the monotonic clock. A `stream` is to be read with `chunks`. A request that
        is not `repeatable` is sent again only while it is certain that no server acted on it.
        """
        service, urls = self.service, self.service.endpoint.urls
        query = {key: value for key, value in (params or {}).items() if value is not None}
        outage = Outage(self, patient, deadline)
        in_doubt = False
        while True:
            first, retry_after = service.current, 0.0
            errors: list[Error] = []
            for index in [(first + step) % len(urls) for step in range(len(urls))]:
                limit = min(silence, max(deadline - time.monotonic(), LAST_CHANCE))
                timeout = httpx.Timeout(limit, connect=min(limit, CONNECT_TIMEOUT))
                request = httpx.Request(
                    method,
                    urls[index] + path,
                    params=query or None,
                    json=json,
                    content=content,
                    headers=self._headers(headers),
                    extensions={"timeout": timeout.as_dict()},
                )
                try:
                    response = await self._send(urls[index], request, stream)
                except Error as failure:
                    if failure.code is None or isinstance(failure, InvalidArgument):
                        raise
                    error = failure
                else:
                    service.contacted = True
                    if response.is_success or response.status_code == 304:
                        service.current = index
                        return response
                    error = error_of_reply(urls[index], response)
                    if method == "DELETE" and in_doubt and isinstance(error, NotFound):
                        return response  # The earlier try has deleted it.
                    if not isinstance(error, Unavailable):
                        raise error
                    retry_after = max(retry_after, _retry_after(response))
                errors.append(error)
                in_doubt |= error.code == CONNECTION_LOST or error.status in (502, 503, 504)
                if in_doubt and not repeatable:
                    raise Unavailable(f"{error} It may have taken effect.", code=error.code)
                service.current = (index + 1) % len(urls)
            passing = [error for error in errors if isinstance(error, Unavailable)]
            if not passing:
                raise errors[0]
            # A server's own words say more than another's closed port.
            telling = max(passing, key=lambda error: error.code != UNREACHABLE)
            try:
                await outage.wait_out(telling, retry_after)
            except Unavailable as last:
                if in_doubt and "Idempotency-Key" in (headers or {}):
                    last.args = (f"{last} The job may have been submitted all the same.",)
                raise

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        """A stream's body. Raises Unavailable if it is cut or falls silent."""
        try:
            async for chunk in self.io.chunks(response):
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
        """Runs blocking work; under asyncio in a thread, which a cancel ends at its next request."""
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
