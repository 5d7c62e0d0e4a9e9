"""The concurrent.futures.Executor that runs each call as a job."""

from __future__ import annotations

import concurrent.futures
import concurrent.futures.thread  # Its hook must run after ours at exit, since uploads use it.
import functools
import inspect
import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from .._errors import printable, warn
from .._spec import build_spec, invalid
from . import threads
from .cancelling import Canceller
from .future import Future
from .mapping import Results
from .pickling import PickledCalls
from .sender import Order, Sender
from .specs import SpecMaker
from .tracker import Tracker

if TYPE_CHECKING:
    from .._client import Client

P = ParamSpec("P")
T = TypeVar("T")

MAX_TRIALS = 100_000
MAX_NAME = 60

# Each future and each thread at work holds its canceller, even if the executor has been dropped.
_cancellers: weakref.WeakSet[Canceller] = weakref.WeakSet()


def _send_all_before_exit() -> None:
    """The jobs go on without us, but a call or a cancel that is still here would be lost."""
    threads.is_exiting.set()
    for canceller in list(_cancellers):
        canceller.wait_until_sent()


# The standard library's executors use this too. `atexit` comes too late for threads to work.
threading._register_atexit(_send_all_before_exit)  # type: ignore[attr-defined]
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cancellers.clear)


def _name_of(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__name__", None)
    name = name if isinstance(name, str) else type(function).__name__
    return " ".join(printable(name).split()).strip("<>")[:MAX_NAME] or "function"


def _check_function(function: object) -> None:
    if not callable(function):
        raise TypeError(
            f"An executor takes a function and its arguments, not a {type(function).__name__}. To "
            "run a command, use Client.submit."
        )
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(
            f"{_name_of(function)} is a generator, and a job returns only one value. Submit a "
            "function that returns a list of its items."
        )


class Executor(concurrent.futures.Executor):
    """Runs functions as jobs. The options are those of `Client.submit`, and apply to each call."""

    def __init__(self, client: Client, **options: Any) -> None:
        self._maker = SpecMaker(client._session, build_spec(options))
        self._tracker = Tracker(client)
        self._canceller = Canceller(self._tracker)
        self._sender = Sender(self._tracker)
        self._is_shut_down = False
        self._pid = os.getpid()
        _cancellers.add(self._canceller)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Pickles the call and reads its files now. A thread then sends it."""
        _check_function(fn)
        self._check_open()
        calls = PickledCalls()
        calls.add_record(fn, [(args, kwargs)])
        future: Future[T] = Future(self._tracker, self._canceller)
        self._send(fn, calls, [future])
        return future

    def map(  # type: ignore[override, unused-ignore]
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        buffersize: int | None = None,
    ) -> Results[T]:
        """One sweep, with a trial for each `chunksize` items. Returns once it is submitted."""
        deadline = None if timeout is None else time.monotonic() + timeout
        _check_function(fn)
        self._check_open()
        if not isinstance(chunksize, int) or chunksize < 1:
            raise invalid("chunksize", "It must be a whole number, and at least 1.")
        if buffersize is not None:
            raise invalid("buffersize", 'A map is sent whole. Use sweep={"parallel": N}.')
        calls, sizes = _pickle_map(fn, zip(*iterables, strict=False), chunksize)
        futures: list[Future[Any]] = [
            Future(self._tracker, self._canceller, is_chunk=True) for _ in sizes
        ]
        if futures:
            try:
                self._send(fn, calls, futures)
                futures[0].job  # noqa: B018 - A refusal must show even if nobody reads the results.
            except BaseException:
                self._canceller.cancel_all(futures)
                raise
        return Results(list(zip(futures, sizes, strict=True)), self._canceller, deadline)

    def _check_open(self) -> None:
        if os.getpid() != self._pid:
            raise RuntimeError("An executor's threads do not survive a fork. Make a new one here.")
        if self._is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")

    def _send(self, fn: object, calls: PickledCalls, futures: list[Future[Any]]) -> None:
        """Files are read here, not in the thread: the caller may edit them for the next call."""
        try:
            code = self._maker.find_code(calls.modules)
        except ImportError as error:
            return self._tracker.fail(futures, error)
        spec = self._maker.prepare_options()
        order = Order(_name_of(fn), calls, code, spec, self._maker.sweep, futures)
        with self._tracker.changed:
            self._check_open()
            self._sender.add(order)
            self._tracker.open.update(dict.fromkeys(order.futures))

    def _close(self) -> list[Future[Any]]:
        with self._tracker.changed:
            self._is_shut_down = True
            return list(self._tracker.open)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """As in the standard library, `cancel_futures` spares the calls that are running.

        `wait` also lasts until the jobs of cancelled futures have stopped, and callbacks have run.
        """
        futures = self._close()
        if cancel_futures:
            self._canceller.cancel_unstarted(futures)
        if wait:
            tracker = self._tracker
            tracker.notices.wait(lambda: not tracker.open and tracker.callbacks.have_run(), None)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Waits for all calls. Ctrl-C, or an asyncio task's cancellation, cancels them instead."""
        if kind and not issubclass(kind, Exception | SystemExit):
            return self._abort()
        try:
            count = sum(not (it.done() or it._is_doomed) for it in self._close())
            if kind and count:
                warn(
                    f"{kind.__name__} will be raised once the executor's {count} unfinished "
                    "job(s) have ended. Ctrl-C cancels them.",
                    code="executor_waits",
                )
            self.shutdown()
        except BaseException:
            self._abort()
            raise

    def _abort(self) -> None:
        self._canceller.cancel_all(self._close())
        self._canceller.wait_until_sent()

    def __reduce__(self) -> Any:
        raise TypeError("an executor cannot travel; the function can make its own")


def _pickle_map(
    function: object, items: Iterable[tuple[Any, ...]], chunksize: int
) -> tuple[PickledCalls, list[int]]:
    """Also gives the number of items in each trial."""
    calls, items = PickledCalls(), iter(items)
    sizes: list[int] = []
    calls.add_record(function, [])
    while chunk := [(args, {}) for args in itertools.islice(items, chunksize)]:  # type: ignore[var-annotated]
        if len(sizes) == MAX_TRIALS:
            raise invalid(
                "chunksize", f"A map has at most {MAX_TRIALS:,} jobs. Give each more items."
            )
        calls.add_record(None, chunk, first_item=len(sizes) * chunksize)
        sizes.append(len(chunk))
    return calls, sizes
