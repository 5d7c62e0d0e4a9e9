"""The files in which calls go to a node and their outcomes come back.

Each is a series of records. A record is a payload of pickles, a header of plain data that any
Python can read without the payload, and the sizes of both.
"""

from __future__ import annotations

import pickle
import struct
import sys
from typing import IO, Any, Dict  # noqa: UP035

PACKAGE = "_jobsubmit_function"
MODULES, SPARE_MODULES, CLIENT_LIBRARIES = "modules", "spare-modules", "client.zip"  # In PACKAGE.
CALLS_FOLDER = ".jobsubmit-calls"
OUTCOMES = "function-outcomes.pickle"
# In place of a record's number: the first record has the function, and each trial has one more.
AS_TRIAL = "trial"
HAS_SECRETS = "has-secrets"  # A flag after that: the node would mask them in a result.
END = struct.Struct("<Q")
SIZES = struct.Struct("<QQ")

Header = Dict[str, Any]  # noqa: UP006 - Python 3.8 evaluates it.


def this_python() -> str:
    """Bytecode is safe to load only where this is the same."""
    name = "Python" if sys.implementation.name == "cpython" else sys.implementation.name
    return f"{name} {sys.version_info[0]}.{sys.version_info[1]}"


def finish_record(file: IO[bytes], start: int, header: Header) -> None:
    payload_size = file.tell() - start
    data = pickle.dumps(header, protocol=4)
    file.write(data + SIZES.pack(payload_size, len(data)))


def open_record(file: IO[bytes], end: int) -> Header:
    """Reads the header of the record that ends there, and leaves the file at its payload."""
    file.seek(end - SIZES.size)
    payload_size, header_size = SIZES.unpack(file.read(SIZES.size))
    header_start = file.seek(end - SIZES.size - header_size)
    header: Header = pickle.loads(file.read(header_size))
    file.seek(header_start - payload_size)
    return header


def describe_key(key: int | str | None) -> str:
    """A part of a call is known by its position, by its keyword, or as None for the function."""
    if key is None:
        return "the function"
    return f"argument {key + 1}" if isinstance(key, int) else f"argument {key!r}"


def describe_error(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
