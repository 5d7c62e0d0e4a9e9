"""A job as a small table, which in a notebook keeps itself up to date."""

from __future__ import annotations

import html
import importlib
import json
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from .._errors import Error, printable
from .._io import run
from .._job_view import JobView, title_of
from .._transport import Json, Session
from .._watch import Watch
from .threads import start

# Each holds a thread and a connection, so a loop that shows a thousand jobs keeps the last few.
MAX_LIVE = 20
MAX_TEXT = 500
PAUSE = 0.5

_live: deque[threading.Event] = deque()


def _rows(data: Json) -> Iterator[tuple[str, str]]:
    yield "job", title_of(data)
    yield "state", data["state"] + (f", attempt {data['attempt']}" if data["attempt"] > 1 else "")
    if data["waiting"]:
        yield "waiting", data["waiting"]["message"]
    if data["node_names"]:
        yield "on", ", ".join(data["node_names"])
    if counts := data.get("counts"):
        yield "trials", ", ".join(f"{count} {state}" for state, count in counts.items() if count)
    for key in ("progress", "result"):
        if data[key] is not None:
            yield key, json.dumps(data[key], ensure_ascii=False)
    for label, trouble in [
        *(("warning", it) for it in data["warnings"]),
        ("failure", data["failure"]),
    ]:
        if trouble:
            yield label, trouble["message"]
        if trouble and trouble["hint"]:
            yield "hint", trouble["hint"]
    if not data["done"]:  # A saved notebook must not pass for the present.
        yield "as of", time.strftime("%Y-%m-%d %H:%M:%S")


def _cell(text: str) -> str:
    return html.escape(printable(text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "..."))


def table(data: Json, note: str | None = None) -> str:
    rows = [*_rows(data), *([("not updated", note)] if note else [])]
    left = 'style="text-align: left"'
    cells = (f"<tr><th {left}>{name}</th><td {left}>{_cell(text)}</td></tr>" for name, text in rows)
    # Or Jupyter would typeset whatever stands between two dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(cells)}</table>'


def _bundle(view: JobView, note: str | None = None) -> dict[str, str]:
    return {"text/html": table(view._data, note), "text/plain": repr(view)}


def _follow(session: Session, view: JobView, handle: Any, is_ousted: threading.Event) -> None:
    watch = Watch(session, view, warn=lambda *_, **__: None)  # The table has the warnings.
    try:
        while not view._data["done"] and not is_ousted.is_set():
            run(watch.poll())
            handle.update(_bundle(view), raw=True)
            is_ousted.wait(0 if view._data["done"] else PAUSE)
        if not view._data["done"]:
            handle.update(_bundle(view, "Show the job again to follow it."), raw=True)
    except Error as error:
        handle.update(_bundle(view, str(error)), raw=True)
    finally:
        is_ousted.set()


def show(job: Any) -> None:
    """For a Job or an AsyncJob. Only IPython calls this, so IPython is there."""
    ipython = importlib.import_module("IPython")
    display = importlib.import_module("IPython.display").display
    bundle = {"text/html": table(job._current()), "text/plain": repr(job)}
    if job._data["done"] or not hasattr(ipython.get_ipython(), "kernel"):
        display(bundle, raw=True)
        return
    handle = display(bundle, raw=True, display_id=True)
    for ended in [it for it in _live if it.is_set()]:
        _live.remove(ended)
    if len(_live) == MAX_LIVE:
        _live.popleft().set()
    _live.append(threading.Event())
    arguments = (job._session.blocking(), JobView(job._data), handle, _live[-1])
    start(threading.Thread(target=_follow, args=arguments, name="jobsubmit-table"))
