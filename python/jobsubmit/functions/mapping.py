"""The iterator that `map` returns."""

from __future__ import annotations

import os
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TypeVar

from .._errors import JobWarning, warn
from .._job import Job
from .cancelling import Canceller
from .future import Future
from .results import Outcome

T = TypeVar("T")


class Results(Iterator[T]):
    """The results of a map, in order. Unlike a generator, it goes on after an item has raised."""

    def __init__(
        self,
        chunks: Sequence[tuple[Future[list[Outcome]], int]],
        canceller: Canceller,
        deadline: float | None,
    ) -> None:
        self._first = chunks[0][0]._job if chunks else None
        self._chunks = deque(chunks)  # Each with the number of its items.
        self._ready: deque[Outcome] = deque()
        self._canceller = canceller
        self._deadline = deadline
        self._pid = os.getpid()
        self._has_begun = False
        self._has_just_raised = False

    @property
    def job(self) -> Job | None:
        """The sweep. A map over nothing has none."""
        return self._first and self._first._client.get(self._first._data["parent"])

    def __next__(self) -> T:
        outcome = None
        try:
            outcome = self._next_outcome()
            self._has_just_raised = outcome.error is not None
            if outcome.error is not None:
                raise outcome.error
            value: T = outcome.value
            return value
        finally:
            # Or the traceback would keep the iterator, and with it the jobs of a loop that ended.
            del self, outcome

    def _next_outcome(self) -> Outcome:
        self._has_begun = True
        if not self._ready and not self._chunks:
            raise StopIteration
        if not self._ready:
            future, size = self._chunks[0]
            try:
                future._wait(None if self._deadline is None else self._deadline - time.monotonic())
            except JobWarning:
                raise  # It was turned into an error. The caller may go on.
            except BaseException:
                self.close()  # The time is up, or Ctrl-C was pressed.
                raise
            self._chunks.popleft()
            self._ready.extend(future._outcomes(size))
        outcome = self._ready.popleft()
        if isinstance(outcome.error, StopIteration):  # It would end the caller's loop in silence.
            error = RuntimeError("The function raised StopIteration.")
            error.__cause__ = outcome.error
            return Outcome(error=error)
        return outcome

    def close(self) -> None:
        """Cancels the items that have not ended."""
        futures = [future for future, _ in self._chunks]
        self._chunks.clear()
        self._ready.clear()
        self._canceller.cancel_all(futures)

    def __del__(self) -> None:
        # As in the standard library, a map that is never read runs to its end.
        if not self._has_begun or sys.is_finalizing() or os.getpid() != self._pid:
            return
        count = sum(size for future, size in self._chunks if not future.done())
        self.close()
        if count and self._has_just_raised and self._first:
            sweep = self._first._data["parent"]
            warn(
                f"An item of the map {sweep[:8]} raised and its iterator was dropped, so the "
                f"{count} unfinished items are cancelled.",
                code="map_cancelled",
                job_id=sweep,
                hint="To get the other results, keep the iterator and go on with next().",
            )
