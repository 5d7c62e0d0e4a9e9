"""From keywords to a job spec. A test holds these keys to those of openapi.yaml.

Only names and types are checked here. The rules for values are the server's.
"""

from __future__ import annotations

import difflib
import json
import math
import os
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, TypedDict

from ._errors import InvalidArgument
from ._job_view import JobView

LocalPath = str | os.PathLike[str]
Command = str | Sequence[LocalPath | int | float]
Amount = int | float | str
Duration = int | float | str | timedelta
Words = Sequence[str]
Dependency = JobView | str | Mapping[str, Any]
Scalars = Mapping[str, LocalPath | int | float | bool | None]


class Resources(TypedDict, total=False):
    cpus: Amount | None
    gpus: Amount | None
    memory: Amount | None
    enforce_memory: bool | None
    gpu_model: str | None
    gpu_memory: Amount | None
    custom: Mapping[str, Amount | None] | None


class RuntimeEnv(TypedDict, total=False):
    working_dir: LocalPath | None
    image: str | None
    subdir: LocalPath | None
    py_modules: Sequence[LocalPath] | None
    pip: LocalPath | Words | None
    pip_options: Words | None
    conda: LocalPath | Mapping[str, Any] | None
    project: LocalPath | None
    script: LocalPath | None
    extras: Words | None
    groups: Words | None
    build_after: Words | None
    python: str | None
    requires_python: str | None
    system_packages: bool | None
    env_vars: Scalars | None
    expand_env_vars: bool | None
    build_vars: Words | None
    setup_timeout: Duration | None
    refresh: bool | None


class TopLevel(TypedDict, total=False):
    name: str | None
    resources: Mapping[str, Any] | None
    node_selector: Mapping[str, Any] | None
    runtime_env: Mapping[str, Any] | None
    secrets: Scalars | None
    outputs: Sequence[LocalPath] | None
    after: Dependency | Sequence[Dependency] | None
    sandbox: bool | None
    mounts: Mapping[str, JobView | str] | None
    datasets: Mapping[str, Any] | None
    sweep: Mapping[str, Any] | None
    nodes: int | None
    launcher: str | None
    webhook: Mapping[str, Any] | None
    queue: str | None
    priority: int | None
    preemptible: bool | None
    share_key: str | None
    time_limit: Duration | None
    start_at: str | datetime | None
    queue_timeout: Duration | None
    stop_grace: Duration | None
    warn_signal: str | Mapping[str, Any] | None
    debug_hold: Duration | None
    retries: int | None
    node_loss_retries: int | None
    stall_after: Duration | None
    on_hang: str | None
    checkpoint_interval: Duration | None
    resume_from: JobView | str | None
    metrics: Mapping[str, str] | None
    source: Mapping[str, Any] | None
    on_unschedulable: str | None
    keep: Duration | None
    metadata: Scalars | None


class FileChoice(TypedDict, total=False):
    """Which of a folder's files are sent. These stay in a spec only until it is packed."""

    exclude: Words | None
    include: Words | None
    follow_links: bool | None


class Options(TopLevel, Resources, RuntimeEnv, FileChoice, total=False):
    """The keywords of `submit`: a spec's keys, and those of its two sections beside them."""


_SECTIONS = {"resources": Resources.__annotations__, "runtime_env": RuntimeEnv.__annotations__}
_KEYWORDS = ["entrypoint", *Options.__annotations__]
# What the CLI, Ray and subprocess call things, where the nearest spelling would mislead.
_OTHER_NAMES = {
    "command": "entrypoint",
    "cwd": "working_dir",
    "env": "env_vars",
    "num_cpus": "cpus",
    "num_gpus": "gpus",
    "requirements": "pip",
    "timeout": "time_limit",
}


def invalid(field: str, message: str) -> InvalidArgument:
    return InvalidArgument(f"{field}: {message}", code="invalid", field=field)


