"""Reading the text files that steer packing, in every encoding that the CLI reads them in."""

from __future__ import annotations

import codecs
import os
import re

from .._errors import InvalidArgument
from .problems import invalid, shown, unreadable

_WINDOWS_1252 = "jobsubmit.windows-1252"


def _read_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.start + 1].decode("cp1252"), error.start + 1


codecs.register_error(_WINDOWS_1252, _read_as_windows_1252)


def _utf16_form(data: bytes) -> str | None:
    """By a byte order mark, or else by the zero half of its ASCII characters."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = data[::2].count(0), data[1::2].count(0)
    if len(data) % 2 or max(even, odd) * 4 <= len(data) or min(even, odd) * 8 > len(data):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _decode(data: bytes) -> str | None:
    form = _utf16_form(data)
    try:
        text = data.decode(form) if form else data.decode("utf-8", _WINDOWS_1252)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def read_text(path: str | bytes, *, keep_returns: bool = False) -> str:
    """The text, with line feeds. `keep_returns` spares a lone return in a file that has those."""
    try:
        with open(path, "rb") as file:
            text = _decode(file.read())
    except OSError as error:
        raise unreadable(path, error) from error
    if text is None:
        raise invalid(f"{shown(path)} holds something other than text; save it as UTF-8.")
    lines = re.split(r"\r?\n|\r\Z" if keep_returns and "\n" in text else r"\r\n?|\n", text)
    # Files that were joined have a byte order mark at the start of a later line.
    return "\n".join(line.removeprefix("\ufeff") for line in lines)


def text_if_any(path: str | bytes) -> str:
    """For a file that is only searched for hints, and need not be text or be there."""
    try:
        return read_text(path) if os.path.isfile(path) else ""
    except InvalidArgument:
        return ""
