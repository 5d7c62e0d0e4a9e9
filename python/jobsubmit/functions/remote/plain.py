"""A small value that JSON keeps exactly goes back as the job's result, and not as an output.

That spares the node an upload, which is a fifth of a short call. It also lets the CLI and the
dashboard show the value, and sort a map's trials by it.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import zlib
from typing import Any

MAX_PARTS = 200
MAX_SIZE = 4096
MAX_DEPTH = 8
MAX_BITS = 64
# Replies mask what looks like a URL with a password, and nodes mask tokens.
UNSAFE_TEXT = ("://", "***")


def _is_plain(value: object, seen: list[int], depth: int = 0) -> bool:
    """`seen` counts the parts. JSON would also lose that two of them are the same list."""
    if len(seen) > MAX_PARTS or depth > MAX_DEPTH or id(value) in seen:
        return False
    seen.append(id(value) if type(value) in (list, dict) else 0)
    if type(value) is list:
        return all(_is_plain(item, seen, depth + 1) for item in value)
    if type(value) is dict:
        return all(
            type(key) is str and _is_plain(key, seen) and _is_plain(item, seen, depth + 1)
            for key, item in value.items()
        )
    if type(value) is str:
        unsafe = (*UNSAFE_TEXT, os.environ["JOBSUBMIT_TOKEN"])
        is_short = len(value) < MAX_SIZE
        return is_short and value.isprintable() and not any(it in value for it in unsafe)
    if type(value) is float:
        return math.isfinite(value)
    if type(value) is int:
        return value.bit_length() < MAX_BITS
    return value is None or type(value) is bool


def _checksum(value: object) -> int:
    """Tells our result from one that the function wrote, and from one that has been changed."""
    return zlib.crc32(ascii(value).encode())


def write(value: object) -> bool:
    return _is_plain(value, []) and _write({"returned": value, "checksum": _checksum(value)})


def _as_number(value: Any) -> object:
    with contextlib.suppress(Exception):
        return value.item() if value.shape == () else value
    return value


def write_likeness(value: object) -> None:
    """Of a pickled value with NumPy's or PyTorch's numbers, so that trials can be ranked by it."""
    if type(value) is dict and len(value) <= MAX_PARTS:
        likeness: object = {key: _as_number(item) for key, item in value.items()}
    else:
        likeness = _as_number(value)
    if _is_plain(likeness, []):
        _write({"returned": likeness})


def _write(result: dict[str, object]) -> bool:
    path = os.environ["JOBSUBMIT_RESULT_FILE"]
    if os.path.exists(path) and os.path.getsize(path):
        return False
    text = json.dumps(result)
    if len(text) > MAX_SIZE:
        return False
    with open(path, "w") as file:
        file.write(text)
    return True


def read(result: object) -> list[object]:
    """The value in a list, which is empty if the result holds none."""
    if isinstance(result, dict) and result.get("checksum") == _checksum(result.get("returned")):
        return [result.get("returned")]
    return []
