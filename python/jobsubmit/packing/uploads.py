"""Folders, files and datasets on their way to the server, while their files may change."""

from __future__ import annotations

import os
import posixpath
import stat
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import Error
from .archives import send_archive
from .checkout import Checkout, find_placeholders, read_checkout
from .copies import copy_aside
from .entries import Entry, Kind, file_entry
from .listing import Listing, list_path
from .problems import conflict, invalid, shown, unreadable, warn_of_files
from .selection import Options, options_of
from .sending import send_tree
from .sizes import advice_on_size, warn_of_code_size
from .tree import Changed

if TYPE_CHECKING:
    from .._transport import Transport

PYTHON_FILES = (".py", ".pyc", ".so")


def _send_with_copies(
    listing: Listing, is_restless: Callable[[Entry], bool], transport: Transport, use: str
) -> str:
    with tempfile.TemporaryDirectory(prefix="jobsubmit-", ignore_cleanup_errors=True) as folder:
        copies = os.fsencode(os.path.join(folder, "copies"))
        entries = (
            copy_aside(entry, copies) if entry.stamp and is_restless(entry) else entry
            for entry in listing.entries
        )
        return send_tree([entry for entry in entries if entry], listing.root, transport, use)


def _send(listing: Listing, again: Callable[[], Listing], transport: Transport, use: str) -> str:
    """A second try goes by copies of the files that have changed, and a third by copies of all."""
    try:
        return send_tree(listing.entries, listing.root, transport, use)
    except Changed as changed:
        if use == "dataset":
            raise conflict(
                f"A dataset must keep still while it is read, and {shown(changed.args[0])} changed."
            ) from None
        steady = {(it.path, it.stamp) for it in listing.entries if it.path not in changed.args}
    try:
        return _send_with_copies(
            again(), lambda entry: (entry.path, entry.stamp) not in steady, transport, use
        )
    except Changed:
        return _send_with_copies(again(), lambda entry: True, transport, use)


class Upload:
    """A working dir or a module: listed at once, so that it can be checked, and sent later."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        self.listing: Listing | None = None  # An archive has none.
        self.checkout = Checkout()
        self._id: str | None = None
        if path.is_file() and not path.name.endswith(PYTHON_FILES):
            return
        self.listing = listing = list_path(path, options)
        if path.is_dir():
            self.checkout = read_checkout(listing.root)
        warn_of_files(*listing.warnings, *find_placeholders(listing.entries))
        warn_of_files(*self.checkout.warnings)
        if not listing.entries:
            warn_of_files(
                f"Nothing in {shown(path)} is sent: it is empty, or all of it is ignored. "
                "`include` sends ignored files."
            )

    def _send_tree(self, listing: Listing, transport: Transport, use: str) -> str:
        if use == "code":
            warn_of_code_size(listing, transport)
        try:
            return _send(listing, lambda: list_path(self.path, self.options), transport, use)
        except Error as error:
            if error.status == 413:
                error.args = (f"{error} {advice_on_size(listing)}",)
            raise

    def send(self, transport: Transport, use: str = "code") -> str:
        if self._id is None and self.listing is not None:
            self._id = self._send_tree(self.listing, transport, use)
        elif self._id is None:
            self._id = send_archive(self.path, transport)
        return self._id


class Uploads:
    """Those of one request, so that a folder that several jobs share is listed and sent once."""

    def __init__(self) -> None:
        self._known: dict[tuple[Path, Options], Upload] = {}
        self._files: dict[tuple[str, bytes], str] = {}

    def open(self, path: Path, options: Options) -> Upload:
        key = (path.absolute() if options.keep_name else path.resolve(), options)
        if key not in self._known:
            self._known[key] = Upload(path, options)
        return self._known[key]

    def send_file(self, name: str, content: bytes, transport: Transport) -> str:
        """Returns the id of a tree that has nothing else."""
        if (name, content) not in self._files:
            self._files[name, content] = upload_files({name: content}, transport, "code")
        return self._files[name, content]


def _upload_dataset(path: Path, options: Options, transport: Transport) -> str:
    listing = list_path(path, options)
    warn_of_files(*listing.warnings, *find_placeholders(listing.entries))
    if not any(entry.kind is Kind.FILE for entry in listing.entries):
        raise invalid(f"{shown(path)} has no file to put in a dataset.", "path")
    return _send(listing, lambda: listing, transport, "dataset")


def upload_folder(
    path: str | os.PathLike[str],
    transport: Transport,
    use: str,
    *,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    follow_links: bool = False,
) -> str:
    """Returns the tree's id. A dataset heeds no ignore file, and may be a single file."""
    path = Path(path).expanduser()
    if use == "dataset":
        options = options_of(
            exclude, include, follow_links, keep_name=not path.is_dir(), everything=True
        )
        return _upload_dataset(path, options, transport)
    if path.is_file():
        raise invalid(f"{shown(path)} is not a folder.", "path")
    return Upload(path, options_of(exclude, include, follow_links)).send(transport, use)


def _entry_of(name: str, content: Path | bytes) -> Entry:
    path = os.fsencode(name)
    if b"\0" in path or {b"", b".", b".."} & set(path.split(b"/")):
        raise invalid(f"{name!r} is not a plain relative path.")
    if isinstance(content, bytes):
        return Entry(path, Kind.FILE, len(content), content=content)
    try:
        status = os.stat(content)
    except OSError as error:
        raise unreadable(content, error) from error
    if not stat.S_ISREG(status.st_mode):
        raise invalid(f"{shown(content)} is not a file.")
    return file_entry(path, os.fsencode(os.path.abspath(content)), status)


def _list_files(files: Mapping[str, Path | bytes]) -> Listing:
    entries = {entry.path: entry for entry in map(_entry_of, files, files.values())}
    for path in list(entries):
        while path := posixpath.dirname(path):
            if entries.setdefault(path, Entry(path, Kind.FOLDER)).kind is Kind.FILE:
                raise invalid(f"{shown(path)} is both a file and a folder.")
    ordered = sorted(entries.values(), key=lambda entry: entry.path.split(b"/"))
    # The same files find their index again, though they lie in no one folder.
    return Listing(b"\0".join(entry.source for entry in ordered if entry.stamp), ordered)


def upload_files(files: Mapping[str, Path | bytes], transport: Transport, use: str) -> str:
    """Returns the id of a tree that has these files, at paths that are written with slashes."""
    return _send(_list_files(files), lambda: _list_files(files), transport, use)
