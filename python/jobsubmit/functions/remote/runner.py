"""The job's program: rebuilds the calls, makes them, and leaves their outcomes.

It exits with 1 if a call raised, so that the job's state is true and `retries` applies. Every
call pays for what this imports, so whatever only a failure needs is imported there.
"""

from __future__ import annotations

import linecache
import os
import pickle
import sys
import types
from importlib.machinery import ModuleSpec
from typing import IO, TYPE_CHECKING, Any

from . import plain, records
from .records import Header

if TYPE_CHECKING:
    from .outcomes import OutcomeWriter

HERE = os.path.dirname(os.path.abspath(__file__))
OLDEST_PYTHON = (3, 8)  # For cloudpickle, and pickle's protocol 5.
PLACE_VARIABLE = "JOBSUBMIT_FUNCTION_PLACE"
THREADS_GRACE = 30.0


def _extend_path() -> None:
    """The working dir stays first, and the job's own Python processes find the same modules."""
    modules = os.path.join(HERE, records.MODULES)
    sys.path.insert(1, modules)
    # These serve only where the job's environment has nothing of the same name.
    spares = (os.path.join(HERE, it) for it in (records.SPARE_MODULES, records.CLIENT_LIBRARIES))
    sys.path.extend(filter(os.path.exists, spares))
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [os.getcwd(), modules, os.environ.get("PYTHONPATH")])
    )


def _find_calls() -> str:
    folders = (os.path.abspath(os.path.join(it, records.CALLS_FOLDER)) for it in sys.path)
    return next(folder for folder in folders if os.path.isdir(folder))


def _wrong_python(callers: str) -> str:
    return (
        f"The call was pickled by {callers}, and the job has {records.this_python()}, which cannot "
        f"run its code. Give the job's image or environment {callers}, or call from "
        f"{records.this_python()}."
    )


class Calls:
    """The function, and the arguments of each call that this job makes."""

    def __init__(self, place: str) -> None:
        self.place = place
        self.function: Any = None
        self.arguments: list[tuple[list[Any], dict[str, Any]]] = []
        self.class_tokens: dict[int, int] = {}
        self.globals_of_main: dict[str, Any] = {}
        self._classes: list[type] = []  # So that their ids stay theirs.
        self._folder = _find_calls()
        is_trial = place == records.AS_TRIAL
        numbers = [0, int(os.environ["JOBSUBMIT_INDEX"]) + 1] if is_trial else [int(place)]
        with open(os.path.join(self._folder, "ends"), "rb") as file:
            ends = file.read()
        self._ends = [records.END.unpack_from(ends, it * records.END.size)[0] for it in numbers]
        with self._open() as file:
            last = records.open_record(file, self._ends[-1])
        self.count = len(last["calls"])
        self.callers_python: str = last["python"]

    def _open(self) -> IO[bytes]:
        return open(os.path.join(self._folder, "records"), "rb")

    def load(self) -> None:
        with self._open() as file:
            for end in self._ends:
                self._load_record(file, records.open_record(file, end))

    def _load_record(self, file: IO[bytes], header: Header) -> None:
        if header["has_code"] and self.callers_python != records.this_python():
            raise pickle.UnpicklingError(_wrong_python(self.callers_python))
        _lend_sources(header["sources"])
        unpickler = pickle.Unpickler(file)
        if header["has_function"]:
            self.function = _load(unpickler, None)
        for keys in header["calls"]:
            values = {key: _load(unpickler, key) for key in keys}
            keywords = {key: values.pop(key) for key in keys if isinstance(key, str)}
            self.arguments.append((list(values.values()), keywords))
        classes, globals_of_main = unpickler.load()
        self.globals_of_main.update(globals_of_main)
        for token, kind in classes.items():
            self.class_tokens[id(kind)] = token
            self._classes.append(kind)


def _load(unpickler: pickle.Unpickler, key: int | str | None) -> Any:
    try:
        return unpickler.load()
    except Exception as error:
        raise pickle.UnpicklingError(
            f"The node cannot rebuild {records.describe_key(key)} "
            f"({records.describe_error(error)})."
        ) from error


