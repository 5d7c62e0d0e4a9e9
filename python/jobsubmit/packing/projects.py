"""What the server must know of a project, a script or a lock, since it never looks into files.

The node reads them in full, with runtime_env/project/, and names what is wrong with them.
"""

from __future__ import annotations

import glob
import os
import re
import sys
from dataclasses import dataclass
from typing import Any

from .._errors import InvalidArgument
from .code import Code
from .paths import from_spec, real, relative_to, with_slash
from .problems import invalid, shown
from .requirements import Scan
from .text import read_text

_PROJECT_TABLES = ("project", "build-system", "dependency-groups", "tool.uv", "tool.poetry")
_BLOCK_START = re.compile(r"^# /// script[ \t]*$", re.M)
_BLOCK = re.compile(r"\n((?:#(?: .*|[ \t]*)\n)*)# ///[ \t]*$", re.M)


@dataclass
class Findings:
    python: object = None  # The range that the files require.
    needs_projects: bool = False  # A worker of release 0.1.0 would misread the project.


def _parse(text: str, path: bytes, key: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        return dict(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise invalid(f"{shown(path)}: {error}.", f"runtime_env.{key}") from None


def _get(table: object, path: str) -> Any:
    for key in path.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _read_needed(code: Code, path: bytes, key: str) -> str:
    if not os.path.isfile(path):
        name = shown(relative_to(code.start, path) or path)
        raise invalid(f"There is no {name} in the working dir.", f"runtime_env.{key}")
    code.require(path, key)
    return read_text(path)


def has_inline_metadata(text: str) -> bool:
    return bool(_BLOCK_START.search(text))


def read_script(code: Code, name: str) -> Findings:
    path = code.locate(name)
    text = _read_needed(code, path, "script")
    start = _BLOCK_START.search(text)
    block = start and _BLOCK.match(text, start.end())
    if not block:
        raise invalid(
            f"{name} has no block from '# /// script' to '# ///', with '# ' before each line. Add "
            f"one with `uv add --script {name} PACKAGE`, or use `pip`.",
            "runtime_env.script",
        )
    # Blank lines keep the script's own numbers in an error.
    toml = "\n" * text.count("\n", 0, block.start(1)) + re.sub("(?m)^# ?", "", block[1])
    metadata = _parse(toml, from_spec(name), "script")
    if code.is_wanted(path + b".lock"):
        code.require(path + b".lock", "script")
    lines = "\n".join(_strings(metadata.get("dependencies")))
    Scan(code, "script").text(lines, f"The dependencies of {name}")
    return Findings(metadata.get("requires-python"))


def read_pylock(code: Code, path: bytes, key: str) -> Findings:
    head = _read_needed(code, path, key).partition("\n[[packages]]")[0]
    return Findings(_parse(head, path, key).get("requires-python"))


def _metadata(folder: bytes) -> dict[str, Any] | None:
    path = with_slash(folder) + b"pyproject.toml"
    return _parse(read_text(path), path, "project") if os.path.isfile(path) else None


def _metadata_of_other(folder: bytes) -> dict[str, Any] | None:
    try:
        return _metadata(folder)
    except InvalidArgument:
        return None


def _matching(root: bytes, patterns: object) -> list[bytes]:
    full = (os.path.join(glob.escape(root), from_spec(it)) for it in _strings(patterns))
    found = (path for pattern in full for path in sorted(glob.glob(pattern, recursive=True)))
    return [real(path) for path in found if os.path.isdir(path)]


def _workspace_members(project: bytes) -> list[bytes]:
    """Of the nearest uv workspace, unless a plain project comes first. Its root is the first."""
    folder = project
    while True:
        metadata = _metadata_of_other(folder)
        if (workspace := _get(metadata, "tool.uv.workspace")) is not None:
            excluded = _matching(folder, _get(workspace, "exclude"))
            included = _matching(folder, _get(workspace, "members"))
            members = [folder, *(member for member in included if member not in excluded)]
            return members if project in members else []
        is_other_project = folder != project and _get(metadata, "project") is not None
        if is_other_project or os.path.dirname(folder) == folder:
            return []
        folder = os.path.dirname(folder)


def _python_range(metadata: object, members: list[bytes]) -> object:
    """As in uv, it has to suit all members. Poetry's is the narrower one, for which it locks."""
    ranges = _strings([_get(_metadata_of_other(it), "project.requires-python") for it in members])
    return (
        ",".join(dict.fromkeys(ranges))
        or _get(metadata, "tool.poetry.dependencies.python")
        or _get(metadata, "project.requires-python")
    )


def _check_root(code: Code, root: bytes, folder: bytes) -> None:
    if root != folder and relative_to(code.root, root) is None:
        raise invalid(
            f"The project is a member of the uv workspace {shown(root)}, whose lock and other "
            "members would not be sent. Give that as the working_dir, with "
            f'subdir="{shown(relative_to(root, folder) or b".")}".',
            "runtime_env.project",
        )


def read_project(code: Code, env: dict[str, Any]) -> Findings:
    folder = code.locate(env["project"])
    metadata, members = _metadata(folder), _workspace_members(folder)
    root = members[0] if members else folder
    _check_root(code, root, folder)
    locks = (root + b"/uv.lock", folder + b"/poetry.lock", folder + b"/pylock.toml")
    lock = next(filter(code.is_wanted, locks), None)
    is_described = any(_get(metadata, table) is not None for table in _PROJECT_TABLES)
    if not (is_described or lock or os.path.isfile(folder + b"/setup.py")):
        raise invalid(
            f"{shown(folder)} has no pyproject.toml with a [project], and no setup.py.",
            "runtime_env.project",
        )
    code.require(folder + (b"/setup.py" if metadata is None else b"/pyproject.toml"), "project")
    code.require(root + b"/pyproject.toml", "project")
    python = _python_range(metadata, members)
    if lock:
        code.require(lock, "project")
    if lock == locks[2]:
        of_lock = read_pylock(code, lock, "project").python
        python = python or of_lock
    # Any option beside a lock may be one of uv's own, which a worker of 0.1.0 drops.
    options = _strings(env.get("pip_options"))
    has_options = any(lock or re.match("--(extra|group)([ =]|$)", it) for it in options)
    is_plain = lock in (None, locks[0]) and root == folder and metadata is not None
    return Findings(python, not is_plain or has_options or bool(env.get("extras")))
