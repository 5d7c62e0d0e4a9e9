"""Turning paths that a job has chosen into paths on this machine."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from ._errors import Error
from ._spec import invalid

# A separator, a drive or a stream, a name that Windows would shorten, or one of its devices.
_UNSAFE_ON_WINDOWS = re.compile(
    r'[\\:<>"|?*\x00-\x1f]|[. ]$|^(con|prn|aux|nul|conin\$|conout\$|com\d|lpt\d) *(\.|$)', re.I
)


def folder_of(value: object, field: str = "folder") -> Path:
    """Absolute, since another thread may change the current folder."""
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise invalid(field, 'It must be a path. For the current folder, write ".".')
    return Path(value).expanduser().absolute()


def place_in(folder: Path, path: str) -> Path:
    parts = path.split("/")
    if any(part in ("", ".", "..") or "\0" in part for part in parts):
        raise Error(f"{path!r} would land outside {folder}, so nothing is downloaded.")
    if sys.platform == "win32" and any(map(_UNSAFE_ON_WINDOWS.search, parts)):
        raise Error(f"Windows cannot have a file named {path!r}, so nothing is downloaded.")
    return folder.joinpath(*parts)
