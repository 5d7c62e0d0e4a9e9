"""Making jobs: check the spec, upload what it names, and post it exactly once."""

from __future__ import annotations

import os
import secrets
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from . import _watch
from ._errors import Error, NotFound, warn
from ._job_view import JobView, title_of
from ._local_files import pack, pack_change, will_upload, with_stand_ins
from ._pipeline_tags import tag_if_linked
from ._queries import find_id
from ._replies import json_of
from ._spec import Command, build_change, build_spec, invalid
from ._transport import Json, Session

AnyJob = TypeVar("AnyJob", bound=JobView)


def _key_header(key: str | None) -> dict[str, str]:
    if key is None:
        key = secrets.token_hex(16)
    is_line = isinstance(key, str) and key.isascii() and key.isprintable() and key == key.strip()
    if not is_line or not 0 < len(key) <= 255:
        raise invalid("idempotency_key", "It must be one line of up to 255 ASCII characters.")
    return {"Idempotency-Key": key}


async def complete(session: Session, spec: Json, own_names: Collection[str] = ()) -> None:
    """Turns other jobs' names into ids, as the CLI does, but for those of the same batch."""

    async def resolve(word: Any, field: str) -> Any:
        if not isinstance(word, str) or not word or word in own_names:
            return word
        try:
            return await find_id(session, word)
        except NotFound as error:
            raise NotFound(f"{field}: {error}", code=error.code, field=field) from None

    after = spec.get("after")
    for index, entry in enumerate(after if isinstance(after, list) else []):
        if isinstance(entry, dict):
            entry["job"] = await resolve(entry.get("job"), "after")
        else:
            spec["after"][index] = await resolve(entry, "after")
    mounts = spec.get("mounts")
    for path, source in (mounts if isinstance(mounts, dict) else {}).items():
        if isinstance(source, str) and source.startswith("job:"):
            word, slash, part = source.removeprefix("job:").partition("/")
            spec["mounts"][path] = f"job:{await resolve(word, f'mounts.{path}')}{slash}{part}"
    if "resume_from" in spec:
        spec["resume_from"] = await resolve(spec["resume_from"], "resume_from")
    secret = os.environ.get("JOBSUBMIT_WEBHOOK_SECRET")
    if secret and isinstance(spec.get("webhook"), dict) and not spec["webhook"].get("secret"):
        spec["webhook"]["secret"] = secret


async def _check(session: Session, route: str, draft: Json, params: Json | None = None) -> None:
    """Has the server refuse a wrong spec now, and not after a long upload.

    It is not for a caller's own key: a repeat must get its first answer, though the server might
    refuse the spec by now.
    """
    try:
        await session.request("POST", route, params={**(params or {}), "dry_run": True}, json=draft)
    except NotFound as error:
        # It reads all of a spec before it looks for the packages.
        if error.code != "package_not_found":
            raise


async def post_job(session: Session, spec: Json, key: str | None = None) -> Json:
    """Submits a spec that is in the API's form."""
    response = await session.request("POST", "/jobs", json=spec, headers=_key_header(key))
    return json_of(response, "done")


async def post_batch(session: Session, specs: list[Json], key: str | None = None) -> list[Json]:
    body, headers = {"jobs": specs}, _key_header(key)
    response = await session.request("POST", "/jobs/batch", json=body, headers=headers)
    return list(json_of(response, "jobs")["jobs"])


async def submit(session: Session, spec: Json, key: str | None) -> Json:
    headers, base = _key_header(key), Path.cwd()
    await complete(session, spec)
    if key is None and will_upload(spec):
        await _check(session, "/jobs", with_stand_ins(spec))
    (spec,) = await session.with_transport(lambda it: pack(it, [spec], base, is_batch=False))
    return await post_job(session, spec, headers["Idempotency-Key"])


async def submit_batch(
    session: Session, jobs: Iterable[Mapping[str, Any]], key: str | None
) -> list[Json]:
    if isinstance(jobs, str | Mapping) or not isinstance(jobs, Iterable):
        raise invalid("jobs", "It must be a list, with a dict of submit's keywords for each job.")
    headers, base = _key_header(key), Path.cwd()
    specs = [build_spec(job, f"jobs[{index}].") for index, job in enumerate(jobs)]
    if not specs:
        return []
    # A later entry's name is left for the server to refuse: it must not find an old job.
    names = {str(spec["name"]) for spec in specs if "name" in spec}
    for spec in specs:
        await complete(session, spec, names)
    tag_if_linked(specs, names, headers["Idempotency-Key"])
    if key is None and any(map(will_upload, specs)):
        await _check(session, "/jobs/batch", {"jobs": [with_stand_ins(spec) for spec in specs]})
    packed = await session.with_transport(lambda it: pack(it, specs, base, is_batch=True))
    return await post_batch(session, packed, headers["Idempotency-Key"])


async def _check_takes_changes(session: Session) -> None:
    """Release 0.1.0 ignores a rerun's body, and would run the job as it was."""
    if (await session.get("/version", "version"))["version"] == "0.1.0":
        raise Error(
            "The server is of release 0.1.0, which cannot rerun a job with changes. Upgrade it, "
            "or submit a new job.",
            code="server_too_old",
        )


async def rerun(
    session: Session,
    job: JobView,
    entrypoint: Command | None,
    changes: Mapping[str, Any],
    key: str | None,
    switches: Mapping[str, bool],
) -> Json:
    route, headers, base = f"{job._path}/rerun", _key_header(key), Path.cwd()
    params = {name: True for name, value in switches.items() if value}
    change = build_change(changes if entrypoint is None else {**changes, "entrypoint": entrypoint})
    if change:
        await _check_takes_changes(session)
    await complete(session, change)
    if key is None and will_upload(change):
        await _check(session, route, with_stand_ins(change), params)
    body = await session.with_transport(lambda it: pack_change(it, change, job._data["spec"], base))
    response = await session.request("POST", route, params=params, json=body, headers=headers)
    data = json_of(response, "done")
    for follower in data.get("skipped", []):
        message = f"Job {title_of(follower)} follows, but is not run again ({follower['reason']})."
        warn(message, code="follower_skipped", job_id=follower["id"])
    return data


def announce(jobs: list[AnyJob]) -> list[AnyJob]:
    """Tells of new jobs' warnings; of a batch, only the first with each code."""
    codes: set[str] = set()
    for job in jobs:
        if new := {warning["code"] for warning in job._data["warnings"]} - codes:
            codes |= new
            _watch.tell(job)
    return jobs
