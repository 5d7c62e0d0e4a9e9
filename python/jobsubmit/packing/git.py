"""Git is asked only for what its files do not plainly say, and need not be installed."""

from __future__ import annotations

import os
import posixpath
import subprocess
from functools import cached_property

from .ignore import Rules
from .paths import portable, with_slash

# Inside a hook, these would point git at another repository than the folder's.
_MISLEADING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def ask(folder: bytes, *arguments: str) -> bytes:
    """What git prints in the folder, where it changes nothing. Empty if it fails or cannot run."""
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.fsmonitor=", *arguments],
            cwd=os.fsdecode(folder),
            env={name: value for name, value in os.environ.items() if name not in _MISLEADING},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=60,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return b""


def ask_lines(folder: bytes, *arguments: str) -> list[bytes]:
    """For arguments that have -z."""
    return ask(folder, *arguments).split(b"\0")[:-1]


def find_top(folder: bytes) -> bytes | None:
    while not os.path.exists(with_slash(folder) + b".git"):
        if os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)
    return folder


def _user_rules_path(top: bytes) -> bytes:
    if answer := ask(top, "config", "--path", "core.excludesFile"):
        return os.path.join(top, answer.strip())
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return portable(os.path.join(settings, "git", "ignore"))


def _repository_rules_path(top: bytes) -> bytes:
    # In a submodule or a linked work tree, .git is a file that points elsewhere.
    is_plain = os.path.isdir(os.path.join(top, b".git"))
    answer = b"" if is_plain else ask(top, "rev-parse", "--git-path", "info/exclude")
    return os.path.join(top, answer.strip() or b".git/info/exclude")


class Repository:
    """One repository, or the lack of one, as seen from a folder."""

    def __init__(self, folder: bytes) -> None:
        self._folder = folder
        self._top = find_top(folder)

    def rules_from_above(self) -> Rules:
        """The user's, the repository's, and those of the .gitignore files of parent folders."""
        top = self._top
        if top is None:
            return Rules()
        user = _user_rules_path(top)
        rules = Rules().with_file(top, user, user)
        rules = rules.with_file(top, _repository_rules_path(top), b".git/info/exclude")
        folder = top
        for name in filter(None, self._folder[len(top) :].split(b"/")):
            file = with_slash(folder) + b".gitignore"
            rules = rules.with_file(folder, file, file)
            folder = with_slash(folder) + name
            rule = rules.match(folder, True)
            # A folder that the user names although it is ignored counts as outside the repository.
            if rule and not rule.negated:
                return Rules()
        return rules

    @cached_property
    def _tracked(self) -> set[bytes]:
        tracked: set[bytes] = set()
        for path in ask_lines(self._folder, "ls-files", "-z") if self._top else ():
            while path and path not in tracked:
                tracked.add(path)
                path = posixpath.dirname(path)
        return tracked

    def tracks(self, path: bytes) -> bool:
        """A file, or a folder that holds one. False wherever git cannot be asked."""
        return path[len(with_slash(self._folder)) :] in self._tracked
