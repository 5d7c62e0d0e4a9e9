"""Warns where the node's copy of the caller's modules would not act as the caller's own does."""

from __future__ import annotations

import ast
import contextlib
import sys
import types
from collections import Counter
from collections.abc import Iterator, Mapping, ValuesView
from importlib.machinery import SourceFileLoader
from pathlib import Path

from .._errors import warn
from .needs import Needs

MAX_NAMED = 3
CONSTANT_TYPES = (bool, int, float, str, bytes, tuple, type(None))
READING_METHODS = {"get", "items", "keys", "values", "copy", "index"}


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


def _read_by(node: ast.AST) -> ast.AST | None:
    """The container that the node reads, if it can neither change it nor hand it on."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        return node.value
    if isinstance(node, ast.Attribute) and node.attr in READING_METHODS:
        return node.value
    if isinstance(node, ast.keyword) and node.arg is None:
        return node.value
    return node.iter if isinstance(node, ast.For | ast.comprehension) else None


def _names_set_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return [node.id]
    if isinstance(node, ast.alias):
        return [node.asname or node.name]
    is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    return [node.name] if is_definition else []  # type: ignore[attr-defined]


def _literals_in(tree: ast.Module) -> dict[str, object]:
    literals: dict[str, object] = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                with contextlib.suppress(ValueError, TypeError):
                    literals |= {name: ast.literal_eval(value)} if value else {}
    return literals


def _is_flat(value: object) -> bool:
    parts = value.values() if isinstance(value, dict) else value
    return isinstance(parts, list | ValuesView) and all(type(it) in CONSTANT_TYPES for it in parts)


def _constants_in(tree: ast.Module) -> dict[str, object]:
    """The literals that the module itself never changes, unlike a cache or a lazy value."""
    nodes = list(ast.walk(tree))
    stores = Counter(name for node in nodes for name in _names_set_by(node))
    read = set(map(_read_by, nodes))
    loads = (it for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load))
    exposed = {it.id for it in loads if it not in read}
    return {
        name: value
        for name, value in _literals_in(tree).items()
        if stores[name] == 1
        and not stores["*"]
        and (type(value) in CONSTANT_TYPES or (_is_flat(value) and name not in exposed))
    }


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
