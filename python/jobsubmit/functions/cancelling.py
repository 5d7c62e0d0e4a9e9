"""Cancels calls. A future counts as cancelled only once its job is certain not to go on."""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import _actions
from .._errors import JobWarning
from .._io import run
from .._replies import json_of
from .._transport import Transport
from .future import Future
from .threads import Workers
from .tracker import Tracker

# `cancel` may be called in an event loop. If the server takes longer, the request goes on behind.
CANCEL_WAIT = 5.0
MAX_IDS = 1000
NOT_STARTED = "queued,preparing"

Request = Callable[[Sequence[Future[Any]]], object]


class Canceller:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._transport = Transport(tracker.session)
        self._worker = Workers("cancel")
        self._unanswered = 0

    def wait_until_sent(self) -> None:
        """Until the server has answered every call and every cancel, or they have failed.

        The program is on its way out, so a warning that was turned into an error is only shown.
        """
        tracker = self._tracker
        while True:
            try:
                tracker.notices.wait(self._has_sent_all, None)
                return tracker.notices.flush()
            except JobWarning as warning:
                warnings.showwarning(warning, JobWarning, "jobsubmit", 0)

    def _has_sent_all(self) -> bool:
        return not self._unanswered and all(it._job or it.done() for it in self._tracker.open)

    def cancel(self, future: Future[Any]) -> None:
        if self._withdraw([future]):
            is_answered = self._in_background([future], self._cancel_job)
            self._wait(lambda: future.done() or is_answered.is_set())

    def cancel_all(self, futures: Iterable[Future[Any]]) -> None:
        """Does not wait. Each future is cancelled when its job has stopped."""
        if sent := self._withdraw(futures):
            for future in sent:
                future._is_doomed = True
            self._in_background(sent, self._cancel_jobs)

    def cancel_unstarted(self, futures: Iterable[Future[Any]]) -> None:
        if not (sent := self._withdraw(futures)):
            return
        counts: list[int] = []
        self._in_background(sent, lambda live: counts.append(self._cancel_jobs(live, NOT_STARTED)))
        self._wait(lambda: counts and sum(it.cancelled() for it in sent) >= counts[0])

    def _wait(self, is_over: Callable[[], object]) -> None:
        with self._tracker.changed:
            self._tracker.changed.wait_for(is_over, CANCEL_WAIT)

    def _withdraw(self, futures: Iterable[Future[Any]]) -> list[Future[Any]]:
        """Cancels those that have not been sent, and gives the others that are not complete."""
        futures = list(futures)
        with self._tracker.changed:
            for future in futures:
                if not future._is_posted:
                    self._tracker.complete(future, future._set_cancelled)
            return [it for it in futures if not it.done()]

    def _in_background(self, futures: Sequence[Future[Any]], request: Request) -> threading.Event:
        """The event is set once the request has been answered, or has failed."""
        is_answered = threading.Event()
        with self._tracker.changed:
            self._unanswered += 1
        self._worker.add(functools.partial(self._send, futures, request, is_answered))
        return is_answered

    def _send(
        self, futures: Sequence[Future[Any]], request: Request, is_answered: threading.Event
    ) -> None:
        tracker = self._tracker
        with tracker.changed:  # A request that makes their jobs may be under way.
            tracker.changed.wait_for(lambda: all(it._job or it.done() for it in futures))
            live = [it for it in futures if it._job and not it._has_ended]
        try:
            request(live)
        except Exception as error:
            job_id = live[0].job.id
            others = f" and {len(live) - 1} more" if len(live) > 1 else ""
            message = f"Job {job_id[:8]}{others} could not be cancelled, and may go on. {error}"
            tracker.notices.add(message, code="not_cancelled", job_id=job_id)
        finally:
            with tracker.changed:
                self._unanswered -= 1
                is_answered.set()
                tracker.changed.notify_all()

    def _cancel_job(self, live: Sequence[Future[Any]]) -> None:
        for future in live:
            run(_actions.act(self._tracker.session, future.job, "cancel"))
            if future.job._data["state"] in ("stopping", "cancelled"):
                self._tracker.complete(future, future._set_cancelled)

    def _cancel_jobs(self, live: Sequence[Future[Any]], states: str | None = None) -> int:
        # A map goes as its sweep, which would else be taken to have failed by its trials.
        jobs = [(it.job._data, it._is_chunk and not states) for it in live]
        ids = list({data["parent" if as_sweep else "id"] for data, as_sweep in jobs})
        count = 0
        for start in range(0, len(ids), MAX_IDS):
            body = {"ids": ids[start : start + MAX_IDS]}
            reply = self._transport.request(
                "POST", "/jobs/cancel", params={"state": states}, json=body
            )
            count += json_of(reply, "cancelled")["cancelled"]
        return count