def check_key(key: object, known: Collection[str], prefix: str = "") -> None:
    if key in known:
        return
    guesses = [_OTHER_NAMES.get(str(key)), *difflib.get_close_matches(str(key), known, 1)]
    guess = next((f' Did you mean "{guess}"?' for guess in guesses if guess in known), "")
    raise invalid(f"{prefix}{key}", f"There is no such option.{guess}")


def check_count(field: str, value: object, least: int = 0) -> None:
    """None passes."""
    if value is not None and (type(value) is not int or value < least):
        raise invalid(field, f"It must be a whole number, {least} or more.")


def _checked_text(text: str, field: str) -> str:
    if "\0" in text:
        raise invalid(field, "It cannot have a NUL character.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise invalid(field, "It is not valid Unicode.") from None
    return text


def to_json(value: Any, field: str) -> Any:
    """A copy in JSON's types. No error quotes the value, which may be a secret."""
    if isinstance(value, float) and not math.isfinite(value):
        raise invalid(field, "It must be a finite number.")
    if isinstance(value, int) and abs(value) >= 2**63:
        raise invalid(field, "It is too large for a number. Pass it as a string.")
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, str):
        return _checked_text(value, field)
    if isinstance(value, os.PathLike):
        return _checked_text(os.fsdecode(value).replace(os.sep, "/"), field)
    if isinstance(value, JobView):
        return value.id
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        return value.astimezone().isoformat()
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise invalid(field, "Its keys must be strings.")
        return {
            _checked_text(key, field): to_json(item, f"{field}.{key}")
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [to_json(item, f"{field}[{index}]") for index, item in enumerate(value)]
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's arrays and numbers.
        return to_json(value.tolist(), field)
    advice = " To run a function, use Client.executor()." if callable(value) else ""
    raise invalid(field, f"A {type(value).__name__} cannot go into a job spec.{advice}")


def _top_level_value(key: str, value: Any, field: str) -> Any:
    if key == "mounts" and isinstance(value, Mapping):
        value = {
            path: f"job:{source.id}" if isinstance(source, JobView) else source
            for path, source in value.items()
        }
    value = to_json(value, field)
    if key == "after" and isinstance(value, str | dict):
        return [value]
    if key == "entrypoint" and isinstance(value, list):
        return [json.dumps(word) if type(word) in (int, float) else word for word in value]
    return value


def _section(name: str, options: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    nested = options.get(name)
    if nested is not None and not isinstance(nested, Mapping):
        raise invalid(prefix + name, "It must be a dict.")
    section = {}
    for key, value in (nested or {}).items():
        check_key(key, _SECTIONS[name], f"{prefix}{name}.")
        section[key] = to_json(value, f"{prefix}{name}.{key}")
    for key in _SECTIONS[name]:
        if options.get(key) is not None and section.get(key) is not None:
            raise invalid(prefix + key, f"It is given both by itself and in {name}.")
        if key in options and section.get(key) is None:
            section[key] = to_json(options[key], f"{prefix}{name}.{key}")
    return section


def build_change(options: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Part of a spec, in which None stays, since it clears a key."""
    for key in options:
        check_key(key, _KEYWORDS, prefix)
    spec = {
        key: _top_level_value(key, value, prefix + key)
        for key, value in options.items()
        if key not in _SECTIONS and not any(key in keys for keys in _SECTIONS.values())
    }
    for name in _SECTIONS:
        if section := _section(name, options, prefix):
            spec[name] = section
        elif name in options and options[name] is None:
            spec[name] = None
    return spec


def _without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def build_spec(options: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A spec in the API's form, but with its local paths still in it."""
    if not isinstance(options, Mapping):
        raise invalid(prefix.rstrip("."), "A job must be a dict of submit's keywords.")
    spec = _without_none(build_change(options, prefix))
    for name in _SECTIONS:
        if section := _without_none(spec.pop(name, {})):
            spec[name] = section
    return spec
