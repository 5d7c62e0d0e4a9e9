"""Handing specs to `packing`, which uploads the local files that they name."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from ._errors import InvalidArgument
from ._spec import FileChoice
from ._transport import Json, Transport

_NO_PACKAGE = "sha256:" + "0" * 64
_INSTALLERS = ("pip", "conda", "project", "script")


def _is_local(value: object) -> bool:
    return isinstance(value, str) and not (value.startswith(("sha256:", "tree:")) or "://" in value)


def will_upload(spec: Json) -> bool:
    env = spec.get("runtime_env") or {}
    modules = env.get("py_modules")
    return any(
        map(_is_local, [env.get("working_dir"), *(modules if type(modules) is list else [])])
    )


def _without_choice(spec: Json) -> Json:
    return {key: value for key, value in spec.items() if key not in FileChoice.__annotations__}


def with_stand_ins(spec: Json) -> Json:
    """The spec as the server can check it before anything has been uploaded."""
    env = dict(spec.get("runtime_env") or {})
    for key in _INSTALLERS:
        if isinstance(path := env.get(key), str) and path:
            name = os.path.basename(path)
            env[key] = "." if name in ("", "..") else name
            if key in ("pip", "conda"):  # The file may be put into the spec.
                env.setdefault("working_dir", _NO_PACKAGE)
    if _is_local(env.get("working_dir")):
        env["working_dir"] = _NO_PACKAGE
    if isinstance(modules := env.get("py_modules"), list):
        env["py_modules"] = [_NO_PACKAGE if _is_local(module) else module for module in modules]
    return _without_choice(spec) | ({"runtime_env": env} if env else {})


def pack(transport: Transport, specs: Sequence[Json], base: Path, is_batch: bool) -> list[Json]:
    """From what `build_spec` gives to the API's form."""
    from .packing import Uploads, prepare

    packed, uploads = [], Uploads()
    for index, spec in enumerate(specs):
        choice = {key: spec[key] for key in FileChoice.__annotations__ if spec.get(key) is not None}
        try:
            packed.append(
                prepare(_without_choice(spec), transport, base, uploads=uploads, **choice)
            )
        except InvalidArgument as error:
            if is_batch:
                error.args = (f"jobs[{index}]{'.' if error.field else ': '}{error}",)
                error.field = f"jobs[{index}]" + (f".{error.field}" if error.field else "")
            raise
    return packed


def pack_change(transport: Transport, change: Json, old: Json, base: Path) -> Json:
    """Like `pack`, for a rerun: what the job keeps decides how its new files are read."""
    env, old_env = change.get("runtime_env") or {}, old["runtime_env"]
    kept, context = ["working_dir"], {}
    if _is_local(env.get("working_dir")):
        kept += ["subdir", "image"]
        if not any(env.get(key) for key in _INSTALLERS):
            kept += [*_INSTALLERS, "extras", "groups", "pip_options"]
        context = {key: old[key] for key in ("entrypoint", "mounts") if key in old}
    whole = {key: old_env[key] for key in kept if key in old_env} | env
    spec = context | change | {"runtime_env": whole}
    (packed,) = pack(transport, [spec], base, is_batch=False)
    found = {key: value for key, value in packed["runtime_env"].items() if value != whole.get(key)}
    result = _without_choice(change) | ({"runtime_env": env | found} if found else {})
    return result | ({"source": packed["source"]} if "source" in packed else {})
