"""The events of all visible jobs, as pages or as a stream that resumes where it was cut."""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ._errors import Error, Unavailable
from ._outage import Outage
from ._replies import CONNECTION_LOST
from ._spec import invalid
from ._transport import Json, Session

SILENCE = 45.0  # The server writes a comment about every 15 seconds.


async def cursor(session: Session) -> str:
    return str((await session.get("/events", "next", cursor="now"))["next"])


async def read_messages(
    session: Session, after: str | None
) -> AsyncGenerator[dict[str, str], None]:
    """The fields of each whole Server-Sent Event, until the stream ends."""
    response = await session.request(
        "GET",
        "/events",
        params={"cursor": after},
        headers={"Accept": "text/event-stream"},
        patient=True,
        silence=SILENCE,
        stream=True,
    )
    if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
        await session.io.release(response)
        raise Error("The reply is no stream of events. Check the URL, and any proxy on the way.")
    pending = b""
    async with aclosing(session.chunks(response)) as chunks:
        async for chunk in chunks:
            *messages, pending = (pending + chunk).split(b"\n\n")
            for message in messages:
                fields = (line.partition(":") for line in message.decode().split("\n"))
                yield {name: value.removeprefix(" ") for name, _, value in fields}
    raise Unavailable("The server has ended the stream of events.", code=CONNECTION_LOST)


async def _follow(session: Session, after: str | None) -> AsyncGenerator[Json, None]:
    outage = Outage(session, patient=True)
    while True:
        try:
            async with aclosing(read_messages(session, after)) as messages:
                async for message in messages:
                    outage.end()
                    after = message.get("id", after)
                    if message.get("data"):
                        yield json.loads(message["data"])
        except Unavailable as error:
            if not session.service.contacted:
                raise
            await outage.wait_out(error)


def read(session: Session, after: str | None, follow: bool) -> AsyncGenerator[Json, None]:
    if after is not None and not (isinstance(after, str) and after):
        raise invalid("after", "It must be an event's id, or what event_cursor() gave.")
    if follow:
        return _follow(session, after)
    return session.pages("/events", "events", {"cursor": after})
