"""Follows all of an executor's jobs, and completes their futures.

One stream of events tells of all jobs at once. Beside it, one job at a time is long-polled: that
is how the server learns that a job waits for its children, which it needs to find a deadlock.
A job's events are deleted with it, perhaps unread, so all jobs are also looked up in turn.
"""

from __future__ import annotations

import functools
import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from .. import _events
from .._errors import Error, Unavailable
from .._io import iterate, run
from .._job import Job
from .._job_view import title_of
from .._replies import json_of
from .._transport import Json, Outage, Session
from .._watch import Watch, tell
from .callbacks import Callbacks
from .future import Future
from .notices import Notices
from .threads import Workers

if TYPE_CHECKING:
    from .._client import Client

FETCHING_THREADS = 4
# A job that ends sooner is never polled, so that a thousand short ones cost few requests.
POLL_DELAY = 0.25
LONG_POLL = 10.0
AUDIT_EVERY = 10.0
AUDIT_SIZE = 20
# So that calls in a row share one stream.
LINGER = 5.0
STATE_AFTER = {"job.preparing": "preparing", "job.running": "running", "job.retrying": "queued"}


def _note_state(future: Future[Any], state: str) -> None:
    """The job's `repr` shows it at once, and its properties fetch the rest."""
    future._job_state = state
    if (job := future._job) and not job._data["done"]:
        job._update({**job._data, "state": state, "waiting": None})
        job._seen_at = -math.inf


