"""Packing's errors and warnings."""

from __future__ import annotations

import os

from .._errors import Error, InvalidArgument, printable, warn
from .paths import AnyPath, from_spec


def shown(path: AnyPath) -> str:
    raw = os.fspath(path)
    text = (raw if isinstance(raw, bytes) else from_spec(raw)).decode(errors="replace")
    return printable(text).replace("\n", "\\n")


def invalid(message: str, field: str | None = None) -> InvalidArgument:
    return InvalidArgument(f"{field}: {message}" if field else message, code="invalid", field=field)


def conflict(message: str) -> Error:
    return Error(message, code="files_changed")


def unreadable(path: AnyPath, error: OSError, *, excludable: bool = False) -> InvalidArgument:
    remedy = " Fix that, or leave it out with `exclude`." if excludable else ""
    return invalid(f"Cannot read {shown(path)}: {error.strerror}.{remedy}")


def warn_of_files(*messages: str) -> None:
    for message in messages:
        warn(message, code="files")


def warn_of_spec(message: str) -> None:
    warn(message, code="spec")
