"""What a function or a module imports, and where this Python finds that, without running it."""

from __future__ import annotations

import ast
import dis
import functools
import importlib.util
import sys
import types
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

DYNAMIC_IMPORTERS = {"import_module", "__import__"}
# Tests under which a module's code does not run on the node, as `ast.unparse` writes them.
NEVER_TRUE = {"TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == '__main__'"}


def _imported(module: str, level: int, members: Iterable[str], package: str | None) -> set[str]:
    """Any member of `from a import b` may be a module. Those that are none are not found later."""
    try:
        name = importlib.util.resolve_name("." * level + module, package)
    except ImportError:
        return set()
    return {name, *(f"{name}.{member}" for member in members if member != "*")}


def _is_module_name(text: object) -> bool:
    return isinstance(text, str) and all(part.isidentifier() for part in text.split("."))


@functools.lru_cache(maxsize=4096)
def imports_of_code(code: types.CodeType, package: str | None) -> frozenset[str]:
    """From the bytecode, since a function that was typed at a prompt has no source."""
    names: set[str] = set()
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level, members = steps[place - 2].argval, steps[place - 1].argval
            names |= _imported(step.argval, level, members or (), package)
        elif isinstance(step.argval, str) and step.argval in DYNAMIC_IMPORTERS:
            argument = next((it for it in steps[place + 1 :] if it.opname != "PUSH_NULL"), step)
            if argument.opname == "LOAD_CONST" and _is_module_name(argument.argval):
                names.add(argument.argval)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            names |= imports_of_code(constant, package)
    return frozenset(names)


@dataclass(frozen=True)
class Source:
    imports: frozenset[str]
    # Its string constants if it uses `__file__`: they may name files beside it.
    file_names: frozenset[str]


def _nodes_that_run(tree: ast.AST) -> Iterator[ast.AST]:
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        is_dead = isinstance(node, ast.If) and ast.unparse(node.test) in NEVER_TRUE
        pending.extend(node.orelse if is_dead else ast.iter_child_nodes(node))  # type: ignore[attr-defined]


def read_source(path: Path, package: str) -> Source:
    status = path.stat()
    return _read_source(path, package, (status.st_mtime_ns, status.st_size))


@functools.lru_cache(maxsize=4096)
def _read_source(path: Path, package: str, version: object) -> Source:
    text = path.read_bytes()
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return Source(frozenset(), frozenset())  # If the node imports it, it says what is wrong.
    imports: set[str] = set()
    strings: set[str] = set()
    for node in _nodes_that_run(tree):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            members = [alias.name for alias in node.names]
            imports |= _imported(node.module or "", node.level, members, package)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if called in DYNAMIC_IMPORTERS and _is_module_name(node.args[0].value):
                imports.add(str(node.args[0].value))
    return Source(frozenset(imports), frozenset(strings if b"__file__" in text else ()))


@dataclass(frozen=True)
class Location:
    """A module has a file, a package has a file and folders, and a namespace has only folders."""

    file: Path | None
    folders: tuple[Path, ...]


def locate(name: str) -> Location | None:
    """Unlike `importlib.util.find_spec`, this imports no parent package."""
    loaded = getattr(sys.modules.get(name), "__dict__", {})
    if loaded.get("__name__") == name and loaded.get("__file__"):
        return _location(loaded["__file__"], loaded.get("__path__"))
    spec = _find_spec(name)
    if spec is None:
        return None
    return _location(spec.origin if spec.has_location else None, spec.submodule_search_locations)


def _location(file: str | None, folders: Iterable[str] | None) -> Location:
    return Location(
        Path(file).absolute() if file else None, tuple(Path(it).absolute() for it in folders or ())
    )


def _find_spec(name: str) -> ModuleSpec | None:
    parent_name, _, last = name.rpartition(".")
    parent = locate(parent_name) if parent_name else None
    if parent_name and not (parent and parent.folders):
        return None
    path = [str(folder) for folder in parent.folders] if parent else None
    for finder in sys.meta_path:
        # For a namespace under a dotted name, PathFinder would look for its parent in sys.modules.
        asked = last if finder is PathFinder else name
        spec = finder.find_spec(asked, path) if hasattr(finder, "find_spec") else None
        if spec:
            if parent and spec.origin is None and spec.submodule_search_locations is not None:
                folders = (folder / last for folder in parent.folders)
                spec.submodule_search_locations = [str(it) for it in folders if it.is_dir()]
            return spec
    return None
