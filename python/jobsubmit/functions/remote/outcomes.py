"""Pickles what a call returned or raised."""

from __future__ import annotations

import contextlib
import pickle
import types
from collections.abc import Callable
from typing import IO, Any

import cloudpickle

from .records import Header, describe_error, finish_record, this_python


def callers_class(token: int) -> type:
    """Stands for a class that came by value. The caller's unpickler answers it with the original.

    Sent back by value, the class would overwrite the original's methods with copies, whose
    globals are no longer the caller's.
    """
    raise NotImplementedError


def rebuild_exception(kind: Any, base: Any, args: tuple[Any, ...]) -> Any:
    """Without the class's own __init__, whose parameters need not be the exception's `args`."""
    try:
        error = base.__new__(kind, *args)
    except TypeError:
        return kind(*args)  # An extension's class, which only its own __new__ can make.
    restore_attributes(error, {"args": args})
    with contextlib.suppress(TypeError):
        base.__init__(error, *args)
    return error


def restore_attributes(error: BaseException, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        object.__setattr__(error, name, value)  # The class may be a frozen dataclass.


def _builtin_base(error: BaseException) -> Any:
    return next(
        kind
        for kind in type(error).__mro__
        if kind.__module__ == "builtins" and issubclass(kind, BaseException)
    )


def _reduces_itself(error: BaseException) -> bool:
    kind, base = type(error), _builtin_base(error)
    return kind.__reduce__ is not base.__reduce__ or kind.__reduce_ex__ is not base.__reduce_ex__


def _reduce_exception(error: BaseException, keep: Callable[[Any], Any]) -> tuple[Any, ...]:
    base = _builtin_base(error)
    _, args, *state = base.__reduce__(error)
    attributes = dict(state[0] or {}) if state else {}
    attributes.pop("args", None)  # AttributeError repeats them there.
    for kind in type(error).__mro__:
        for name, member in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(member, types.MemberDescriptorType) and hasattr(error, name):
                attributes[name] = getattr(error, name)
    kept = {name: keep(value) for name, value in attributes.items()}
    arguments = (type(error), base, tuple(map(keep, args)))
    return rebuild_exception, arguments, kept, None, None, restore_attributes


class OutcomePickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any, writer: OutcomeWriter, is_lenient: bool = False) -> None:
        super().__init__(file, protocol=pickle.HIGHEST_PROTOCOL)
        self.writer = writer
        self.is_lenient = is_lenient

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if id(obj) in self.writer.class_tokens:
            return callers_class, (self.writer.class_tokens[id(obj)],)
        if kind is types.CodeType and self.writer.callers_python != this_python():
            raise pickle.PicklingError(
                f"code of {this_python()} would crash the caller's {self.writer.callers_python}"
            )
        if issubclass(kind, BaseException) and (self.is_lenient or not _reduces_itself(obj)):
            return _reduce_exception(obj, self.keep)
        return super().reducer_override(obj)

    def keep(self, part: Any) -> Any:
        """An exception that holds a socket is worth more without it than not at all."""
        if not self.is_lenient:
            return part
        from .blame import can_pickle

        return part if can_pickle(part, self.writer.make_pickler) else repr(part)


class OutcomeWriter:
    """Writes one record for each call."""

    def __init__(self, file: IO[bytes], callers_python: str, class_tokens: dict[int, int]) -> None:
        self.file = file
        self.callers_python = callers_python
        self.class_tokens = class_tokens

    def make_pickler(self, file: Any) -> OutcomePickler:
        return OutcomePickler(file, self)

    def write_value(self, value: object) -> None:
        try:
            self._write(value, {"type": type(value).__name__})
        except Exception as error:
            from .blame import blame

            culprit = blame("the value that it returned", value, error, self.make_pickler)
            raise pickle.PicklingError(
                f"The function ran, but the node cannot pickle {culprit}."
            ) from None

    def write_error(self, error: BaseException, traceback: str) -> None:
        header = {"error": describe_error(error), "traceback": traceback}
        for is_lenient in (False, True):
            with contextlib.suppress(Exception):
                return self._write(error, header, is_lenient)
        stand_in = f"The function raised {header['error']}, which the node cannot pickle."
        self._write(pickle.PicklingError(stand_in), header)

    def _write(self, value: object, header: Header, is_lenient: bool = False) -> None:
        start = self.file.tell()
        try:
            OutcomePickler(self.file, self, is_lenient).dump(value)
        except Exception:
            self.file.seek(start)
            self.file.truncate()
            raise
        finish_record(self.file, start, header)
        self.file.flush()  # Or a process that the next call forks would write it again.
