"""Uploads calls and submits their jobs, in a thread, so that `submit` returns at once.

The calls that gather while one request is under way share the next upload and the next request.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import _submit
from .._errors import Error, NotFound
from .._io import iterate, run
from .._transport import Json, Transport
from ..packing import upload_files
from . import specs, threads
from .future import Future
from .pickling import MAX_IN_MEMORY, PickledCalls
from .remote import records
from .results import Reader
from .specs import Code
from .tracker import Tracker

MAX_BATCH = 100
MAX_CODE_TREES = 64

Submitted = list[tuple[Future[Any], Json]]


@dataclass(eq=False)
class Order:
    """One call with its future, or a map with a future for each trial."""

    name: str
    calls: PickledCalls
    code: Code
    spec: Json
    sweep: Json  # What a map adds to the spec.
    futures: Sequence[Future[Any]]

    @property
    def is_map(self) -> bool:
        return self.futures[0]._is_chunk

    @property
    def is_wanted(self) -> bool:
        return not self.futures[0].done()


class Sender:
    def __init__(self, tracker: Tracker) -> None:
        self._session = tracker.session
        self._code_trees: dict[object, str] = {}
        self._tracker = tracker
        self._waiting: deque[Order] = deque()
        self._worker = threads.Workers("send")

    def add(self, order: Order) -> None:
        self._waiting.append(order)
        self._worker.ensure(self._send_waiting)

    def _next_batch(self) -> list[Order]:
        """Each job copies the calls of its whole batch, so a batch is small."""
        batch = [self._waiting.popleft()]
        size = batch[0].calls.spool.tell()
        while self._waiting and len(batch) < MAX_BATCH and not batch[0].is_map:
            size += self._waiting[0].calls.spool.tell()
            if size > MAX_IN_MEMORY or self._waiting[0].is_map:
                break
            batch.append(self._waiting.popleft())
        return [order for order in batch if order.is_wanted]

    def _send_waiting(self) -> None:
        while self._waiting:
            if batch := self._next_batch():
                self._send(batch)

    def _send(self, batch: list[Order]) -> None:
        submitted: Submitted = []
        failure = None
        try:
            self._tracker.begin_submission()
            try:
                submitted = self._submit(batch)
            except NotFound as error:
                if error.code != "package_not_found":
                    raise
                self._code_trees.clear()  # The code went with the last job that used it.
                submitted = self._submit(batch)
        except BaseException as error:
            failure = error
        self._tracker.end_submission(submitted)
        if failure:
            self._fail(batch, failure)

    def _fail(self, orders: Sequence[Order], error: BaseException) -> None:
        if threads.is_exiting.is_set() and any(order.is_wanted for order in orders):
            message = f"A call of {orders[0].name} was not submitted. {error}"
            self._tracker.notices.add(message, code="not_submitted")
        self._tracker.fail([future for order in orders for future in order.futures], error)

    def _transport_for(self, batch: Sequence[Order]) -> Transport:
        """It stops a long upload once all its calls have been cancelled."""
        session = self._tracker.new_session()
        futures = [order.futures[0] for order in batch]

        def stop_if_unwanted(_: object) -> None:
            if all(future.done() for future in futures):
                session._abandoned.set()
                futures.clear()

        for future in list(futures):
            future._when_done(stop_if_unwanted)
        return Transport(session)

    def _submit(self, batch: list[Order]) -> Submitted:
        transport = self._transport_for(batch)
        if batch[0].is_map:
            return self._submit_map(batch[0], transport)
        code_trees = [self._upload_code(order.code, transport) for order in batch]
        files = specs.files_of_calls([it.calls for it in batch])
        calls_tree = upload_files(files, transport, "code")
        ready = {}
        for place, order in enumerate(batch):
            if self._commit(order):
                spec = specs.with_tree(order.spec, calls_tree, files)
                spec = specs.with_module(spec, code_trees[place])
                ready[order] = specs.for_call(spec, order.name, str(place), order.code.origins)
        if len(ready) > 1:
            jobs = run(_submit.post_batch(self._session, list(ready.values())))
        else:
            jobs = [run(_submit.post_job(self._session, it)) for it in ready.values()]
        return [(order.futures[0], job) for order, job in zip(ready, jobs, strict=True)]

    def _upload_code(self, code: Code, transport: Transport) -> str:
        if code.version not in self._code_trees:
            if len(self._code_trees) >= MAX_CODE_TREES:
                self._code_trees.clear()
            self._code_trees[code.version] = upload_files(code.files, transport, "code")
        return self._code_trees[code.version]

    def _submit_map(self, order: Order, transport: Transport) -> Submitted:
        files = order.code.files | specs.files_of_calls([order.calls])
        spec = specs.with_tree(order.spec, upload_files(files, transport, "code"), files)
        if not self._commit(order):
            return []
        spec = specs.for_call(spec, order.name, records.AS_TRIAL, order.code.origins)
        spec["sweep"] = {**order.sweep, "count": len(order.futures)}
        sweep = run(_submit.post_job(self._session, spec))
        try:
            pages = self._session.pages("/jobs", "jobs", {"parent": sweep["id"]})
            trials = {trial["index"]: trial for trial in iterate(pages)}
            if len(trials) != len(order.futures):
                raise Error("Some of its trials have been deleted.")
        except Error as error:
            error.args = (f"The map runs as job {sweep['id']}, but cannot be followed. {error}",)
            raise
        return [(future, trials[index]) for index, future in enumerate(order.futures)]

    def _commit(self, order: Order) -> bool:
        """After this, only the server can cancel it."""
        reader = Reader(self._session, order.calls.classes, order.code.origins)
        with self._tracker.changed:
            if not order.is_wanted:
                return False
            for future in order.futures:
                future._is_posted, future._reader = True, reader
            return True
