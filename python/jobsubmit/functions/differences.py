"""Warns where the node's copy of the caller's modules would not act as the caller's own does."""

from __future__ import annotations

import ast
import contextlib
import sys
import types
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.machinery import SourceFileLoader
from pathlib import Path

from .._errors import warn
from .needs import Needs

MAX_NAMED = 3
CONSTANT_TYPES = (bool, int, float, str, bytes, tuple, type(None))


def _codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from _codes_in(constant)


def _codes_of(namespace: Mapping[str, object], depth: int = 2) -> Iterator[types.CodeType]:
    """Of its functions, its classes' methods, and the functions that those wrap."""
    for value in list(namespace.values()):
        kind = type(value)  # Unlike isinstance, this wakes no lazy proxy.
        if kind is types.FunctionType:
            yield value.__code__  # type: ignore[attr-defined]
        if depth and (kind is types.FunctionType or issubclass(kind, type)):
            yield from _codes_of(vars(value), depth - 1)


def _constants_in(tree: ast.Module) -> dict[str, object]:
    """The names that the module sets only once, to a literal."""
    stores: Counter[str] = Counter()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            stores[node.id] += 1
        elif isinstance(node, ast.alias):
            if node.name == "*":
                return {}
            stores[node.asname or node.name] += 1
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            stores[node.name] += 1
    constants = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and stores[name] == 1:
                    with contextlib.suppress(ValueError, TypeError):
                        constants[name] = ast.literal_eval(value)
    return {name: it for name, it in constants.items() if type(it) in CONSTANT_TYPES}


class Comparison:
    """Of a loaded module with its source. Only its constants are compared anew for each call."""

    def __init__(self, module: types.ModuleType, source: bytes) -> None:
        self.source, self.spec = source, module.__spec__  # A reload makes a new spec.
        self._loaded = vars(module)
        file = str(module.__file__)
        try:
            tree = ast.parse(source)
            codes = set(_codes_in(compile(tree, file, "exec", dont_inherit=True)))
        except (SyntaxError, ValueError):
            tree, codes = ast.Module([], []), set()  # The node will say what is wrong.
        self._constants = _constants_in(tree)
        # A reload leaves behind the functions that the file no longer has.
        names = {code.co_name for code in codes}
        self._edited = [
            code.co_name
            for code in _codes_of(self._loaded)
            if code.co_filename == file and code.co_name in names and code not in codes
        ]

    def differing(self) -> list[str]:
        changed = [
            name
            for name, value in self._constants.items()
            if type(loaded := self._loaded.get(name, value)) is not type(value)
            or repr(loaded) != repr(value)
        ]
        return sorted({*self._edited, *changed})


def _some_of(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


class Differences:
    """Tells one executor's user of each difference once."""

    def __init__(self) -> None:
        self._comparisons: dict[str, Comparison] = {}
        self._told: set[object] = set()

    def warn_of(self, needs: Needs, contents: Mapping[str, Path | bytes]) -> None:
        if needs.left_out:
            self._warn_once(
                f"The call goes without {_some_of(sorted(needs.left_out))}: too much data to "
                "travel with its modules.",
                code="files_left_out",
                hint="If the function reads that data, give it a working_dir or a dataset.",
            )
        for name, path in needs.sources.items():
            source = contents.get(path)
            if isinstance(source, bytes) and (differing := self._compare(name, source)):
                self._warn_once(
                    f"The node imports {name} from its file, which differs from the module that is "
                    f"loaded here in {_some_of(differing)}.",
                    code="module_differs",
                    hint="If you have edited the file, reload the module. If the program has set "
                    "a variable of it, set that in the function, or pass it as an argument.",
                )

    def _compare(self, name: str, source: bytes) -> list[str]:
        module = sys.modules.get(name)
        # Another loader, such as pytest's, may have rewritten the code.
        if module is None or type(getattr(module, "__loader__", None)) is not SourceFileLoader:
            return []
        known = self._comparisons.get(name)
        if known is None or known.source != source or known.spec is not module.__spec__:
            known = self._comparisons[name] = Comparison(module, source)
        return known.differing()

    def _warn_once(self, message: str, code: str, hint: str) -> None:
        if message not in self._told:
            warn(message, code=code, hint=hint)
            self._told.add(message)  # Not if it was raised, or the next call would go through.
