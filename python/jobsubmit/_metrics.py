"""Reading a job's curves. `curves.py` writes them."""

from __future__ import annotations

from collections.abc import Sequence

from ._errors import warn
from ._job_view import JobView, title_of
from ._spec import check_count, invalid
from ._transport import Json, Session


def _series_query(series: str | Sequence[str] | None) -> str | None:
    if series is None:
        return None
    names = [series] if isinstance(series, str) else series
    if not isinstance(names, Sequence) or not names or not all(map(_is_name, names)):
        raise invalid("series", "It must be a name, or a list of names.")
    return ",".join(names)


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name != "" and name.isprintable()


def _tell_notes(job: JobView, reply: Json) -> None:
    """Each once, since callers poll, and a sweep's trials tend to have the same."""
    subject = f"Job {title_of(job._data)}"
    if "index" in reply:
        subject += f", trial {reply['index']}"
    code = "curve_note" if reply["collected"] else "curves_not_collected"
    for note in reply["notes"]:
        if note not in job._told_notes:
            job._told_notes.add(note)
            warn(f"{subject}: {note}", code=code, job_id=reply.get("id", job.id))


async def read(
    session: Session,
    job: JobView,
    series: str | Sequence[str] | None,
    points: int | None,
    attempt: int | None,
    rank: int,
) -> dict[str, list[Json]]:
    check_count("points", points, least=1)
    check_count("attempt", attempt, least=1)
    check_count("rank", rank)
    path = f"{job._path}/metrics"
    query = {"series": _series_query(series), "points": points, "attempt": attempt, "rank": rank}
    if "counts" in job._data:
        replies = [trial async for trial in session.pages(path, "trials", query)]
    else:
        replies = [await session.get(path, "series", **query)]
    curves: dict[str, list[Json]] = {}
    for reply in replies:
        _tell_notes(job, reply)
        trial = {"index": reply["index"]} if "index" in reply else {}
        for name, found in reply["series"].items():
            # JSON has no NaN or infinity, so those come as text.
            curves.setdefault(name, []).extend(
                {**point, "value": float(point["value"]), **trial} for point in found
            )
    return curves
