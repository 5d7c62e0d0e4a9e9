"""Reading a job's log, each byte once, through cut connections and from attempt to attempt."""

from __future__ import annotations

import codecs
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx

from ._errors import Error, NotFound, Unavailable, warn
from ._job_view import JobView, title_of
from ._outage import Outage
from ._spec import check_count, invalid
from ._transport import SILENCE, Session
from ._watch import REPLY_ALLOWANCE, Watch

# An idle log, a stalled job and a frozen server look the same, so the job is looked at this often.
CHECK_INTERVAL = 5.0


def _start_offset(response: httpx.Response) -> int:
    text = response.headers.get("X-Start-Offset", "")
    if not text.isdecimal():
        raise Error("A log came without its X-Start-Offset header, which a proxy must pass on.")
    return int(text)


class _Reader:
    """One attempt's log. With a `watch`, it is followed to its end."""

    def __init__(
        self, session: Session, job: JobView, watch: Watch | None, query: dict[str, object]
    ) -> None:
        self._session = session
        self._job = job
        self._watch = watch
        self._query = query
        self._offset = 0 if query["tail"] is None else None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._checked_at = time.monotonic()

    async def _open(self) -> httpx.Response:
        if self._offset is not None:
            self._query |= {"tail": None, "offset": self._offset}
        # Without an offset or a limit, the server writes a line of its own into each gap.
        limit = 2**60 if self._offset is None else None
        return await self._session.request(
            "GET",
            f"{self._job._path}/logs",
            params={**self._query, "limit": limit, "follow": bool(self._watch) or None},
            silence=REPLY_ALLOWANCE if self._watch else SILENCE,
            patient=bool(self._watch),
            stream=True,
            body_silence=CHECK_INTERVAL if self._watch else None,
        )

    def _skip_to(self, start: int) -> str:
        """Gives what was left of a character before a gap."""
        before, self._offset = self._offset, start
        if before is None or start == before:
            return ""
        if start < before:
            raise Error("The log has become shorter, as after a restore of the server's database.")
        warn(
            f"Job {title_of(self._job._data)}: {start - before:,} bytes of its log are missing "
            "here, since the server has not kept them.",
            code="log_truncated",
            job_id=self._job.id,
        )
        return self._decoder.decode(b"", final=True)

    async def _check_job(self) -> None:
        if self._watch and time.monotonic() - self._checked_at >= CHECK_INTERVAL:
            await self._watch.poll(0)
            self._checked_at = time.monotonic()

    async def texts(self) -> AsyncGenerator[str, None]:
        outage = Outage(self._session, patient=bool(self._watch))
        reached_an_end = False
        while True:
            response = await self._open()
            opened_at, received = time.monotonic(), 0
            try:
                start = _start_offset(response)
                # A reply also ends at a gap, which only the next one shows.
                if reached_an_end and start == self._offset and not self._watch:
                    break
                yield self._skip_to(start)
                reached_an_end = False
                async with aclosing(self._session.chunks(response)) as chunks:
                    async for chunk in chunks:
                        received += len(chunk)
                        self._offset = start + received
                        outage.end()
                        yield self._decoder.decode(chunk)
                        await self._check_job()
                reached_an_end = True
            except Unavailable as error:
                if not self._watch or time.monotonic() - opened_at < CHECK_INTERVAL:
                    await outage.wait_out(error)
                else:
                    outage.end()
            finally:
                await self._session.io.release(response)
            if reached_an_end and not received:
                if not self._watch or response.headers.get("X-Log-Complete") == "true":
                    break
                await self._session.io.sleep(0.02)
            await self._check_job()
        yield self._decoder.decode(b"", final=True)


async def _read(
    session: Session, job: JobView, follow: bool, attempt: int | None, query: dict[str, object]
) -> AsyncGenerator[str, None]:
    known = job._data["attempt"]
    watch = Watch(session, job)
    if follow:
        await watch.poll(0)
    elif not job._data["done"]:
        job._update(await session.get(job._path, "done"))
    # A follower misses no attempt that has begun since it last saw the job.
    latest = known if follow and query["tail"] is None else job._data["attempt"]
    number = attempt or max(latest, 1)
    while True:
        while follow and job._data["attempt"] < number and not job._data["done"]:
            await watch.poll()
        if job._data["attempt"] < number:
            if attempt:
                raise NotFound(f"Job {title_of(job._data)} has no attempt {attempt}.")
            return
        reader = _Reader(session, job, watch if follow else None, {**query, "attempt": number})
        async with aclosing(reader.texts()) as texts:
            async for text in texts:
                if text:
                    yield text
        if attempt or not follow:
            return
        number += 1
        query["tail"] = None


def read(
    session: Session,
    job: JobView,
    follow: bool,
    stream: str | None,
    rank: int,
    attempt: int | None,
    tail: int | None,
) -> AsyncGenerator[str, None]:
    """Checks its arguments now, and not at the first text."""
    if stream not in (None, "stdout", "stderr", "setup"):
        raise invalid("stream", 'It must be "stdout", "stderr", "setup" or None.')
    check_count("rank", rank)
    check_count("attempt", attempt, least=1)
    check_count("tail", tail)
    if rank and rank >= (nodes := job._data["spec"]["nodes"]):
        raise invalid("rank", f"The job's last rank is {nodes - 1}.")
    if "counts" in job._data:
        raise Error("A sweep has no log of its own. Read those of its trials().")
    return _read(session, job, follow, attempt, {"stream": stream, "rank": rank, "tail": tail})
