"""Fetching a save of a job's checkpoint."""

from __future__ import annotations

from pathlib import Path

from ._errors import NotFound, warn
from ._job_view import JobView, title_of
from ._local_paths import folder_of
from ._spec import LocalPath
from ._transport import Json, Session
from ._unpack import unpack


def _describe_unsaved(checkpoint: Json) -> str:
    for folder in checkpoint["folders"]:
        if not folder["saved"]:
            verb = "had" if folder["removed"] else "has"
            problem = f" {folder['problem']}" if folder["problem"] else ""
            return f"Node {folder['node_name']} {verb} files that are not saved.{problem}"
    return ""


async def download(session: Session, job: JobView, folder: LocalPath, previous: bool) -> Path:
    root, subject = folder_of(folder), f"Job {title_of(job._data)}"
    checkpoint = await session.get(f"{job._path}/checkpoint", "saves")
    saves, unsaved = checkpoint["saves"], _describe_unsaved(checkpoint)
    if not saves:
        cause = unsaved or "Nothing has been seen in its $JOBSUBMIT_CHECKPOINT_DIR."
        raise NotFound(f"{subject} has no saved checkpoint. {cause}")
    if previous and len(saves) == 1:
        raise NotFound(f"{subject} has only one save of its checkpoint.")
    save = saves[1 if previous else 0]
    await session.with_transport(lambda transport: unpack(transport, save["trees"], root))
    if save["job_id"] != job.id:
        note = f"This save was made by job {save['job_id'][:8]}, which shares or lent it."
        warn(f"{subject}: {note}", code="checkpoint_of_another", job_id=job.id)
    if unsaved and not previous:
        note = f"It has written to its checkpoint since this save. {unsaved}"
        warn(f"{subject}: {note}", code="checkpoint_unsaved", job_id=job.id)
    return root
