"""Runs the user's done callbacks in a thread of their own, so that none can hold up a future."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable

from .threads import Workers


class Callbacks:
    def __init__(self, changed: threading.Condition) -> None:
        self._changed = changed
        self._worker = Workers("callbacks")
        self._unfinished = 0
        self._thread: threading.Thread | None = None

    def add(self, callback: Callable[[], object]) -> None:
        with self._changed:
            self._unfinished += 1
            self._worker.add(functools.partial(self._run, callback))

    def have_run(self) -> bool:
        """A callback that shuts the executor down must not wait for itself."""
        return not self._unfinished or self._thread is threading.current_thread()

    def _run(self, callback: Callable[[], object]) -> None:
        self._thread = threading.current_thread()
        try:
            callback()
        finally:
            with self._changed:
                self._unfinished -= 1
                self._changed.notify_all()
