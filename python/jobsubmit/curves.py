"""`report`, by which a job adds points to its curves.

It runs inside jobs, under any Python from 3.8 on, and so uses only the standard library.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import sys
from collections.abc import Iterator, Mapping

# As in common/job/curve.h.
_MAX_NAME_BYTES = 128
_MAX_SERIES = 200
# Those of torchrun, Open MPI and MPICH.
_LOCAL_RANKS = ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID")

_has_failed = False


def report(values: Mapping[str, object] | None = None, /, **named: object) -> None:
    """Add a point to the curve of each name: `report(step=3, loss=0.5)`.

    A name such as "train/loss" goes in a mapping: `report({"train/loss": 0.5}, step=3)`. A value
    is a number, or a tensor or array of one element. Without `step`, a curve's points are counted.

    Outside a job it only checks its arguments. A wrong one raises TypeError or ValueError. A point
    that cannot be written, as on a full disk, is lost with a message, and the job goes on.
    """
    if values is not None and not isinstance(values, Mapping):
        raise TypeError(
            f"report() takes names with their values, as in report(loss=0.5), not {_kind(values)}"
        )
    line = _line_of([*(values or {}).items(), *named.items()])
    path = os.environ.get("JOBSUBMIT_METRICS_FILE")
    if path:
        _append(path, json.dumps(line, ensure_ascii=False).encode() + b"\n")


def _line_of(given: list[tuple[str, object]]) -> dict[str, float]:
    line: dict[str, float] = {}
    prefix = _process_prefix()
    for name, value in _flattened(given, ""):
        if name == "step" and value is None:
            continue
        key = name if name == "step" else prefix + name
        if key in line:
            raise TypeError(f"report() got two values for {name!r}")
        line[key] = _number(name, value)
    if not math.isfinite(line.get("step", 0)):
        raise ValueError(f"report(): 'step' must be finite, not {line['step']}")
    count = len(line) - ("step" in line)
    if count > _MAX_SERIES:
        raise ValueError(f"report() got {count} values, and a job may have {_MAX_SERIES} curves")
    return line


def _flattened(given: list[tuple[str, object]], above: str) -> Iterator[tuple[str, object]]:
    for key, value in given:
        if not isinstance(key, str):
            raise TypeError(f"report(): the name {key!r} must be a string, not {_kind(key)}")
        name = above + key
        _check_name(name)
        if isinstance(value, Mapping) and name != "step":
            yield from _flattened(list(value.items()), name + "/")
        else:
            yield name, value


def _check_name(name: str) -> None:
    if not name.isprintable() or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise ValueError(
            f"report(): the name {name!r} must have 1 to {_MAX_NAME_BYTES} bytes of printable text"
        )
    if name.startswith("system/"):
        raise ValueError(
            f"report(): the name {name!r} begins with system/, which is kept for what jobsubmit "
            "measures"
        )


def _number(name: str, value: object) -> float:
    try:
        plain = value.item() if hasattr(value, "item") else value
        if hasattr(plain, "__float__") and not isinstance(plain, (str, bytes)):
            return float(plain)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise ValueError(f"report(): {name!r} must be one number: {error}") from None
    raise TypeError(f"report(): {name!r} must be a number, not {_kind(value)}")


def _kind(value: object) -> str:
    return "None" if value is None else type(value).__name__


def _process_prefix() -> str:
    """A launcher's processes on one node share the file, and must not share a curve."""
    ranks = [os.environ.get(name, "") for name in _LOCAL_RANKS]
    # The greatest, since a gang may set LOCAL_RANK=0, which the job's own mpirun leaves as it is.
    rank = max((int(text) for text in ranks if text.isdecimal()), default=0)
    return f"local-rank-{rank}/" if rank else ""


def _append(path: str, line: bytes) -> None:
    """One write, so that the lines of several processes do not mix."""
    global _has_failed
    if _has_failed:
        line = b"\n" + line  # An earlier one may have been cut short.
    try:
        # O_NONBLOCK, or a FIFO in the file's place would hang the job.
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NONBLOCK", 0)
        file = os.open(path, flags, 0o600)
        try:
            if os.write(file, line) < len(line):
                raise OSError("the disk is full")
        finally:
            os.close(file)
    except OSError as error:
        if not _has_failed:
            with contextlib.suppress(OSError, ValueError):
                print(f"jobsubmit.report: points are being lost: {error}", file=sys.stderr)
        _has_failed = True
