"""Requirements: inlining a file that is not sent, and finding the local files that they need."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator

from .code import Code
from .paths import from_spec, name_of, real
from .problems import invalid, shown, warn_of_files
from .text import read_text

_FIELD = "runtime_env.pip"
_DEEPEST = 16
_INCLUDE = re.compile(r"(?:--requirement|-r)[ \t=]*(.*)")
_FILE_OPTION = re.compile(
    r"(--requirement|--constraint|--editable|--find-links|-[rcef])[ \t=]*(.*)"
)
_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
# Files of other kinds, by name and by text. runtime_env/manifests.c has the node's advice on each.
_OTHER_NAMES = (
    *("*.py", "*.py.lock", "pyproject.toml", "setup.cfg", "uv.lock", "uv.toml", "pylock.*toml"),
    *("poetry.lock", "poetry.toml", "Pipfile", "Pipfile.lock", "pdm*.lock", "hatch.toml"),
    *("pixi.lock", "pixi.toml", "tox.ini", "environment.y*ml", "*conda-lock.y*ml", "meta.yaml"),
    *("recipe.yaml", "anaconda-project*.yml", "conda-project.yml"),
)
_OTHER_TEXT = re.compile(r"^(@EXPLICIT|# \$ conda create --name|dependencies:|lock-version)", re.M)


def is_pylock(path: str) -> bool:
    return fnmatch.fnmatchcase(path.rpartition("/")[2], "pylock.*toml")


def _read(path: bytes) -> str:
    text, name = read_text(path), os.fsdecode(name_of(path))
    if _OTHER_TEXT.search(text) or any(fnmatch.fnmatchcase(name, it) for it in _OTHER_NAMES):
        raise invalid(
            f"{shown(path)} is no requirements file. A project goes in `project`, a script in "
            "`script` and a conda environment in `conda`. Have any other tool export a "
            "requirements.txt.",
            _FIELD,
        )
    return text


def _refers_to_local_file(line: str) -> bool:
    option = _FILE_OPTION.match(line)
    rest = option[2] if option else line
    word = re.split("[ \t;]", rest)[0]
    if word[:1] in "/#$-" or "://" in word or (option and " @ " in rest):
        return False
    is_distribution = word.endswith((".whl", ".tar.gz", ".zip"))
    return bool(option) or word.startswith(".") or "/" in word or is_distribution


def inline(path: bytes, depth: int = 0) -> list[str]:
    """The lines of a file that is not sent, and of those that it includes."""
    if depth > _DEEPEST:
        raise invalid(f"{shown(path)} includes itself through -r.", _FIELD)
    lines = []
    for number, line in enumerate(_read(path).rstrip(" \t\n\v\f").split("\n"), 1):
        bare = line.strip(" \t\v\f")
        if not _refers_to_local_file(bare):
            lines.append(line.rstrip(" \t\v\f"))
        elif included := _INCLUDE.match(bare):
            name = from_spec(included[1].partition("#")[0].strip())
            lines += inline(real(os.path.join(os.path.dirname(path), name)), depth + 1)
        else:
            raise invalid(
                f"{shown(path)}, line {number}, refers to another local file, which the job would "
                "not have. Send the folder that holds them both as the working_dir.",
                _FIELD,
            )
    return lines


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Joined where they are continued and without comments, each with its number."""
    joined, first = "", 1
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = "" if line.lstrip().startswith("#") else line.rstrip(" \t")
        joined += line.removesuffix("\\")
        if not line.endswith("\\"):
            if bare := re.split(r"(?:^|[ \t])#", joined)[0].strip():
                yield first, bare
            joined, first = "", number + 1


def _local_path(requirement: str) -> str | None:
    """What a requirement installs from, unless that is an index or the network."""
    target = re.sub(r"^[^/:@]*@", "", requirement.partition(";")[0]).strip()
    target = re.sub(r"\[[^\[]*\]$", "", target)
    if target.startswith("file:"):
        return re.sub("^file:(//)?", "", target).partition("#")[0]
    is_path = target.startswith(".") or "/" in target or target.endswith(_ARCHIVES)
    return target if is_path and ":" not in target else None


def _first_word(text: str) -> str:
    try:
        return shlex.split(text)[0]
    except (ValueError, IndexError):
        return text


class Scan:
    """Follows requirements to local files, which must be sent. Without `code` there are none."""

    def __init__(self, code: Code | None, key: str) -> None:
        self._code, self._key = code, key
        self._seen: set[bytes] = set()

    def _find(self, path: str) -> bytes | None:
        if not self._code or not os.path.exists(found := self._code.locate(path)):
            return None
        self._code.require(found, self._key)
        return found

    def file(self, path: str, where: str = "") -> None:
        found = self._find(path)
        if not found or not os.path.isfile(found):
            problem = f"There is no requirements file {path} in the working dir."
            raise invalid(f"{where}: {problem}" if where else problem, f"runtime_env.{self._key}")
        if found not in self._seen:
            self._seen.add(found)
            text = _read(found)
            if not where and not text.strip():
                warn_of_files(f"{path} is empty, so nothing is installed.")
            self.text(text, path, path[: path.rfind("/") + 1])

    def text(self, text: str, label: str, folder: str = "") -> None:
        """`folder` is that of its file in the job, with a slash."""
        for number, line in _logical_lines(text):
            where = f"{label}, line {number}"
            if option := _FILE_OPTION.match(line):
                self._option(option[1].lstrip("-")[0], _first_word(option[2]), where, folder)
            elif not line.startswith("-"):
                self._package(_local_path(line.partition(" --")[0]), where)

    def _option(self, letter: str, value: str, where: str, folder: str) -> None:
        if letter == "e":
            bare = None if ":" in value else re.split(r"[\[ ;]", value)[0]
            self._package(_local_path(value) or bare, where)
        elif value.startswith("/") or "://" in value or "${" in value:
            return
        elif letter == "f":
            # The folder is looked for beside its file first.
            if not self._find(folder + value):
                self._find(value)
        else:
            self.file(folder + value, where)

    def _package(self, path: str | None, where: str) -> None:
        if not path or "${" in path:
            return
        if path.startswith("/"):
            warn_of_files(
                f"{where}: {path} does not travel with the job, so the setup fails unless the "
                "node has that path. Write NAME==VERSION, or a relative path."
            )
        elif not self._find(path):
            warn_of_files(f"{where}: there is no {path} in the working dir.")
