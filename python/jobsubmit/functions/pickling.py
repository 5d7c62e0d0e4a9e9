"""Pickles calls, and notes on the way which modules the node will need for them."""

from __future__ import annotations

import io
import linecache
import os
import pickle
import sys
import tempfile
import types
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

import cloudpickle

from .decorators import CACHED_FUNCTION, reduce_decorated
from .imports import imports_of_code
from .remote import records
from .remote.blame import blame

MAX_IN_MEMORY = 1 << 20
HIDDEN_NAME = "<dynamic-code>"

Arguments = tuple[tuple[Any, ...], Mapping[str, Any]]


class Spool:
    """Bytes that move from memory to a temporary file once they are many."""

    def __init__(self) -> None:
        self._file: IO[bytes] = io.BytesIO()
        self._path: Path | None = None
        self._size = 0

    def write(self, data: Any) -> None:
        self._size += memoryview(data).nbytes
        if self._size > MAX_IN_MEMORY and isinstance(self._file, io.BytesIO):
            earlier = self._file.getvalue()
            descriptor, name = tempfile.mkstemp(prefix="jobsubmit-call-")
            self._file, self._path = os.fdopen(descriptor, "wb"), Path(name)
            weakref.finalize(self, _remove, self._file, self._path)
            self._file.write(earlier)
        # An array in Fortran's order comes as a buffer that a file does not take.
        self._file.write(data.raw() if isinstance(data, pickle.PickleBuffer) else data)

    def tell(self) -> int:
        return self._size

    def finish(self) -> Path | bytes:
        if self._path is None:
            return cast(io.BytesIO, self._file).getvalue()
        self._file.close()
        return self._path


def _remove(file: IO[bytes], path: Path) -> None:
    file.close()
    path.unlink(missing_ok=True)


@dataclass
class PickledCalls:
    """Records, with all that the caller must remember of them."""

    spool: Spool = field(default_factory=Spool)
    ends: list[int] = field(default_factory=list)
    modules: set[str] = field(default_factory=set)
    classes: dict[int, type] = field(default_factory=dict)

    def add_record(
        self, function: object, calls: Iterable[Arguments], first_item: int | None = None
    ) -> None:
        """`function` is None in a record that has only items of a map, from `first_item` on."""
        start = self.spool.tell()
        # One pickler keeps objects shared between the parts, and one dump for each lets both
        # sides say which part is at fault.
        pickler = CallPickler(self.spool)
        if function is not None:
            _dump(pickler, function, records.describe_key(None))
        keys: list[list[int | str]] = []
        for number, (args, kwargs) in enumerate(calls):
            item = "" if first_item is None else f" of item {first_item + number}"
            parts: dict[int | str, Any] = {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]
            for key, value in parts.items():
                _dump(pickler, value, records.describe_key(key) + item)
            keys.append(list(parts))
        pickler.dump((dict(pickler.classes), dict(pickler.globals_of_main)))
        header = {
            "python": records.this_python(),
            "has_code": pickler.has_code,
            "has_function": function is not None,
            "calls": keys,
            "sources": pickler.sources,
        }
        records.finish_record(cast(IO[bytes], self.spool), start, header)
        self.ends.append(self.spool.tell())
        self.modules |= pickler.modules
        self.classes.update(pickler.classes)


def _dump(pickler: CallPickler, value: object, label: str) -> None:
    try:
        pickler.dump(value)
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise  # Our own file is at fault, not the value.
        raise pickle.PicklingError(
            f"Cannot pickle {blame(label, value, error, CallPickler)}. Make such an object inside "
            "the function."
        ) from error


def _reduce_code(code: types.CodeType, cloudpickles_way: Any) -> tuple[Any, ...]:
    """cloudpickle drops the file's name, without which a traceback cannot show the lines."""
    make, fields = cloudpickles_way(code)
    return make, tuple(
        code.co_filename if type(it) is str and it == HIDDEN_NAME else it for it in fields
    )


class CallPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=5)
        self.modules: set[str] = set()
        self.classes: dict[int, type] = {}  # Those that travel by value.
        self.globals_of_main: dict[str, object] = {}
        self.sources: dict[str, dict[int, str]] = {}
        self.has_code = False

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if kind in (types.FunctionType, CACHED_FUNCTION) or issubclass(kind, type):
            self._note_if_global_of_main(obj)
        if decorated := reduce_decorated(obj):
            return decorated
        reduced = super().reducer_override(obj)
        if kind is types.CodeType:
            self.has_code = True
            self._note_source(obj)
            return _reduce_code(obj, self.dispatch_table[kind])
        elif issubclass(kind, types.ModuleType):
            self.modules.add(obj.__name__)
        elif reduced is NotImplemented:
            # Functions, classes and whatever else pickle finds again by its name are callable.
            # Of any other object, the class or the function that rebuilds it comes here next.
            module = getattr(obj, "__module__", None) if callable(obj) else None
            self.modules.add(module if isinstance(module, str) else kind.__module__)
        elif kind is types.FunctionType:
            self.modules |= imports_of_code(obj.__code__, obj.__globals__.get("__package__"))
        elif len(reduced) > 2:  # It has state, unlike the built-in types that have no name.
            self.classes[id(obj)] = obj
        return reduced

    def _note_if_global_of_main(self, obj: Any) -> None:
        name = getattr(obj, "__qualname__", "")
        if vars(sys.modules["__main__"]).get(name) is obj and obj.__module__ == "__main__":
            self.globals_of_main[name] = obj

    def _note_source(self, code: types.CodeType) -> None:
        lines = linecache.getlines(code.co_filename)
        last = max((line for _, _, line in code.co_lines() if line), default=0)
        for number in range(max(code.co_firstlineno, 1), min(last, len(lines)) + 1):
            self.sources.setdefault(code.co_filename, {})[number] = lines[number - 1]
