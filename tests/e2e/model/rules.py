"""The model: what must follow from the requests and the runs' ends, as the manual has it.

Where requests overlap in time, either order is right, so several rules give a set.
"""

import itertools
import math
from datetime import datetime

from .nodes import CPUS

MEETS = {
    "success": {"succeeded"},
    "failure": {"failed"},
    "any": {"succeeded", "failed", "cancelled", "not_needed"},
}
# A step that cannot start since an earlier one has ended so is not needed.
NOTHING_WRONG = {"succeeded", "not_needed"}
# Which setting of the spec pays for another attempt after each kind of failure.
BUDGETS = {
    **dict.fromkeys(["exit", "signal", "out_of_memory", "time_limit", "hang"], "retries"),
    **dict.fromkeys(["node_lost", "network"], "node_loss_retries"),
}
PUT_BACK = ("preempted", "requeued")
HANGS = {
    *["nodes_unavailable", "infeasible", "deadlock", "held_by_parent", "stalled"],
    *["no_progress", "starved_inside", "slow_setup", "node_unreachable", "ranks_isolated"],
}
# Each key that clients patch, and the events after which a patch of it may come too late.
PATCHED_UNTIL = {
    "time_limit": ["finished"],
    "priority": ["preparing", "finished"],
    "resources": ["preparing", "finished"],
}
# The job may have been deleted between a change and its reply.
MAY_HAVE_WORKED = (200, 404)
# Any other start_at passes while the model waits for things to come to rest.
FAR_OFF = "2099-01-01T00:00:00.000Z"


def first_time(job, *types):
    """Until then the job surely had no such event."""
    return min((event.time for event in job.had(*types)), default=math.inf)


def failure_kind(job):
    return (job.shown["failure"] or {}).get("kind")


def ancestors(job):
    while job := job.parent:
        yield job


def dependencies(history, job):
    """(job, the outcomes that let this one start); a trial has its sweep's."""
    after = job.head.spec["after"] or []
    return [(history.jobs[entry["job"]], MEETS[entry["on"]]) for entry in after]


def is_step(job):
    return "jobsubmit_step" in (job.spec["metadata"] or {})


def outcome(job):
    """How it has ended, for those that follow it."""
    return "not_needed" if (job.shown["failure"] or {}).get("not_needed") else job.shown["state"]


def broken_dependencies(history, job):
    """The outcomes of the earlier jobs that have ended the wrong way."""
    return {
        outcome(earlier)
        for earlier, wanted in dependencies(history, job)
        if earlier.shown["done"] and outcome(earlier) not in wanted
    }


def attempt_failed(job, attempt):
    retried = any(event.data["attempt"] == attempt for event in job.had("retrying"))
    return retried or (job.shown["state"] == "failed" and job.shown["attempt"] == attempt)


def is_doomed(job, *statuses):
    """Whether something has cancelled it, counting the cancels that got these statuses."""
    if job.asked("cancel", *statuses):
        return True
    if job.sweep:
        return is_doomed(job.sweep, *statuses) or failure_kind(job.sweep) == "dependency"
    return bool(job.parent) and (
        is_doomed(job.parent, *statuses) or attempt_failed(job.parent, job.parent_attempt)
    )


def is_surely_held(job, since, until):
    """Whether a hold was acknowledged before `since`, and no release could undo it by `until`."""
    return any(
        hold.answered < since
        and not any(it.answered > hold.sent and it.sent < until for it in job.asked("release"))
        for hold in job.asked("hold", 200)
    )


def may_be_held(job):
    """Now, when no request is under way."""
    return any(
        not any(release.sent > hold.answered for release in job.asked("release", 200))
        for hold in job.asked("hold", 200)
    )


def is_infeasible(job):
    return job.shown["state"] == "queued" and job.shown["spec"]["resources"]["cpus"] > CPUS


def starts_far_off(job):
    return job.shown["state"] == "queued" and job.head.shown["spec"].get("start_at") == FAR_OFF


def earliest_start(job, since, until):
    """The least start_at that it may have had at some time between those two, in seconds."""
    patches = [it for it in job.head.asked("patch", *MAY_HAVE_WORKED) if "start_at" in it.body]
    last = max((it.sent for it in patches if it.status == 200 and it.answered < since), default=0)
    starts = [it.body["start_at"] for it in patches if it.answered > last and it.sent < until]
    if not last:
        starts.append(job.head.spec.get("start_at") or "none")
    return min(0 if it == "none" else datetime.fromisoformat(it).timestamp() for it in starts)


