"""Brings jobs' warnings to the thread that waits, without one for each of a thousand jobs."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from .._errors import JobWarning, warn
from .threads import start

# `as_completed` and asyncio wait where we cannot see it, so after so long a timer warns instead.
WAITERS_TURN = 1.0
# While a job has a warning that was told, others of that code are gathered for so long.
REPEAT_AFTER = 60.0


@dataclass
class Notice:
    message: str
    hint: str | None
    told_at: float | None = None


class Notices:
    def __init__(self, changed: threading.Condition) -> None:
        self._changed = changed
        self._by_code: dict[str, dict[str, Notice]] = {}
        self._raised: list[JobWarning] = []  # By a filter that makes them errors, in the timer.
        self._timer_due = math.inf

    def add(
        self, message: str, *, code: str, job_id: str | None = None, hint: str | None = None
    ) -> None:
        with self._changed:
            notices = self._by_code.setdefault(code, {})
            known = notices.get(job_id or "")
            # Nothing clears an outage, which is of no job, so the next must replace it.
            if known is None or (job_id is None and known.told_at):
                notices[job_id or ""] = Notice(message, hint)
                self._changed.notify_all()
                self._set_timer(WAITERS_TURN)

    def clear(self, job_id: str, code: str | None = None) -> None:
        with self._changed:
            for its_code, notices in self._by_code.items():
                if code in (None, its_code) and job_id in notices:
                    del notices[job_id]
                    self._set_timer(WAITERS_TURN)

    def wait(self, is_over: Callable[[], bool], timeout: float | None) -> bool:
        """Issues warnings in this thread meanwhile. Says whether it is over."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            with self._changed:
                if is_over():
                    return True
                if self._raised:
                    raise self._raised.pop(0)
                issue = self._take_due()
                left = deadline - time.monotonic()
                if not issue and left <= 0:
                    return False
                if not issue:
                    self._changed.wait(min(left, WAITERS_TURN))  # Or Windows would miss Ctrl-C.
            if issue:
                issue()

    def flush(self) -> None:
        self.wait(lambda: False, 0)

    def _take_due(self) -> Callable[[], None] | None:
        now = time.monotonic()
        for code, notices in self._by_code.items():
            last = max((it.told_at for it in notices.values() if it.told_at), default=-math.inf)
            untold = {key: it for key, it in notices.items() if not it.told_at}
            if untold and now - last >= REPEAT_AFTER:
                for notice in untold.values():
                    notice.told_at = now
                job_id, first = next(iter(untold.items()))
                more = f" It holds for {len(untold) - 1} more jobs too." if len(untold) > 1 else ""
                return lambda: warn(
                    first.message + more, code=code, job_id=job_id or None, hint=first.hint
                )
        return None

    def _set_timer(self, seconds: float) -> None:
        if time.monotonic() + seconds < self._timer_due:
            self._timer_due = time.monotonic() + seconds
            start(threading.Timer(seconds, self._tell_unheard))

    def _tell_unheard(self) -> None:
        while True:
            with self._changed:
                issue = self._take_due()
                if not issue:
                    self._timer_due = math.inf
                    if any(
                        not it.told_at for each in self._by_code.values() for it in each.values()
                    ):
                        self._set_timer(REPEAT_AFTER / 4)
                    return
            try:
                issue()
            except JobWarning as error:
                with self._changed:
                    self._raised.append(error)
                    self._changed.notify_all()
