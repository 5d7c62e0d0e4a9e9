"""Threads that exist only while they have work, so that an idle executor holds none."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable

is_exiting = threading.Event()


def start(thread: threading.Thread) -> bool:
    thread.daemon = True
    try:
        thread.start()
    except RuntimeError:
        # Python 3.12 starts none at its exit, when the last calls are sent and nobody waits.
        if not is_exiting.is_set():
            raise
        return False
    return True


class Workers:
    """Runs tasks in order, on at most `most` threads. One that raises does not stop the rest."""

    def __init__(self, name: str, most: int = 1) -> None:
        self._name, self._most = f"jobsubmit-{name}", most
        self._lock = threading.RLock()  # A finalizer may add a task at any point.
        self._tasks: deque[Callable[[], object]] = deque()
        self._count = 0

    def add(self, task: Callable[[], object]) -> None:
        with self._lock:
            self._tasks.append(task)
            if self._count < self._most:
                self._count += start(threading.Thread(target=self._work, name=self._name))

    def ensure(self, task: Callable[[], object]) -> None:
        """Has the task begin once more after now, for a task that does all the work it finds."""
        with self._lock:
            if not self._tasks:
                self.add(task)

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._tasks:
                    self._count -= 1
                    return
                task = self._tasks.popleft()
            try:
                task()
            except BaseException:
                logging.getLogger("concurrent.futures").exception("exception in %s", self._name)