class Tracker:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.changed = threading.Condition()
        self.notices = Notices(self.changed)
        self.callbacks = Callbacks(self.changed)
        self.session = self.new_session()
        # Until both the future is complete and its job has ended, in the order of submission.
        self.open: dict[Future[Any], None] = {}
        self._live: dict[str, Future[Any]] = {}
        self._awaited: list[Future[Any]] = []
        self._cursor: str | None = None  # None while nothing listens.
        self._early: list[Json] | None = None  # Events since a submission began.
        self._has_gap = False  # Some of those were lost.
        self._unaudited: deque[Future[Any]] = deque()
        self._audited_at = time.monotonic()
        self._listener = Workers("events")
        self._poller = Workers("poll")
        self._fetchers = Workers("results", FETCHING_THREADS)

    def new_session(self) -> Session:
        """For our threads, which a warning that is turned into an error must not stop."""
        session = self._client._session.blocking()
        session.warn = self.notices.add
        return session

    def wait_for(self, future: Future[Any], timeout: float | None) -> bool:
        self._awaited.append(future)
        try:
            return self.notices.wait(future.done, timeout)
        finally:
            self._awaited.remove(future)

    # Submitting, which one thread does at a time.

    def begin_submission(self) -> None:
        """From here on no event is missed, even one that comes ahead of the job's id."""
        with self.changed:
            self._early, self._has_gap = [], False
            if self._cursor is not None:
                return
        cursor = run(_events.cursor(self.session))
        with self.changed:
            self._cursor = cursor
            self._listener.add(self._listen)

    def end_submission(self, submitted: Sequence[tuple[Future[Any], Json]]) -> None:
        with self.changed:
            for future, data in submitted:
                future._job = Job(self._client, data)
                self._live[data["id"]] = future
                self._note_job(future, data)
                if data["warnings"] and not data["done"]:
                    tell(Job(self._client, data), warn=self.notices.add)
            early, self._early = self._early or [], None
            for event in early:
                self._note_event(event)
            if self._has_gap:
                self._look_up([future for future, _ in submitted])
            self.changed.notify_all()
        self._poller.ensure(self._poll)

    # Completing.

    def complete(self, future: Future[Any], action: Callable[[], None]) -> None:
        """The first action to come counts."""
        with self.changed:
            if not future.done():
                action()
            if future._job is None or future._has_ended:
                self.open.pop(future, None)
            self.changed.notify_all()

    def fail(self, futures: Iterable[Future[Any]], error: BaseException) -> None:
        with self.changed:
            for future in futures:
                self._forget(future)
                self.complete(future, functools.partial(future.set_exception, error))

    def _lose(self, future: Future[Any], error: BaseException) -> None:
        """Fails one whose job cannot be looked up, unless its end has been heard of meanwhile."""
        with self.changed:
            if not future._has_ended:
                self.fail([future], error)

    def _forget(self, future: Future[Any]) -> None:
        future._has_ended = True
        if future._job:
            self._live.pop(future._job.id, None)
            self.notices.clear(future._job.id)

    def _finish(self, future: Future[Any]) -> None:
        assert future._job and future._reader
        try:
            if not future._job._data["done"]:
                future._job._update(self._get(future._job.id))
            outcomes = future._reader.read(future._job._data)
        except BaseException as error:
            return self.fail([future], error)
        self.complete(future, functools.partial(future._set_outcomes, outcomes))

    # Hearing of jobs, under the lock.

    def _note_end(self, future: Future[Any], state: str) -> None:
        if future._job and not future._has_ended:
            self._forget(future)
            _note_state(future, state)
            if state == "cancelled" or future.done():
                self.complete(future, future._set_cancelled)
            else:
                self._fetchers.add(functools.partial(self._finish, future))

    def _note_job(self, future: Future[Any], data: Json) -> None:
        assert future._job
        if data["done"]:
            future._job._update(data)
            self._note_end(future, data["state"])
        elif future._job_state == "queued" and data["state"] != "queued":
            _note_state(future, data["state"])

    def _note_event(self, event: Json) -> None:
        future, kind, data = self._live.get(event["job_id"]), event["type"], event["data"]
        if future is None or future._job is None:
            if self._early is not None:
                self._early.append(event)
            return
        future._job._seen_at = -math.inf
        if kind in STATE_AFTER:
            _note_state(future, STATE_AFTER[kind])
        elif kind == "job.finished":
            self._note_end(future, data["state"])
        elif kind == "job.warning":
            message = f"Job {title_of(future._job._data)}: {data['message']}"
            self.notices.add(message, code=data["code"], job_id=future._job.id, hint=data["hint"])
        elif kind == "job.warning_cleared":
            self.notices.clear(future._job.id, data["code"])

    def _look_up(self, futures: Iterable[Future[Any]]) -> None:
        for future in futures:
            self._fetchers.add(functools.partial(self._look_up_one, future))

    # The threads that hear.

    def _get(self, job_id: str) -> Json:
        return json_of(run(self.session.request("GET", f"/jobs/{job_id}", patient=True)), "done")

    def _look_up_one(self, future: Future[Any]) -> None:
        try:
            data = self._get(future.job.id)
        except Exception as error:
            return self._lose(future, error)
        with self.changed:
            self._note_job(future, data)

    def _listen(self) -> None:
        outage = Outage(self.session, patient=True)
        while True:
            try:
                try:
                    return self._read_events(outage)
                except Unavailable as error:
                    if self._stops_listening():
                        return
                    run(outage.wait_out(error))
                except Error as error:
                    if error.status != 410:
                        raise
                    self._skip_lost_events()
            except Exception as error:
                # As when the token is revoked. The jobs go on, but we can no longer follow them.
                with self.changed:
                    self._cursor, self._has_gap = None, True
                    return self.fail(list(self._live.values()), error)

    def _read_events(self, outage: Outage) -> None:
        last_busy = time.monotonic()
        with closing(iterate(_events.read_messages(self.session, self._cursor))) as messages:
            for message in messages:
                outage.end()
                with self.changed:
                    last_busy = time.monotonic() if self._live else last_busy
                    self._cursor = message.get("id", self._cursor)
                    if message.get("data"):
                        self._note_event(json.loads(message["data"]))
                if time.monotonic() - last_busy > LINGER and self._stops_listening():
                    return

    def _stops_listening(self) -> bool:
        with self.changed:
            if not self._live and self._early is None:
                self._cursor = None
            return self._cursor is None

    def _skip_lost_events(self) -> None:
        cursor = run(_events.cursor(self.session))
        with self.changed:
            self._cursor, self._has_gap = cursor, True
            self._look_up(self._live.values())

    def _choose_polled(self) -> Future[Any] | None:
        with self.changed:
            awaited = (it for it in list(self._awaited) if it._job and not it._has_ended)
            return next(awaited, None) or next(iter(self._live.values()), None)

    def _poll(self) -> None:
        while future := self._choose_polled():
            time.sleep(POLL_DELAY)
            job = Job(self._client, future.job._data)
            watch = Watch(self.session, job, warn=self.notices.add)
            try:
                while future is self._choose_polled():
                    run(watch.poll(LONG_POLL))
                    with self.changed:
                        self._note_job(future, job._data)
                        if future._has_ended:
                            self.notices.clear(job.id)
                        self._audit()
                    time.sleep(POLL_DELAY)
            except Exception as error:
                self._lose(future, error)
        self._unaudited.clear()

    def _audit(self) -> None:
        if time.monotonic() - self._audited_at < AUDIT_EVERY:
            return
        self._audited_at = time.monotonic()
        self._unaudited = self._unaudited or deque(self._live.values())
        chosen: list[Future[Any]] = []
        while self._unaudited and len(chosen) < AUDIT_SIZE:
            if not (future := self._unaudited.popleft())._has_ended:
                chosen.append(future)
        self._look_up(chosen)
