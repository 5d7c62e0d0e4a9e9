"""Walking a folder to list what goes into its tree, as common/package/pack_list.c does."""

from __future__ import annotations

import os
import stat
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import git
from .entries import Entry, Kind, file_entry
from .home import check_no_credentials
from .paths import climbs_out, name_of, portable, real, relative_to, with_slash
from .problems import invalid, shown, unreadable
from .selection import Options, Ours, Selection, Verdict

_MOST_WARNINGS = 20
_JUNCTION = 0xA0000003  # The reparse tag of a Windows link that lstat calls a folder.
HAS_EXECUTE_BITS = sys.platform != "win32"


@dataclass
class Listing:
    root: bytes  # The real path of the folder, or of the single file.
    entries: list[Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Folder:
    selection: Selection
    top: bytes  # The real path of the root, or of the followed link's target that led here.
    depth: int = 0  # Below `top`.
    tops: tuple[bytes, ...] = ()  # Those that led to `top`.
    ancestors: tuple[os.stat_result, ...] = ()  # With itself.

    def leads_back_from(self, target: bytes, status: os.stat_result) -> bool:
        return any(os.path.samestat(status, it) for it in self.ancestors) or any(
            top.startswith(with_slash(target)) for top in (*self.tops, self.top)
        )


def _is_link(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def _special_kind(mode: int) -> str:
    return "socket" if stat.S_ISSOCK(mode) else "named pipe" if stat.S_ISFIFO(mode) else "device"


def _resolve(link: bytes) -> bytes | None:
    return real(link) if os.path.exists(link) else None


class _Walk:
    def __init__(self, root: bytes, prefix: bytes, options: Options) -> None:
        self.root, self.prefix, self.options = root, prefix, options
        self.entries: list[Entry] = []
        self.warnings: list[str] = []
        self.first_omission: str | None = None
        self._base = len(with_slash(root))

    def _in_tree(self, path: bytes) -> bytes:
        return self.prefix + path[self._base :]

    def walk(self, path: bytes, folder: _Folder) -> None:
        try:
            names = sorted(os.listdir(path))
            folder = replace(folder, ancestors=(*folder.ancestors, os.stat(path)))
        except OSError as error:
            if folder.selection.verdict.omitted_by or isinstance(error, FileNotFoundError):
                return
            raise unreadable(path, error, excludable=True) from error
        for name in names:
            self._visit(with_slash(path) + name, folder)

    def _visit(self, path: bytes, parent: _Folder) -> None:
        try:
            status = os.lstat(path)
        except OSError as error:
            if isinstance(error, FileNotFoundError) or parent.selection.judge(path, False)[0]:
                return
            raise unreadable(path, error, excludable=True) from error
        is_folder = stat.S_ISDIR(status.st_mode) and not _is_link(status)
        verdict = parent.selection.judge(path, is_folder)
        if verdict.omitted_by:
            if verdict.ours is not Ours.DROP_TOOLS:
                self.first_omission = self.first_omission or verdict.omitted_by
            if not (is_folder and parent.selection.may_keep_below(path, verdict)):
                return
        if is_folder:
            self._add_folder(path, replace(parent, depth=parent.depth + 1), verdict)
        elif _is_link(status):
            self._add_link(path, parent, verdict)
        elif stat.S_ISREG(status.st_mode):
            self.entries.append(file_entry(self._in_tree(path), path, status))
        else:
            name, kind = shown(path[self._base :]), _special_kind(status.st_mode)
            self.warnings.append(f"{name} is left out: it is a {kind}.")

    def _add_folder(self, path: bytes, folder: _Folder, verdict: Verdict) -> None:
        """A folder that is left out is listed only if something inside it is sent after all."""
        self.entries.append(Entry(self._in_tree(path), Kind.FOLDER, source=path))
        count = len(self.entries)
        self.walk(path, replace(folder, selection=folder.selection.enter(path, verdict)))
        if verdict.omitted_by and len(self.entries) == count:
            self.entries.pop()

    def _follow(self, path: bytes, target: bytes, parent: _Folder, verdict: Verdict) -> bool:
        status = os.stat(target)
        if stat.S_ISREG(status.st_mode):
            self.entries.append(file_entry(self._in_tree(path), path, status))
            return True
        if not stat.S_ISDIR(status.st_mode) or parent.leads_back_from(target, status):
            return False
        folder = replace(parent, top=target, depth=0, tops=(*parent.tops, parent.top))
        self._add_folder(path, folder, verdict)
        return True

    def _add_link(self, path: bytes, parent: _Folder, verdict: Verdict) -> None:
        target = portable(os.readlink(path))
        if climbs_out(target, parent.depth):
            resolved, follows = _resolve(path), self.options.follow_links
            # It may come back into the folder, as an absolute one does.
            if resolved and (inside := relative_to(parent.top, resolved)):
                target = b"../" * parent.depth + inside
            elif resolved and follows and self._follow(path, resolved, parent, verdict):
                return
            else:
                remedy = "; follow_links=True would pack it" if resolved and not follows else ""
                self.warnings.append(
                    f"{shown(path[self._base :])} is a link to {shown(target)}, outside the "
                    f"folder, and its target is not packed{remedy}."
                )
        self.entries.append(Entry(self._in_tree(path), Kind.LINK, target=target, source=path))

    def warn_of_lost_targets(self) -> None:
        """A link inside the folder is no use to the job if a rule left its target out."""
        links = [entry for entry in self.entries if entry.kind is Kind.LINK]
        listed = {entry.path for entry in self.entries} if links else set()
        for link in links:
            resolved = _resolve(link.source)
            inside = resolved and relative_to(self.root, resolved)
            if inside and inside != b"." and self.prefix + inside not in listed:
                self.warnings.append(
                    f"{shown(link.path)} is a link to {shown(inside)}, which is ignored; "
                    "`include` would pack it."
                )

    def take_execute_bits_from_git(self) -> None:
        lines = git.ask_lines(self.root, "ls-files", "-z", "--stage", "--recurse-submodules")
        marked = {self.prefix + it.partition(b"\t")[2] for it in lines if it[:6] == b"100755"}
        for entry in self.entries:
            entry.executable = entry.path in marked


def _list_folder(root: bytes, name: bytes, options: Options) -> Listing:
    check_no_credentials(root, options)
    walk = _Walk(root, name and name + b"/", options)
    walk.walk(root, _Folder(Selection.at(root, options), root))
    walk.warn_of_lost_targets()
    if not HAS_EXECUTE_BITS:
        walk.take_execute_bits_from_git()
    warnings = walk.warnings
    if not walk.entries and walk.first_omission:
        warnings.append(
            f"Nothing in {shown(root)} is packed: it is all left out, starting with "
            f"{walk.first_omission}."
        )
    if (unsaid := len(warnings) - _MOST_WARNINGS) > 0:
        warnings[_MOST_WARNINGS:] = [f"There are {unsaid} more warnings like these."]
    if name:
        walk.entries.insert(0, Entry(name, Kind.FOLDER, source=root))
    return Listing(root, walk.entries, warnings)


def list_path(path: Path, options: Options) -> Listing:
    """What would go, in a tree's order. With `keep_name` the path may be a single file's."""
    root = real(path)
    # A module keeps the name that it was given by, even if that is a link's.
    given = path.absolute()
    name = name_of(root) if given.name == ".." else os.fsencode(given.name)
    try:
        status = os.stat(root)
        if stat.S_ISDIR(status.st_mode):
            return _list_folder(root, name if options.keep_name else b"", options)
    except OSError as error:
        raise unreadable(error.filename or path, error) from error
    if not (options.keep_name and stat.S_ISREG(status.st_mode)):
        raise invalid(f"Cannot pack {shown(path)}: it is not a folder.")
    return Listing(root, [file_entry(name, root, status)])
