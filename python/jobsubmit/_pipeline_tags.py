"""The metadata that makes a batch a pipeline, as in common/job/pipeline_tags.h."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator

from ._transport import Json


def _awaited(spec: Json) -> Iterator[str]:
    after, mounts = spec.get("after"), spec.get("mounts")
    for entry in after if isinstance(after, list) else []:
        yield str(entry.get("job") if isinstance(entry, dict) else entry)
    for source in mounts.values() if isinstance(mounts, dict) else []:
        if str(source).startswith("job:"):
            yield source.removeprefix("job:").partition("/")[0]


def tag_if_linked(specs: list[Json], names: Collection[str], idempotency_key: str) -> None:
    """A batch of unrelated jobs is no pipeline, and is spared the cost of tags."""
    if not any(word in names for spec in specs for word in _awaited(spec)):
        return
    pipeline = "pipeline-" + hashlib.sha256(idempotency_key.encode()).hexdigest()[:12]
    for number, spec in enumerate(specs, 1):
        tags = {"jobsubmit_pipeline": pipeline, "jobsubmit_step": f"{number}/{len(specs)}"}
        # Anything but a dict is left for the server to refuse.
        if isinstance(given := spec.get("metadata") or {}, dict):
            spec["metadata"] = given | tags
