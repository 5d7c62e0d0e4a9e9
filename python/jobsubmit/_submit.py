"""Making jobs: check the spec, upload what it names, and post it exactly once."""

from __future__ import annotations

import secrets
from pathlib import Path

from ._replies import json_of
from ._spec import invalid
from ._transport import Json, Session, Transport


def _key_header(key: str | None) -> dict[str, str]:
    if key is None:
        key = secrets.token_hex(16)
    if not (isinstance(key, str) and key.isascii() and key.isprintable() and key == key.strip()):
        raise invalid("idempotency_key", "It must be one line of ASCII text.")
    return {"Idempotency-Key": key}


def _prepare(spec: Json, transport: Transport, base: Path) -> Json:
    from .packing import prepare

    return prepare(spec, transport, base)


async def post_job(session: Session, spec: Json, key: str | None = None) -> Json:
    """Submits a spec that is in the API's form."""
    response = await session.request("POST", "/jobs", json=spec, headers=_key_header(key))
    return json_of(response, "done")


async def submit(session: Session, spec: Json, key: str | None) -> Json:
    if "runtime_env" in spec:
        base = Path.cwd()
        spec = await session.with_transport(lambda transport: _prepare(spec, transport, base))
    return await post_job(session, spec, key)
