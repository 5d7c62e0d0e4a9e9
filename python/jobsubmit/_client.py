"""The blocking client."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _submit
from ._client_base import ClientBase
from ._io import run
from ._job import Job
from ._spec import Command, Options, build_spec

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Client(ClientBase):
    """A connection to a jobsubmit service. Threads may share it."""

    __module__ = "jobsubmit"

    def submit(
        self,
        entrypoint: Command | None = None,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[Options],
    ) -> Job:
        spec = build_spec({"entrypoint": entrypoint, **options})
        return Job(self, run(_submit.submit(self._session, spec, idempotency_key)))