def has_debug_hold(history, job):
    return any(
        run.held for run in history.runs[job.id] if run.order["attempt"] == job.shown["attempt"]
    )


def put_back_as(job, preparing):
    """The kind of the preemption or requeue of the attempt that began with this event, or None."""
    later = (event for event in job.had("preparing", "updated") if event.id > preparing.id)
    during = itertools.takewhile(lambda event: event.type == "updated", later)
    return next((event.data["kind"] for event in during if "kind" in event.data), None)


def hung_runs(history, job):
    return [run for run in history.runs[job.id] if run.hang and not run.released]


def is_due_to_be_stopped(history, job):
    """By its on_hang. These nodes' ranks never report that they stand still without a warning."""
    hangs = {run.hang for run in history.runs[job.id] if not run.released}
    is_whole = hangs == {"stalled"} or (hangs == {"no_progress"} and job.spec["nodes"] == 1)
    return "on_hang" in job.spec and is_whole


def is_stuck_by_itself(history, job):
    return may_be_held(job) or is_infeasible(job) or bool(hung_runs(history, job))


def may_stay_live(history, job):
    """Whether anything keeps it from ending, once the nodes have ended all that they will."""
    if is_doomed(job, 200) or broken_dependencies(history, job):
        return False
    if job.trials:
        return not all(trial.shown["done"] for trial in job.trials)
    if job.shown["state"] != "queued":
        return bool(hung_runs(history, job)) and not is_due_to_be_stopped(history, job)
    if is_stuck_by_itself(history, job) or may_be_held(job.head) or starts_far_off(job):
        return True
    if not all(earlier.shown["done"] for earlier, _ in dependencies(history, job)):
        return True
    others = [trial for trial in job.head.trials if not trial.shown["done"]]
    return sum(is_stuck_by_itself(history, trial) for trial in others) >= parallel(job.head)


def parallel(job):
    return (job.spec["sweep"] or {}).get("parallel") or math.inf


def attempt_outcomes(history, job, preparing):
    """How the attempt that began with this event may count: "success", or kinds of failure."""
    runs = [
        run for run in history.runs[job.id] if run.order["attempt"] == preparing.data["attempt"]
    ]
    outcomes = {run.held or run.outcome for run in runs}
    # A reboot also loses the runs that were on their way to the node.
    for node in set(preparing.data["node_names"]) - {run.node for run in runs}:
        rebooted = any(boot > preparing.time for boot in history.boots[node])
        outcomes.add("node_lost" if rebooted else None)
    may_hang = "on_hang" in job.spec and any(run.hang in ("stalled", "no_progress") for run in runs)
    outcomes = outcomes if outcomes == {"success"} else outcomes - {"success"}
    if kind := put_back_as(job, preparing):
        # A keeper that has heard of a stop reports a failure, so this one had ended before.
        if job.spec["nodes"] == 1 and any(run.ended_well for run in runs):
            return {"success", kind} if outcomes == {"success"} else {"success"}
        return outcomes | {kind}
    return outcomes | {"hang"} if may_hang else outcomes


def patched_value(spec, key):
    return spec[key]["cpus"] if key == "resources" else spec[key]


def heeds_its_sweep(job, key):
    """Not if it was made with a value of its own: a trial's patch stays its own in a rerun."""
    return job.sweep and patched_value(job.spec, key) == patched_value(job.sweep.spec, key)


def allowed_values(job, key, moment=math.inf):
    """What the key may be at that moment or later. A trial's own patch outranks its sweep's."""
    own, inherited = (
        [it for it in each.asked("patch", *MAY_HAVE_WORKED) if key in it.body] if each else []
        for each in (job, heeds_its_sweep(job, key) and job.sweep)
    )
    too_late = min(moment, first_time(job, *PATCHED_UNTIL[key]))
    sure_own = [it for it in own if it.status == 200 and it.answered < moment]
    sure_inherited = [it for it in inherited if it.status == 200 and it.answered < too_late]

    def not_overwritten(patches, sure):
        last = max((it.sent for it in sure), default=0)
        return {patched_value(it.body, key) for it in patches if it.answered > last}

    values = not_overwritten(own, sure_own)
    if not sure_own:
        values |= not_overwritten(inherited, sure_inherited)
    if not sure_own and not sure_inherited:
        values.add(patched_value(job.spec, key))
    return values
