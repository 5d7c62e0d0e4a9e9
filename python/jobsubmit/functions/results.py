"""Fetches a finished job's outcomes and unpickles them. Only its own future comes here."""

from __future__ import annotations

import copy
import importlib
import os
import pickle
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any

from .._errors import JobFailed, NotFound, Unavailable, printable
from .._io import iterate, run
from .._job_view import failure_of, title_of
from .._transport import Json, Outage, Session
from .remote import plain, records
from .specs import Origins

MAX_IN_MEMORY = 8 << 20
MAX_PINS_NAMED = 12


@dataclass
class Outcome:
    value: Any = None
    error: BaseException | None = None


class RemoteTraceback(Exception):
    """The cause of an exception that a function raised: its traceback on the node."""


class OutcomeUnpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], classes: Mapping[int, type]) -> None:
        super().__init__(file)
        self._classes = classes

    def find_class(self, module: str, name: str) -> Any:
        if module != f"{records.PACKAGE}.outcomes":
            return super().find_class(module, name)
        if name == "callers_class":
            return self._classes.__getitem__
        return getattr(importlib.import_module(f"{records.__package__}.outcomes"), name)


def _download(session: Session, path: str, file: IO[bytes]) -> None:
    """Goes on where it was cut. A finished job's outputs do not change."""
    outage = Outage(session, patient=True)
    while True:
        headers = {"Range": f"bytes={file.tell()}-"} if file.tell() else None
        response = run(session.request("GET", path, headers=headers, patient=True, stream=True))
        if response.status_code != 206:
            file.truncate(file.seek(0))
        try:
            for chunk in iterate(session.chunks(response)):
                file.write(chunk)
                outage.end()
            return
        except Unavailable as error:
            run(outage.wait_out(error))


def _hint(header: records.Header, origins: Origins) -> str | None:
    error = header["error"]
    if "ModuleNotFoundError: " in error and origins.pinned is None:
        return "This executor names its own environment, so that must have all that the call needs."
    if "ModuleNotFoundError: " in error:
        return (
            "The job got the packages that are installed here and that the call's code imports. "
            "Import this one in the function, or give the executor all of them as pip=[...]."
        )
    for path in origins.left_out if error.startswith("FileNotFoundError") else ():
        if path in error:
            return (
                f"{path} is past the limits on data that travels with modules. Use working_dir, "
                "or a dataset."
            )
    return None


def _with_traceback(error: BaseException, header: records.Header, job: Json) -> BaseException:
    where = f"in job {title_of(job)}:\n\n{header['traceback'].rstrip()}"
    # The class may be a frozen dataclass.
    object.__setattr__(error, "__cause__", RemoteTraceback(printable(where)))
    return error


def _add_hint(error: BaseException, hint: str) -> None:
    """Python shows notes from 3.11, and IPython before that too."""
    notes = [*getattr(error, "__notes__", ()), f"hint: {hint}"]
    object.__setattr__(error, "__notes__", notes)


@dataclass
class Reader:
    session: Session
    classes: Mapping[int, type]
    origins: Origins

    def read(self, job: Json) -> list[Outcome]:
        """One for each of the job's calls. Raises JobFailed if the runner did not finish."""
        failure = failure_of(job)
        if failure and (failure.kind, failure.exit_code) != ("exit", 1):
            raise self._explained(failure)
        if not failure and (values := plain.read(job["result"])):
            return [Outcome(copy.deepcopy(values[0]))]
        rank = (job["failure"]["rank"] or 0) if failure else 0
        name = f"rank-{rank}/{records.OUTCOMES}" if rank else records.OUTCOMES
        with tempfile.SpooledTemporaryFile(MAX_IN_MEMORY) as file:
            try:
                _download(self.session, f"/jobs/{job['id']}/outputs/{name}", file)
            except NotFound as error:
                if error.code == "job_not_found":
                    raise
                raise failure or _never_returned(job) from None
            outcomes = self._read_all(file, job)
        if failure and (rank or not any(it.error is not None for it in outcomes)):
            raise next((it.error for it in outcomes if it.error is not None), failure)
        return outcomes

    def _explained(self, failure: JobFailed) -> JobFailed:
        if failure.kind == "setup" and self.origins.pinned:
            pins = ", ".join(self.origins.pinned[:MAX_PINS_NAMED])
            more = ", ..." if len(self.origins.pinned) > MAX_PINS_NAMED else ""
            failure.args = (
                f"{failure}\nThe job asked for this Python's own versions ({pins}{more}). If the "
                "node cannot get them, give the executor pip=[...].",
            )
        return failure

    def _read_all(self, file: IO[bytes], job: Json) -> list[Outcome]:
        outcomes = []
        end = file.seek(0, os.SEEK_END)
        while end:
            header = records.open_record(file, end)
            end = file.tell()
            outcomes.append(self._read_one(file, header, job))
        return outcomes[::-1]

    def _read_one(self, file: IO[bytes], header: records.Header, job: Json) -> Outcome:
        try:
            value = OutcomeUnpickler(file, self.classes).load()
        except Exception as cause:
            what = (
                f"raised {header['error']}" if "error" in header else f"returned a {header['type']}"
            )
            value = pickle.UnpicklingError(
                f"The function {what}, which cannot be rebuilt here "
                f"({records.describe_error(cause)})."
            )
            if "error" not in header:
                value.__cause__ = cause
                return Outcome(error=value)
        if "error" not in header:
            return Outcome(value)
        if not isinstance(value, BaseException):
            value = pickle.UnpicklingError(
                f"The function raised {header['error']}, which is rebuilt as no exception."
            )
        if hint := _hint(header, self.origins):
            _add_hint(value, hint)
        return Outcome(error=_with_traceback(value, header, job))


def _never_returned(job: Json) -> JobFailed:
    return JobFailed(
        f"Job {title_of(job)} left no value: it exited before its function returned, as by "
        "os._exit(0), or its result was changed afterwards.",
        job_id=job["id"],
        kind="exit",
        exit_code=0,
    )
