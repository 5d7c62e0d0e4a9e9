"""Pickles what functools' decorators make of a script's functions, which cloudpickle cannot.

The functions that rebuild them are nested, so that they go by value and the node needs no client.
"""

from __future__ import annotations

import functools
import types
from typing import Any

CACHED_FUNCTION = type(functools.cache(len))
DISPATCHERS_CODE = functools.singledispatch(len).__code__  # type: ignore[attr-defined]

Reduced = tuple[Any, ...]


def _goes_by_value(function: Any) -> bool:
    return function.__module__ == "__main__" or "<" in getattr(function, "__qualname__", "<")


def _reduce_cached(function: Any) -> Reduced:
    def cache(wrapped: Any, parameters: dict[str, Any]) -> Any:
        return functools.lru_cache(**parameters)(wrapped)

    return cache, (function.__wrapped__, function.cache_parameters())


def _reduce_dispatcher(function: Any) -> Reduced:
    def register(dispatcher: Any, registry: dict[type, Any]) -> None:
        for kind, implementation in registry.items():
            dispatcher.register(kind, implementation)

    registry = dict(function.registry)
    return functools.singledispatch, (function.__wrapped__,), registry, None, None, register


def reduce_decorated(obj: Any) -> Reduced | None:
    kind = type(obj)
    if kind is functools.cached_property:  # Until Python 3.12 it holds a lock.
        return kind, (obj.func,), {"attrname": obj.attrname}
    if kind is CACHED_FUNCTION and _goes_by_value(obj):
        return _reduce_cached(obj)
    if kind is types.FunctionType and obj.__code__ is DISPATCHERS_CODE and _goes_by_value(obj):
        return _reduce_dispatcher(obj)
    return None
