"""Holds what the API says, and what the jobs themselves recorded, against the promise."""

import hashlib
import math
import re
from collections import Counter

from .workload import NO_ROOM, POINTS

PUT_BACK = ("preempted", "requeued")
GAP = re.compile(rb"\n\[jobsubmit: (\d+) bytes were dropped here, [^]]*disk[^]]*\]\n")


def fingerprint(log):
    return [len(log), hashlib.sha256(log).hexdigest()]


def whole_log(spec, attempt):
    lines = "".join(f"{n + 1}\n" for n in range(int(spec["metadata"]["lines"])))
    return f"{spec['name']}\n{lines}end of {attempt}\n".encode()


def with_gaps_filled(log, whole):
    """Where the log says that a full disk dropped so many bytes, puts those bytes back."""
    filled, *rest = GAP.split(log)
    for size, text in zip(rest[::2], rest[1::2], strict=True):
        filled += whole[len(filled) : len(filled) + int(size)] + text
    return filled


def kind_of(ended):
    return ended["failure"] and ended["failure"]["kind"]


def is_cut_short(job, attempt):
    return kind_of(attempt) in ("node_lost", "hang", *PUT_BACK) or (
        job["state"] == "cancelled" and attempt["attempt"] == job["attempt"]
    )


def check_attempt(job, attempt, log, starts, is_rewound):
    spec, number = job["spec"], attempt["attempt"]
    expected = whole_log(spec, number)
    cut_short = is_cut_short(job, attempt)
    gave_up = attempt["exit_code"] == NO_ROOM  # Perhaps before it printed anything.
    if log != fingerprint(expected[: log[0]] if cut_short or gave_up else expected):
        yield f"attempt {number} has a wrong log"
    if kind_of(attempt) == "hang" and "on_hang" not in spec:
        yield f"attempt {number} was stopped as hung without an on_hang"
    if (starts > 1 and not is_rewound) or (starts == 0 and not cut_short):
        yield f"attempt {number} started {starts} times"
    if not cut_short and attempt["exit_code"] not in (int(spec["metadata"]["code"]), NO_ROOM):
        yield f"attempt {number} has the wrong exit code"


def check_curve(job, attempt, curves):
    """Each point once and in order; all of them, unless it was cut short or a note says why."""
    number = attempt["attempt"]
    values = [it["value"] for it in curves["series"].get("n", []) if it["attempt"] == number]
    lacked_room = attempt["exit_code"] == NO_ROOM or "no room" in " ".join(curves["notes"])
    count = len(values) if is_cut_short(job, attempt) or lacked_room else POINTS
    if values != list(range(1, count + 1)):
        yield f"attempt {number} has a wrong curve"


def check_retries(job, attempts):
    spec = job["spec"]
    allowed = {"exit": spec["retries"], "node_lost": spec["node_loss_retries"]}
    budgets = {"hang": "exit"} if spec.get("on_hang") == "retry" else {}
    *earlier, last = [budgets.get(kind, kind) for kind in map(kind_of, attempts)] or [None]
    allowed["hang"] = 0
    allowed["requeued"] = int(spec["metadata"]["requeue"] == "true")
    allowed["preempted"] = math.inf if spec["preemptible"] else 0
    retried = Counter(earlier)
    for kind, count in retried.items():
        if count > allowed.get(kind, 0):
            yield f"ran again {count} times after {kind}"
    if job["state"] == "failed" and retried[last] != allowed.get(last):
        yield f"failed with {kind_of(job)} before its retries were used up"


def warned_attempts(events):
    """Those that had checkpoint_missing."""
    attempt = 0
    for event in events:
        attempt = event["data"]["attempt"] if event["type"] == "job.preparing" else attempt
        if event["type"] == "job.warning" and event["data"]["code"] == "checkpoint_missing":
            yield attempt


def check_checkpoint(record, number, found):
    """Files are only ever added, so a later save has at least as many."""
    if len(found) < max(record["files_saved"][: number - 1], default=0):
        yield f"attempt {number} started from less than a stored save"
    last = record["attempts"][number - 2] if number > 1 else None
    has_written = last and kind_of(last) == "exit" and last["exit_code"] != NO_ROOM
    is_warned = number in warned_attempts(record["events"])
    if has_written and str(number - 1) not in found and not is_warned:
        yield f"attempt {number} lacked the last one's checkpoint in silence"


def check_start(job, events):
    """Times in UTC compare as text."""
    start_at = job["spec"].get("start_at") or ""
    if any(event["type"] == "job.preparing" and event["time"] < start_at for event in events):
        yield "started before its start_at"


def check_end(job, acknowledged, events):
    finished = [event["data"]["state"] for event in events if event["type"] == "job.finished"]
    if not job["done"] or finished != [job["state"]]:
        yield f"is {job['state']}, with the final states {finished}"
    if acknowledged["done"] and acknowledged["state"] != job["state"]:
        yield f"was {acknowledged['state']}, and then {job['state']}"
    if job["state"] == "cancelled" and job["spec"]["metadata"]["cancel"] != "true":
        yield "was cancelled by nobody"
    if kind_of(job) in PUT_BACK:
        yield "ended with an attempt that was put back"
    if job["state"] == "succeeded" and job["spec"]["metadata"]["code"] != "0":
        yield "succeeded, though its command failed"
    if job["result"] != job["name"] and (job["result"] or job["state"] == "succeeded"):
        yield "has a result that is not its own"


def violations(evidence):
    acknowledged = {job["id"]: job for job in evidence["acknowledged"]}
    records = {record["job"]["id"]: record for record in evidence["records"]}
    starts = Counter((job_id, int(attempt)) for job_id, attempt in evidence["starts"])
    found = [f"{job_id} was lost" for job_id in acknowledged.keys() - records.keys()]
    found += [f"{job_id} was never acknowledged" for job_id in records.keys() - acknowledged.keys()]
    found += [f"{job_id} was given a GPU that was in use" for job_id in evidence["clashes"]]
    found += [f"nothing named: {it}" for it, age in evidence["named_after"].items() if age is None]
    found += evidence["ledger_faults"]
    if evidence["ticks_fired"] != evidence["ticks_due"]:
        found.append(f"{evidence['ticks_due']} ticks made {evidence['ticks_fired']} jobs")
    # A restore forgets some jobs, and takes others back to before their later attempts.
    rewound = set(evidence["rewound"])
    excused = rewound | set(evidence["forgotten"])

    for job_id in acknowledged.keys() & records.keys():
        record = records[job_id]
        job, attempts = record["job"], record["attempts"]
        faults = [*check_end(job, acknowledged[job_id], record["events"])]
        faults += check_start(job, record["events"])
        faults += check_retries(job, attempts)
        for attempt, log in zip(attempts, record["logs"], strict=True):
            count = starts.pop((job_id, attempt["attempt"]), 0)
            faults += check_attempt(job, attempt, log, count, job_id in rewound)
            faults += check_curve(job, attempt, record["curves"])
        found += [f"{job_id} {fault}" for fault in faults]
    for job_id, number, *files in evidence["found"]:
        if job_id in records.keys() - excused and int(number) <= len(records[job_id]["attempts"]):
            faults = check_checkpoint(records[job_id], int(number), files)
            found += [f"{job_id} {fault}" for fault in faults]
    lacking = [(job_id, n) for job_id, n in starts if job_id not in excused]
    return found + [f"{job_id} had an attempt {n} that the API lacks" for job_id, n in lacking]
