"""How long and how often a call is repeated while no server serves it."""

from __future__ import annotations

import math
import random
import shlex
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._endpoint import Endpoint
from ._errors import Unavailable
from ._replies import UNREACHABLE

if TYPE_CHECKING:
    from ._transport import Session

# Before the first contact the URL may simply be wrong.
FIRST_CONTACT_WINDOW = 5.0
# An outage that the first retries get past is not reported.
QUIET_OUTAGE = 1.0
FIRST_PAUSE = 0.05
LONGEST_PAUSE = 1.0

# Not the module's own generator, which the user may have seeded.
_jitter = random.SystemRandom()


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
        self._service = session.service
        self._io = session.io
        self._warn = session.warn
        self._patient = patient
        self._deadline = deadline
        self.end()

    def end(self) -> None:
        self._start: float | None = None
        self._pause = FIRST_PAUSE
        self._told = False

    def _window(self) -> float:
        service = self._service
        if not (service.contacted or service.endpoint.is_known_good):
            return min(FIRST_CONTACT_WINDOW, service.retry_for)
        return math.inf if self._patient else service.retry_for

    async def wait_out(
        self, error: Unavailable, retry_after: float = 0, since: float | None = None
    ) -> None:
        """Pauses before the next try, or raises the error."""
        now = time.monotonic()
        if self._start is None:
            self._start = now if since is None else since
        left = min(self._start + self._window(), self._deadline) - now
        if left <= (0 if self._patient else retry_after):
            raise self._with_next_step(error) from None
        pause = min(max(self._pause * _jitter.uniform(0.5, 1), retry_after), left)
        if not self._told and now + pause - self._start >= QUIET_OUTAGE:
            self._told = True
            self._warn(f"{error} Trying again...", code="server_unavailable")
        self._pause = min(self._pause * 2, LONGEST_PAUSE)
        await self._io.sleep(pause)

    def _with_next_step(self, error: Unavailable) -> Unavailable:
        if error.code != UNREACHABLE:
            return error
        step = "Check that the server is running, and that the URL is right."
        if folder := self._service.endpoint.local_dir:
            step = f"Start it with `jobsubmit up --detach --dir {shlex.quote(str(folder))}`."
        return Unavailable(f"{error} {step}", code=error.code)
