"""The future of one job."""

from __future__ import annotations

import concurrent.futures
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._errors import printable
from .._job import Job
from .results import Outcome, Reader

if TYPE_CHECKING:
    from .cancelling import Canceller
    from .tracker import Tracker

T = TypeVar("T")


class Future(concurrent.futures.Future[T]):
    """A call on the cluster. Unlike a thread's, it can be cancelled while it runs.

    For that, the base class's state stays "pending" to the end. The fields here are the
    tracker's, under its lock.
    """

    def __init__(self, tracker: Tracker, canceller: Canceller, is_chunk: bool = False) -> None:
        super().__init__()
        self._tracker = tracker
        self._canceller = canceller
        self._is_chunk = is_chunk  # Its result is the outcomes of some items of a map.
        self._job: Job | None = None
        self._reader: Reader | None = None
        self._job_state = "queued"
        self._is_posted = False  # From just before the request, when it is too late to withdraw.
        self._has_ended = False  # Its job has.
        self._is_doomed = False  # Its job is being cancelled with others.

    @property
    def job(self) -> Job:
        """Waits until the call has been submitted, and raises if it never will be."""
        with self._tracker.changed:
            while not self._tracker.changed.wait_for(lambda: self._job or self.done(), 1):
                pass
        if self._job is None:
            raise self.exception() or AssertionError("A future has a result, but no job.")
        return self._job

    def add_done_callback(self, fn: Callable[[concurrent.futures.Future[T]], object]) -> None:
        with self._tracker.changed:
            if not self.done():
                callbacks = self._tracker.callbacks
                return self._when_done(lambda it: callbacks.add(functools.partial(fn, it)))
        super().add_done_callback(fn)

    def _when_done(self, fn: Callable[[concurrent.futures.Future[T]], object]) -> None:
        """For our own callbacks, which run under the tracker's lock."""
        super().add_done_callback(fn)

    def running(self) -> bool:
        return not self.done() and self._job_state != "queued"

    def cancel(self) -> bool:
        """True once the server has taken the cancel; a running job then has its `stop_grace`."""
        if not self.done():
            self._canceller.cancel(self)
        return self.cancelled()

    def result(self, timeout: float | None = None) -> T:
        try:
            # The base class would take an exception whose len() is 0 for none.
            if (error := self.exception(timeout)) is not None:
                raise error
            return super().result()
        finally:
            # The exception's traceback would keep both, and so itself, alive.
            self = error = None  # type: ignore[assignment]

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._wait(timeout)
        return super().exception()

    def _wait(self, timeout: float | None) -> None:
        if not self._tracker.wait_for(self, timeout):
            job = f"Job {self._job.id[:8]} is still {self._job_state}" if self._job else ""
            raise concurrent.futures.TimeoutError(f"{job or 'The call is still being sent'}.")

    def _set_cancelled(self) -> None:
        super().cancel()
        self.set_running_or_notify_cancel()  # Only this wakes `wait` and `as_completed`.

    def _set_outcomes(self, outcomes: list[Outcome]) -> None:
        if not self._is_chunk and outcomes[0].error is not None:
            self.set_exception(outcomes[0].error)
        else:
            value: Any = outcomes if self._is_chunk else outcomes[0].value
            self.set_result(value)

    def _outcomes(self, size: int) -> list[Outcome]:
        """Of a chunk that is done. If its job failed as a whole, each item has that failure."""
        error = concurrent.futures.CancelledError() if self.cancelled() else self.exception()
        return (
            [Outcome(error=error)] * size
            if error is not None
            else cast("list[Outcome]", self.result())
        )

    def _ipython_display_(self) -> None:
        self.job._ipython_display_()

    def __repr__(self) -> str:
        state = "cancelled" if self.cancelled() else "finished" if self.done() else self._job_state
        job = f" of job {self._job.id[:8]}" if self._job else ""
        return printable(f"<Future{job} {state}>")

    def __reduce__(self) -> Any:
        raise TypeError("a future cannot travel; pass its result")
