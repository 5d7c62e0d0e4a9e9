"""Making jobs: check the spec, upload what it names, and post it exactly once."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from . import _watch
from ._errors import InvalidArgument, NotFound, warn
from ._job_view import JobView, title_of
from ._replies import json_of
from ._spec import Command, build_change, build_spec, invalid
from ._transport import Json, Session, Transport

AnyJob = TypeVar("AnyJob", bound=JobView)

_NO_PACKAGE = "sha256:" + "0" * 64
_REMOTE = ("sha256:", "tree:", "https://")
_MOST_JOBS = 1000


def _key_header(key: str | None) -> dict[str, str]:
    if key is None:
        key = secrets.token_hex(16)
    is_line = isinstance(key, str) and key.isascii() and key.isprintable() and key == key.strip()
    if not is_line or not 0 < len(key) <= 255:
        raise invalid("idempotency_key", "It must be one line of up to 255 ASCII characters.")
    return {"Idempotency-Key": key}


def _is_local(value: object) -> bool:
    return isinstance(value, str) and not value.startswith(_REMOTE)


def _may_upload(spec: Json) -> bool:
    env = spec.get("runtime_env") or {}
    modules = env.get("py_modules")
    paths = [env.get("working_dir"), *(modules if isinstance(modules, list) else [modules])]
    if "working_dir" not in env:
        paths += [env.get("project"), env.get("script")]
    return any(map(_is_local, paths))


def _with_stand_ins(spec: Json) -> Json:
    """The spec as the server can check it before anything has been uploaded."""
    env = dict(spec.get("runtime_env") or {})
    env.pop("exclude", None)
    env.pop("include", None)
    for key in ("pip", "conda", "project", "script"):
        if isinstance(path := env.get(key), str):
            name = os.path.basename(path)
            env[key] = name if name not in ("", "..") else "."
            env.setdefault("working_dir", _NO_PACKAGE)
    if _is_local(env.get("working_dir")):
        env["working_dir"] = _NO_PACKAGE
    if isinstance(modules := env.get("py_modules"), list):
        env["py_modules"] = [_NO_PACKAGE if _is_local(module) else module for module in modules]
    return {**spec, "runtime_env": env}


def _pack(transport: Transport, specs: Sequence[Json], base: Path, are_many: bool) -> list[Json]:
    from .packing import prepare

    # Steps of a pipeline often send the same folder, which is then read only once.
    packed: dict[str, Json] = {}
    for index, spec in enumerate(specs):
        key = _packing_key(spec)
        try:
            if key and key not in packed:
                packed[key] = prepare(spec, transport, base)
        except InvalidArgument as error:
            if are_many:
                error.args = (f"jobs[{index}]: {error}",)
                error.field = error.field and f"jobs[{index}].{error.field}"
            raise
    return [_with_packed(spec, packed.get(_packing_key(spec))) for spec in specs]


def _packing_key(spec: Json) -> str:
    env = spec.get("runtime_env")
    return json.dumps([env, spec.get("source"), spec.get("mounts")]) if env else ""


def _with_packed(spec: Json, packed: Json | None) -> Json:
    found = packed or {}
    return spec | {key: found[key] for key in ("runtime_env", "source") if key in found}


async def _post(
    session: Session, route: str, specs: list[Json], key: str | None, params: Json | None = None
) -> Json:
    is_batch = route == "/jobs/batch"
    headers, base = _key_header(key), Path.cwd()

    def body(entries: list[Json]) -> Json:
        return {"jobs": entries} if is_batch else entries[0]

    if any(map(_may_upload, specs)):
        # The server reads all of a spec before it looks for the packages.
        try:
            draft = body([_with_stand_ins(spec) for spec in specs])
            await session.request(
                "POST", route, params={**(params or {}), "dry_run": True}, json=draft
            )
        except NotFound as error:
            if error.code != "package_not_found":
                raise
    if any(map(_packing_key, specs)):
        specs = await session.with_transport(lambda it: _pack(it, specs, base, is_batch))
    response = await session.request(
        "POST", route, params=params, json=body(specs), headers=headers
    )
    return json_of(response, "jobs" if is_batch else "done")


async def post_job(session: Session, spec: Json, key: str | None = None) -> Json:
    """Submits a spec that is in the API's form."""
    response = await session.request("POST", "/jobs", json=spec, headers=_key_header(key))
    return json_of(response, "done")


async def submit(session: Session, spec: Json, key: str | None) -> Json:
    return await _post(session, "/jobs", [spec], key)


async def submit_batch(
    session: Session, jobs: Iterable[Mapping[str, Any]], key: str | None
) -> list[Json]:
    if isinstance(jobs, str | Mapping) or not isinstance(jobs, Iterable):
        raise invalid("jobs", "It must be a list, with a dict of submit's keywords for each job.")
    specs = [build_spec(job, f"jobs[{index}].") for index, job in enumerate(jobs)]
    if len(specs) > _MOST_JOBS:
        raise invalid("jobs", f"A batch has at most {_MOST_JOBS:,} jobs. For more, use a sweep.")
    return list((await _post(session, "/jobs/batch", specs, key))["jobs"]) if specs else []


async def rerun(
    session: Session,
    job: JobView,
    entrypoint: Command | None,
    changes: Mapping[str, Any],
    key: str | None,
    switches: Mapping[str, bool],
) -> Json:
    if entrypoint is not None:
        changes = {**changes, "entrypoint": entrypoint}
    params = {name: True for name, value in switches.items() if value}
    data = await _post(session, f"{job._path}/rerun", [build_change(changes)], key, params)
    for follower in data.get("skipped", []):
        message = f"Job {title_of(follower)} is not run again ({follower['reason']})."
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
