"""What Client and AsyncClient share: their settings, and how they are shown and pickled."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ._endpoint import find_endpoint, split_urls
from ._io import BlockingIo, Io
from ._outage import Service
from ._spec import LocalPath, invalid
from ._transport import Session, Transport


class ClientBase:
    def __init__(
        self,
        url: str | Sequence[str] | None = None,
        *,
        token: str | None = None,
        ca_file: LocalPath | None = None,
        retry_for: float = 60,
    ) -> None:
        """What is not given is found as the CLI finds it. No request is made yet.

        `url` may be several servers of one service. A call that meets an outage is repeated for
        `retry_for` seconds; waiting and following go on for as long as it takes.
        """
        if isinstance(url, list | tuple) and all(isinstance(one, str) for one in url):
            url = ",".join(url)
        if url is not None and not isinstance(url, str):
            raise invalid("url", "It must be a URL, or a list of them.")
        if not isinstance(retry_for, int | float) or not retry_for >= 0:
            raise invalid("retry_for", "It must be a number of seconds.")
        self._has_own_token = token is not None
        self._settings: dict[str, Any] = {
            "url": None if url is None else ",".join(split_urls(url)),
            "ca_file": None if ca_file is None else os.path.abspath(ca_file),
            "retry_for": retry_for,
        }
        self._opened: Session | None = self._open(token)

    def _make_io(self, blocking_io: BlockingIo, ca_file: str | None) -> Io:
        return blocking_io

    def _open(self, token: str | None) -> Session:
        endpoint = find_endpoint(self._settings["url"], token, self._settings["ca_file"])
        blocking_io = BlockingIo(endpoint.ca_file)
        io = self._make_io(blocking_io, endpoint.ca_file)
        return Session(Service(endpoint, self._settings["retry_for"]), io, blocking_io)

    @property
    def _session(self) -> Session:
        if self._opened is None:
            self._opened = self._open(None)
        return self._opened

    @property
    def _transport(self) -> Transport:
        return Transport(self._session.blocking())

    @property
    def url(self) -> str:
        """The server that is asked first."""
        service = self._session.service
        return service.endpoint.urls[service.current]

    def __repr__(self) -> str:
        where = f" {','.join(self._opened.service.endpoint.urls)}" if self._opened else ""
        return f"<{type(self).__name__}{where}>"

    def __deepcopy__(self, memo: object) -> ClientBase:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """The copy finds its own token, which in a job is the job's."""
        if self._has_own_token:
            # Without its token the copy would act as whoever is logged in there.
            raise TypeError(
                "A jobsubmit client that was given token= cannot be pickled, nor can its jobs. "
                "Make a client on the other side, and pass it the job's id."
            )
        return {"_settings": self._settings, "_has_own_token": False, "_opened": None}
