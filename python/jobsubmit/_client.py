"""The blocking client. `_async_client.py` mirrors it, and a test holds the two together."""

from __future__ import annotations

import builtins
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _datasets, _events, _queries, _submit
from ._client_base import ClientBase
from ._io import iterate, run
from ._job import Job
from ._queries import Filters
from ._spec import Command, LocalPath, Options, build_spec

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .functions.executor import Executor


class Client(ClientBase):
    """A connection to a jobsubmit service. Threads may share it, and it survives a fork."""

    __module__ = "jobsubmit"

    def submit(
        self,
        entrypoint: Command,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[Options],
    ) -> Job:
        """Submits a shell line, or a list of words, and uploads the local paths that it names.

        The options are the keys of a job spec, and those of its `resources` and `runtime_env`.
        A call with the `idempotency_key` of an earlier one gives that one's job.
        """
        spec = build_spec({"entrypoint": entrypoint, **options})
        data = run(_submit.submit(self._session, spec, idempotency_key))
        return _submit.announce([Job(self, data)])[0]

    def submit_batch(
        self, jobs: Iterable[Mapping[str, Any]], *, idempotency_key: str | None = None
    ) -> builtins.list[Job]:
        """Submits all or none. Each is a dict of `submit`'s keywords, with its "entrypoint".

        Its `after` and `job:` mounts may name an earlier one by its `name`.
        """
        made = run(_submit.submit_batch(self._session, jobs, idempotency_key))
        return _submit.announce([Job(self, data) for data in made])

    def executor(self, **options: Any) -> Executor:
        """A concurrent.futures.Executor, which runs each function as a job with these options."""
        from .functions.executor import Executor

        return Executor(self, **options)

    def get(self, job: str) -> Job:
        """Finds a job by its id, the start of that, "SWEEP/7", or as your newest of that name."""
        return Job(self, run(_queries.find_job(self._session, job)))

    def list(self, *, limit: int | None = None, **filters: Unpack[Filters]) -> Iterator[Job]:
        """The jobs that pass all the filters, newest first. Pages are fetched as needed."""
        found = _queries.list_jobs(self._session, limit, filters)
        return (Job(self, data) for data in iterate(found))

    def cancel(self, **filters: Unpack[Filters]) -> int:
        """Cancels the live jobs that pass all the filters, and counts them. One is required."""
        return run(_queries.cancel_jobs(self._session, filters))

    def events(
        self, after: str | None = None, *, follow: bool = False
    ) -> Generator[dict[str, Any], None, None]:
        """All visible jobs' events, oldest first, after an event's id or an `event_cursor`.

        With `follow` it never ends, and misses none in an outage.
        """
        return iterate(_events.read(self._session, after, follow))

    def event_cursor(self) -> str:
        """The present place among the events."""
        return run(_events.cursor(self._session))

    def cluster(self) -> dict[str, Any]:
        """Capacity, use, queued demand, hung jobs and problems."""
        return run(self._session.get("/cluster", "total"))

    def put_dataset(
        self,
        name: str,
        path: LocalPath,
        *,
        shared: bool | None = None,
        exclude: Sequence[str] = (),
        follow_links: bool = False,
    ) -> dict[str, Any]:
        """Makes a folder or a file the dataset's next version. Only new bytes are sent."""
        return run(_datasets.put(self._session, name, path, shared, exclude, follow_links))

    def datasets(self) -> builtins.list[dict[str, Any]]:
        """Your datasets and the shared ones."""
        return run(_datasets.list_all(self._session))

    def dataset(self, name: str) -> dict[str, Any]:
        """One dataset, with its versions. `name` is [OWNER/]NAME[@VERSION]."""
        return run(_datasets.get(self._session, name))

    def download_dataset(self, name: str, folder: LocalPath) -> Path:
        """Saves a dataset in a new or empty folder."""
        return run(_datasets.download(self._session, name, folder))

    def delete_dataset(self, name: str) -> None:
        """Deletes a dataset, or with NAME@VERSION one version."""
        run(_datasets.delete(self._session, name))

    def close(self) -> None:
        """Closes its connections. A later call opens new ones."""
        run(self._session.close())

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
