"""Finds the part of a value that cannot be pickled, since pickle names only its type."""

from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

from .records import describe_error

MAX_DEPTH = 12


class Sink:
    def write(self, data: Any) -> None:
        pass


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _parts_of_function(function: types.FunctionType) -> Iterator[tuple[str, object]]:
    code, name = function.__code__, function.__name__
    for place, cell in enumerate(function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            yield f"variable {code.co_freevars[place]!r} of {name}'s closure", cell.cell_contents
    for variable in _names_in(code):
        if variable in function.__globals__:
            yield f"global {variable!r} that {name} uses", function.__globals__[variable]
    defaults = function.__defaults__ or ()
    for place, value in enumerate(defaults, code.co_argcount - len(defaults)):
        yield f"default of {name}'s parameter {code.co_varnames[place]!r}", value
    for parameter, value in (function.__kwdefaults__ or {}).items():
        yield f"default of {name}'s parameter {parameter!r}", value


def _parts_of(value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, types.FunctionType):
        yield from _parts_of_function(value)
    elif isinstance(value, types.MethodType):
        yield "its self", value.__self__
        yield "its code", value.__func__
    elif isinstance(value, functools.partial):
        yield "the partial's function", value.func
        yield from ((f"the partial's argument {i}", it) for i, it in enumerate(value.args, 1))
        yield from ((f"the partial's argument {k!r}", it) for k, it in value.keywords.items())
    elif isinstance(value, dict):
        yield from ((f"item {key!r:.60}", item) for key, item in value.items())
    elif isinstance(value, (list, tuple)):
        yield from ((f"item {place}", item) for place, item in enumerate(value))
    elif isinstance(value, type):
        for name, member in vars(value).items():
            if name != "_abc_impl":  # cloudpickle leaves it out.
                yield f"attribute {name!r}", member
    else:
        for name, member in getattr(value, "__dict__", {}).items():
            yield f"attribute {name!r}", member
        yield "its class", type(value)


def can_pickle(value: object, make_pickler: Callable[[Any], Any]) -> bool:
    try:
        make_pickler(Sink()).dump(value)
    except Exception:
        return False
    return True


def blame(
    label: str, value: object, error: BaseException, make_pickler: Callable[[Any], Any]
) -> str:
    """As in "argument 2 > attribute 'lock' (a lock): TypeError: ..."."""
    path, seen = [label], [value]
    while len(path) < MAX_DEPTH:
        for name, part in _parts_of(value):
            if not any(part is other for other in seen) and not can_pickle(part, make_pickler):
                path.append(name)
                seen.append(part)
                value = part
                break
        else:
            break
    return f"{' > '.join(path)}, of type {type(value).__name__} ({describe_error(error)})"
