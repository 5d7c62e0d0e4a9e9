"""Turns pickled calls into jobs' specs."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import _submit
from .._errors import NotFound, Unavailable
from .._io import run
from .._local_files import pack, with_stand_ins
from .._spec import invalid
from .._transport import Json, Session, Transport
from . import runtime
from .differences import Differences
from .needs import Needs
from .pickling import PickledCalls
from .remote import records
from .snapshots import Snapshots

Files = dict[str, Path | bytes]

COMMAND = ["python3", "-c", f"from {records.PACKAGE}.runner import main; main()"]
OWN_ENVIRONMENTS = ("pip", "conda", "project", "script", "image")
# Over this size a node shares a working dir between jobs, while it copies a module for each.
SHARED_SIZE = 64 << 20


@dataclass(frozen=True)
class Origins:
    """How a job got its code, for the hints that go with its failures."""

    pinned: Sequence[str] | None = None  # None if it has an environment of its own.
    left_out: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Code:
    """All that a call imports, as it was when the call was made."""

    files: Files
    origins: Origins
    version: object  # Equal for equal files.


def files_of_calls(calls: Sequence[PickledCalls]) -> Files:
    """All their records as one file. Calls that have outgrown memory come only one at a time."""
    parts = [it.spool.finish() for it in calls]
    ends, start = [], 0
    for it in calls:
        ends += [records.END.pack(start + end) for end in it.ends]
        start += it.spool.tell()
    in_memory = b"".join(part for part in parts if isinstance(part, bytes))
    return {
        f"{records.CALLS_FOLDER}/records": in_memory or parts[0],
        f"{records.CALLS_FOLDER}/ends": b"".join(ends),
    }


def _size(content: Path | bytes) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def _version(content: Path | bytes) -> object:
    if isinstance(content, bytes):
        return content
    status = content.stat()
    return content, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _check(session: Session, options: Json, sweep: Json) -> None:
    """Has the server refuse a wrong option now, and not in each future."""
    run(_submit.complete(session, options))
    draft = with_stand_ins({**options, "entrypoint": COMMAND})
    draft.update({"sweep": {**sweep, "count": 1}} if sweep else {})
    now, params = time.monotonic(), {"dry_run": True}
    try:
        run(session.request("POST", "/jobs", params=params, json=draft, deadline=now))
    except Unavailable:
        pass  # The calls wait for the server in their own thread, and not in an event loop.
    except NotFound as error:
        if error.code != "package_not_found":  # A stand-in's, once all the rest has been read.
            raise


class SpecMaker:
    """Holds an executor's options, and reads the files for each of its calls."""

    def __init__(self, session: Session, options: Json) -> None:
        if "entrypoint" in options:
            raise invalid("entrypoint", "An executor's jobs run the functions that you submit.")
        self.sweep = options.pop("sweep", {})
        if not isinstance(self.sweep, dict) or self.sweep.keys() - {"parallel", "max_failures"}:
            raise invalid("sweep", "It takes only parallel and max_failures, which apply to map.")
        if options or self.sweep:
            _check(session, options, self.sweep)
        if "JOBSUBMIT_JOB_ID" in os.environ:
            # Nobody watches a function's own waits, so a deadlock must end as an exception.
            options.setdefault("on_unschedulable", "fail")
        self._options = options
        self._base = Path.cwd()
        self._environment = options.get("runtime_env", {})
        self._transport = Transport(session)
        self._snapshots = Snapshots()
        self._differences = Differences()

    def prepare_options(self) -> Json:
        """Each time anew, since the working dir may have changed."""
        spec = {**self._options, "entrypoint": COMMAND}
        return pack(self._transport, [spec], self._base, is_batch=False)[0]

    def find_code(self, modules: Iterable[str]) -> Code:
        pins = not any(key in self._environment for key in OWN_ENVIRONMENTS)
        builds_project = "project" in self._environment
        needs = Needs(modules, pins, builds_project)
        # What the node builds of a project has its compiled parts, so that goes first.
        place = f"{records.PACKAGE}/{records.SPARE_MODULES if builds_project else records.MODULES}"
        own = {path: self._snapshots.take(it) for path, it in needs.files.items()}
        self._differences.warn_of(needs, own)
        files: Files = {f"{place}/{path}": it for path, it in own.items()}
        files.update(runtime.runner_files())
        if needs.uses_jobsubmit:
            files.update(runtime.client_files())
        origins = Origins(needs.requirements if pins else None, frozenset(needs.left_out))
        return Code(files, origins, frozenset((path, _version(it)) for path, it in files.items()))


def with_tree(spec: Json, tree: str, files: Files) -> Json:
    environment = spec.get("runtime_env", {})
    if "working_dir" in environment or sum(map(_size, files.values())) <= SHARED_SIZE:
        return with_module(spec, tree)
    return {**spec, "runtime_env": {**environment, "working_dir": tree, "subdir": "."}}


def with_module(spec: Json, tree: str) -> Json:
    environment = spec.get("runtime_env", {})
    modules = [*environment.get("py_modules", ()), tree]
    return {**spec, "runtime_env": {**environment, "py_modules": modules}}


def for_call(spec: Json, name: str, place: str, origins: Origins) -> Json:
    environment = dict(spec["runtime_env"])
    if origins.pinned:
        environment["pip"] = list(origins.pinned)
    # Those bring their own Python, which the runner checks.
    if not environment.keys() & {"conda", "image"}:
        environment.setdefault("python", f"{sys.version_info.major}.{sys.version_info.minor}")
    flags = [records.HAS_SECRETS] if spec.get("secrets") else []
    return {
        "name": name,
        **spec,
        "entrypoint": [*COMMAND, place, *flags],
        "runtime_env": environment,
    }
