"""From a spec that names local files to the API's. All are checked before any is sent."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._errors import InvalidArgument
from .code import Code
from .command import Command, check_sweep, warn_of_command, warn_of_variables
from .environment import as_conda_path, resolve_environment, take_lone_conda_file
from .problems import invalid, warn_of_spec
from .selection import Options, options_of
from .source import source_of
from .uploads import PYTHON_FILES, Upload, Uploads

if TYPE_CHECKING:
    from .._transport import Transport

_REMOTE = re.compile(r"sha256:|tree:[0-9a-f]{64}$|.*://")


def _check_types(env: dict[str, Any]) -> None:
    """Of the keys that name files. The server checks the rest."""
    for key in ("working_dir", "subdir", "project", "script"):
        if not isinstance(env.get(key, ""), str) or "\0" in env.get(key, ""):
            raise invalid("It must be a path.", f"runtime_env.{key}")
    if not isinstance(env.get("py_modules", []), list):
        raise invalid("It must be a list of paths.", "runtime_env.py_modules")


def _open(
    source: object, key: str, base: Path, options: Options, uploads: Uploads
) -> Upload | None:
    """None for what is not a local path."""
    field = f"runtime_env.{key}"
    if not isinstance(source, str) or _REMOTE.match(source):
        return None
    if not source:
        raise invalid("It is empty text. For this folder, write a dot.", field)
    path = base / os.path.expanduser(source)
    if not options.keep_name and os.path.isfile(path) and source.endswith(PYTHON_FILES):
        raise invalid(f"It is a folder or an archive, and {source} is neither.", field)
    try:
        return uploads.open(path, options)
    except InvalidArgument as error:
        raise invalid(str(error), field) from error.__cause__


def _check_choice(options: Options, uploads: list[Upload | None]) -> None:
    if options != Options() and not any(upload and upload.listing for upload in uploads):
        field = "exclude" if options.excludes else "include" if options.includes else "follow_links"
        raise invalid("It chooses among a folder's files, but no folder is sent.", field)


def _review(spec: dict[str, Any], env: dict[str, Any], code: Code | None, base: Path) -> None:
    command = Command(spec.get("entrypoint"))
    check_sweep(command, spec.get("sweep"))
    if code and isinstance(spec.get("mounts"), dict):
        for path in spec["mounts"]:
            code.check_mount_point(path)
    resolve_environment(code, command, base, env)
    warn_of_variables(spec, env)
    warn_of_command(command, code.start if code else None)
    if "working_dir" not in env and (file := command.local_file(base, bool(env.get("py_modules")))):
        warn_of_spec(
            f"The command names {file}, which is here, but the job starts in an empty folder. To "
            'send this folder with it, pass working_dir=".".'
        )


def prepare(
    spec: dict[str, Any],
    transport: Transport,
    base: Path,
    *,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    follow_links: bool = False,
    uploads: Uploads | None = None,
) -> dict[str, Any]:
    """Uploads what the spec names, with paths from `base`, and returns a spec that has the ids.

    The jobs of one batch share their `uploads`.
    """
    spec, uploads = dict(spec), uploads or Uploads()
    env = {
        key: value for key, value in (spec.get("runtime_env") or {}).items() if value is not None
    }
    _check_types(env)
    options = options_of(exclude, include, follow_links)
    folder = _open(env.get("working_dir"), "working_dir", base, options, uploads)
    modules = [
        _open(source, f"py_modules[{place}]", base, replace(options, keep_name=True), uploads)
        for place, source in enumerate(env.get("py_modules", []))
    ]
    _check_choice(options, [folder, *modules])
    code = None
    if folder and folder.listing:
        # A folder that holds one folder must not be taken for an archive's wrapping.
        code = Code(folder.listing, options, env.setdefault("subdir", "."))
    conda_file = take_lone_conda_file(base, env)
    _review(spec, env, code, base)
    if conda_file:
        name, content = conda_file
        tree = uploads.send_file(name, content, transport)
        env.update(conda=as_conda_path(name), working_dir=tree, subdir=".")
    if folder and code and (source := source_of(folder.checkout, code.listing, env)):
        spec["source"] = source
    if folder:
        env["working_dir"] = folder.send(transport)
    if modules:
        given = zip(env["py_modules"], modules, strict=True)
        env["py_modules"] = [it.send(transport) if it else source for source, it in given]
    if env or "runtime_env" in spec:
        spec["runtime_env"] = env
    return spec
