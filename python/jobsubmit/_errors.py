"""What the package raises and warns of. All are plain data, so they can be pickled."""

from __future__ import annotations

import sys
import warnings
from types import FrameType


class Error(Exception):
    """The base of this package's exceptions.

    For a refusal by the server, `status` is the HTTP status and `code` the problem's code.
    `field` names the input at fault, if one is.
    """

    __module__ = "jobsubmit"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        status: int | None = None,
        field: str | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.field = field


class InvalidArgument(Error, ValueError):
    """An argument is wrong; `field` names it."""

    __module__ = "jobsubmit"


class NotFound(Error, LookupError):
    """There is no such job, queue or dataset, or it is another owner's."""

    __module__ = "jobsubmit"


class Unavailable(Error):
    """No server could be found, or none served the request in time."""

    __module__ = "jobsubmit"


class JobFailed(Error):
    """A job has ended without success."""

    __module__ = "jobsubmit"

    def __init__(
        self,
        message: str,
        *,
        job_id: str = "",
        kind: str = "",
        hint: str | None = None,
        log_tail: str | None = None,
        exit_code: int | None = None,
    ) -> None:
        super().__init__(message)
        self.job_id = job_id
        self.kind = kind
        self.hint = hint
        self.log_tail = log_tail
        self.exit_code = exit_code


class JobCancelled(JobFailed):
    """A job was cancelled. Its `kind` is "cancelled"."""

    __module__ = "jobsubmit"


class JobWarning(UserWarning):
    """Something holds up or harms a job, or the server is away. `code` says what."""

    __module__ = "jobsubmit"

    def __init__(
        self, message: str, *, code: str = "", job_id: str | None = None, hint: str | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.job_id = job_id
        self.hint = hint


def printable(text: str) -> str:
    """Shows control characters, which a job may have chosen, so that no terminal obeys them."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in ("jobsubmit", "contextlib")


def warn(message: str, *, code: str, job_id: str | None = None, hint: str | None = None) -> None:
    """Issues a JobWarning, at the line that called this package."""
    frame = sys._getframe()
    while frame.f_back and _is_ours(frame):
        frame = frame.f_back
    text = printable(f"{message} [{code}]" + (f"\nhint: {hint}" if hint else ""))
    # Unlike warnings.warn, this keeps no registry, which would hide a second outage or stall.
    warnings.warn_explicit(
        JobWarning(text, code=code, job_id=job_id, hint=hint),
        JobWarning,
        frame.f_code.co_filename,
        frame.f_lineno,
        module=str(frame.f_globals.get("__name__")),
    )
