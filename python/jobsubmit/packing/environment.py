"""The files of a job's environment, as the CLI treats those of a job file."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from .code import Code
from .command import Command
from .paths import climbs_out, from_spec, real
from .problems import invalid, shown, warn_of_spec
from .projects import Findings, has_inline_metadata, read_project, read_pylock, read_script
from .requirements import Scan, inline, is_pylock
from .text import read_text, text_if_any

_NUMBERS = r"\d+(?:\.\d+){0,2}"
_CLAUSE = rf"[<>=!~^]{{0,3}} *(?:{_NUMBERS}\.\*|\*|{_NUMBERS}(?:[abrc][abrc\d]*)?(?![^ ,|]))"
_PYTHON_RANGE = re.compile(rf"[ ,|]*(?:{_CLAUSE}[ ,|]*)+")


def _conda_names_a_file(text: str) -> bool:
    return text.endswith((".yml", ".yaml")) or ("/" in text and not text.startswith("/"))


def _find_file(code: Code | None, base: Path, path: str) -> bytes | None:
    """A path starts in the working dir, and at `base` only where that has no such file."""
    places = [code.locate(path)] if code else []
    return next(filter(os.path.isfile, [*places, real(base / os.path.expanduser(path))]), None)


def _find_conda_file(code: Code | None, base: Path, given: str) -> bytes | None:
    """A bare word is an environment's name, whatever files there are."""
    return _find_file(code, base, given) if re.search("[./]", given) else None


def as_conda_path(name: str) -> str:
    return name if _conda_names_a_file(name) else "./" + name


def _resolve_pip(code: Code | None, base: Path, env: dict[str, Any]) -> None:
    given = env["pip"]
    found = _find_file(code, base, given)
    if not found and not code and "working_dir" in env:
        return  # It may be in the archive.
    if not found:
        raise invalid(
            f"There is no file {given}. A string is the path of a requirements file; packages go "
            "in a list.",
            "runtime_env.pip",
        )
    inside = code and code.path_in_job(found)
    if not inside and is_pylock(given):
        raise invalid(f"{given} is not in the working dir. Send its folder.", "runtime_env.pip")
    if not (inside and code and code.locate(given) == found and not os.path.isabs(given)):
        env["pip"] = inside or inline(found)


def take_lone_conda_file(base: Path, env: dict[str, Any]) -> tuple[str, bytes] | None:
    """A job without code takes the file as its working dir, since only the node reads YAML."""
    given = env.get("conda")
    if not isinstance(given, str) or env.keys() & {"working_dir", "subdir", "image"}:
        return None
    if not (found := _find_conda_file(None, base, given)):
        return None
    del env["conda"]
    return os.path.basename(given), read_text(found).encode()


def _resolve_conda(code: Code | None, base: Path, env: dict[str, Any]) -> None:
    given = env["conda"]
    found = _find_conda_file(code, base, given)
    inside = code and found and code.path_in_job(found)
    if code and found and isinstance(inside, str):
        code.require(found, "conda")
        if code.locate(given) != found or os.path.isabs(given):
            env["conda"] = as_conda_path(inside)
    elif found:
        raise invalid(
            f"{shown(found)} is not in a folder that is sent, and the Python client reads no YAML. "
            "Have it in the working_dir, or give its content as a dict.",
            "runtime_env.conda",
        )
    elif _conda_names_a_file(given) and (code or "working_dir" not in env):
        raise invalid(f"There is no file {given}.", "runtime_env.conda")


def _resolve_absolute(code: Code, env: dict[str, Any], key: str) -> None:
    """Python code often has paths from __file__, which in the job must be relative."""
    if isinstance(env.get(key), str) and os.path.isabs(env[key]):
        env[key] = code.path_in_job(os.fsencode(env[key])) or env[key]


def _adopt_script(code: Code, command: Command, env: dict[str, Any]) -> None:
    for script in command.python_scripts():
        path, chosen = code.locate(script), env.get("script")
        if (
            climbs_out(from_spec(script))
            or not has_inline_metadata(text_if_any(path))
            or (chosen and code.locate(chosen) == path)
        ):
            continue
        others = [key for key in ("script", "pip", "conda", "project", "image") if key in env]
        if not others:
            env["script"] = script
        elif "uv" not in command.words:  # uv installs it itself.
            warn_of_spec(
                f"{script} has inline metadata, which is not installed, since the job has "
                f'`{others[0]}`. To install it, pass script="{script}".'
            )


def _lines(value: object) -> str:
    return "\n".join(it for it in value if isinstance(it, str)) if isinstance(value, list) else ""


def _read_files(code: Code | None, env: dict[str, Any]) -> Findings:
    pip = env.get("pip")
    Scan(code, "build_after").text(_lines(env.get("build_after")), "runtime_env.build_after")
    if code and env.get("project"):
        return read_project(code, env)
    if code and env.get("script"):
        return read_script(code, env["script"])
    if code and isinstance(pip, str) and is_pylock(pip):
        return read_pylock(code, code.locate(pip), "pip")
    if isinstance(pip, str):
        Scan(code, "pip").file(pip)
    Scan(code, "pip").text(_lines(pip), "runtime_env.pip")
    return Findings()


def _tell_placement(found: Findings, env: dict[str, Any]) -> None:
    is_range = isinstance(found.python, str) and _PYTHON_RANGE.fullmatch(found.python)
    if is_range and "--ignore-requires-python" not in _lines(env.get("pip_options")).split("\n"):
        env["requires_python"] = found.python
    # Only a worker that knows projects takes a job with this key.
    if found.needs_projects:
        env.setdefault("groups", [])


def resolve_environment(
    code: Code | None, command: Command, base: Path, env: dict[str, Any]
) -> None:
    """`code` is None without a working dir, and for one that we cannot look into."""
    if isinstance(env.get("pip"), str):
        _resolve_pip(code, base, env)
    if isinstance(env.get("conda"), str):
        _resolve_conda(code, base, env)
    if env.get("script") == "":
        del env["script"]
    elif code:
        _resolve_absolute(code, env, "script")
        _adopt_script(code, command, env)
    if code:
        _resolve_absolute(code, env, "project")
    if code or "working_dir" not in env:
        _tell_placement(_read_files(code, env), env)