def _lend_sources(sources: dict[str, dict[int, str]]) -> None:
    """So that a traceback shows the lines of a script or a cell, which the node lacks."""
    for name, lent in sources.items():
        known = dict(enumerate(linecache.cache[name][2], 1)) if name in linecache.cache else {}  # type: ignore[misc]
        known.update(lent)
        lines = [known.get(number, "\n") for number in range(1, max(known) + 1)]
        linecache.cache[name] = (0, None, lines, name)


def _call(function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    pid = os.getpid()
    try:
        value = function(*args, **kwargs)
    except SystemExit as error:
        if os.getpid() != pid:  # A forked child must leave the outcome to its parent.
            os._exit(error.code if isinstance(error.code, int) else int(error.code is not None))
        raise
    if isinstance(value, types.CoroutineType):
        import asyncio

        return asyncio.run(value)
    return value


def _report(error: BaseException) -> str:
    """Prints the traceback, from which the node makes the failure's message and hint."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    os.write(2, text.encode(errors="backslashreplace"))
    return text


class Outcomes:
    """Their file gets its name only once it is whole: a function may end the process."""

    def __init__(self, calls: Calls, may_use_result: bool) -> None:
        self.has_error = False
        self._calls = calls
        self._rank = int(os.environ["JOBSUBMIT_RANK"])
        self._may_use_result = may_use_result and calls.count == 1
        self._folder = os.environ["JOBSUBMIT_OUTPUT_DIR"]
        self._writer: OutcomeWriter | None = None

    def _open(self) -> OutcomeWriter:
        if self._writer is None:
            from .outcomes import OutcomeWriter

            file = open(os.path.join(self._folder, ".partial-outcomes"), "wb")  # noqa: SIM115
            calls = self._calls
            self._writer = OutcomeWriter(file, calls.callers_python, calls.class_tokens)
        return self._writer

    def add_value(self, value: object) -> None:
        if self._rank > 0:  # Only rank 0's counts. This keeps the place of the errors.
            self._open().write_value(None)
        elif not (self._may_use_result and plain.write(value)):
            self._open().write_value(value)
            if self._may_use_result:
                plain.write_likeness(value)

    def add_error(self, error: BaseException, count: int = 1) -> None:
        self.has_error = True
        text = _report(error)
        for _ in range(count):
            self._open().write_error(error, text)

    def close(self) -> None:
        if self._writer:
            self._writer.file.close()
            name = os.path.join(self._folder, records.OUTCOMES)
            os.rename(self._writer.file.name, name)


def _fill_main(calls: Calls) -> None:
    """`multiprocessing` sends a script's functions and classes to a child by their names there."""
    main = sys.modules["__main__"]
    vars(main).update(calls.globals_of_main)
    if calls.globals_of_main:
        main.__spec__ = ModuleSpec(f"{__package__}.spawned", None)
        os.environ[PLACE_VARIABLE] = calls.place


def _limit_wait_for_threads(status: int) -> None:
    """Python's exit waits for a thread that the function left behind, and so would its future."""
    threading = sys.modules.get("threading")
    if threading is None:
        return

    def left_behind() -> list[str]:
        others = (it for it in threading.enumerate() if it is not threading.main_thread())
        return [it.name for it in others if not it.daemon]

    def end() -> None:
        names = ", ".join(left_behind())
        if names:
            print(f"jobsubmit: Ending threads that outlived the function: {names}", file=sys.stderr)
            sys.stdout.flush()
            os._exit(status)

    if left_behind():
        timer = threading.Timer(THREADS_GRACE, end)
        timer.daemon = True
        timer.start()


def _run(calls: Calls, outcomes: Outcomes) -> None:
    try:
        calls.load()
    except pickle.UnpicklingError as error:
        return outcomes.add_error(error, calls.count)
    _fill_main(calls)
    for args, kwargs in calls.arguments:
        try:
            outcomes.add_value(_call(calls.function, args, kwargs))
        except BaseException as error:
            outcomes.add_error(error)


def main() -> None:
    place, *flags = sys.argv[1:]
    del sys.argv[1:]
    calls = Calls(place)
    if sys.version_info < OLDEST_PYTHON:
        raise RuntimeError(_wrong_python(calls.callers_python))
    _extend_path()
    outcomes = Outcomes(calls, may_use_result=records.HAS_SECRETS not in flags)
    _run(calls, outcomes)
    outcomes.close()
    _limit_wait_for_threads(int(outcomes.has_error))
    sys.exit(int(outcomes.has_error))
