"""What git knows of a folder: its commit, and what it has not really brought there."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from . import git
from .entries import Entry, Kind
from .paths import with_slash
from .problems import shown

_PATHS_SHOWN = 3
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_POINTER_SIZES = range(126, 143)  # Three lines: that version, a SHA-256 and a size.


@dataclass
class Checkout:
    commit: str | None = None  # None outside a repository, or if it tracks nothing in the folder.
    branch: str | None = None
    is_dirty: bool = False
    may_hide_changes: bool = False  # Git was told not to look at some files.
    warnings: list[str] = field(default_factory=list)


def _warning(problem: str, paths: list[bytes], remedy: str) -> list[str]:
    names = ", ".join(map(shown, paths[:_PATHS_SHOWN]))
    more = f" and {len(paths) - _PATHS_SHOWN} more" if len(paths) > _PATHS_SHOWN else ""
    return [f"{problem}: {names}{more}. {remedy}"] if paths else []


def _read_index(folder: bytes, lines: list[bytes], checkout: Checkout) -> None:
    """A line is "TAG MODE OBJECT STAGE\\tPATH". The tag is S where a sparse checkout skips the
    file, and in lower case if it is assumed to be unchanged."""
    skipped, flat_links = [], []
    for line in lines:
        is_link, is_skipped = line[2:8] == b"120000", line[:1] in b"Ss"
        is_unwatched = is_skipped or line[:1].islower()
        if not (is_link or is_unwatched):
            continue
        name = line.partition(b"\t")[2]
        path = with_slash(folder) + name
        checkout.may_hide_changes |= is_unwatched and os.path.lexists(path)
        if is_skipped and not os.path.lexists(path):
            skipped.append(name)
        if is_link and os.path.isfile(path) and not os.path.islink(path):
            flat_links.append(name)
    checkout.warnings += _warning(
        "Not here, since this is a sparse checkout",
        skipped,
        "If the job needs more, run `git sparse-checkout add` first.",
    )
    checkout.warnings += _warning(
        "A link in git, but a plain file here",
        flat_links,
        "Check it out again after `git config core.symlinks true`.",
    )


def _read_status(lines: list[bytes], checkout: Checkout) -> None:
    """A changed entry is "1 XY KIND", five more fields and its path."""
    moved = []
    for line in lines:
        words = line.split(b" ", 8)
        if words[:2] == [b"#", b"branch.oid"] and words[2] != b"(initial)":
            checkout.commit = words[2].decode()
        elif words[:2] == [b"#", b"branch.head"] and words[2] != b"(detached)":
            checkout.branch = words[2].decode(errors="replace")
        elif words[0] == b"1" and words[2].startswith(b"SC"):
            moved.append(words[8])
        checkout.is_dirty |= words[0] != b"#"
    checkout.warnings += _warning(
        "A submodule at another commit than the recorded one",
        moved,
        "Unless you moved it, run `git submodule update --recursive`.",
    )


def read_checkout(folder: bytes) -> Checkout:
    checkout = Checkout()
    if git.find_top(folder) and (index := git.ask_lines(folder, "ls-files", "-z", "-v", "--stage")):
        _read_index(folder, index, checkout)
        status = git.ask_lines(
            folder,
            *("status", "-z", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames"),
            *("--untracked-files=normal", "--ignore-submodules=none", "."),
        )
        _read_status(status, checkout)
    return checkout


def _is_lfs_pointer(entry: Entry) -> bool:
    if entry.size not in _POINTER_SIZES:
        return False
    with open(entry.source, "rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER


def _is_empty_submodule(entry: Entry) -> bool:
    if os.listdir(entry.source):
        return False
    above = entry.source
    while above != (above := os.path.dirname(above)):
        if os.path.exists(with_slash(above) + b".gitmodules"):
            query = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")
            paths = (line.partition(b"\n")[2] for line in git.ask_lines(above, *query))
            if entry.source[len(with_slash(above)) :] in paths:
                return True
    return False


def _is_placeholder(entry: Entry) -> bool:
    if entry.kind is Kind.LINK:
        return b".git/annex/objects/" in entry.target and not os.path.exists(entry.source)
    try:
        return _is_lfs_pointer(entry) if entry.kind is Kind.FILE else _is_empty_submodule(entry)
    except OSError:
        return False  # Reading it for the upload names the cause.


def find_placeholders(entries: list[Entry]) -> list[str]:
    """Warnings of entries that only stand for the real thing."""
    found = [entry for entry in entries if _is_placeholder(entry)]
    return [
        *_warning(
            "A submodule that is not checked out, and goes empty",
            [entry.path for entry in found if entry.kind is Kind.FOLDER],
            "Run `git submodule update --init --recursive` first.",
        ),
        *_warning(
            "Only a Git LFS pointer, not the file itself",
            [entry.path for entry in found if entry.kind is Kind.FILE],
            "Run `git lfs pull` first.",
        ),
        *_warning(
            "Only a link of git-annex, not the file itself",
            [entry.path for entry in found if entry.kind is Kind.LINK],
            "Run `git annex get` first, and pass follow_links=True.",
        ),
    ]
