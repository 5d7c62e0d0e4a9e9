"""What must hold once things are at rest. Each function yields sentences about what does not."""

import itertools
import math
from collections import Counter, defaultdict

from harness import warning_codes

from . import rules
from .nodes import CPUS

OF_EACH_JOB = []  # (history, job) -> sentences
OF_THE_WHOLE = []  # (history, views) -> (job or None, sentence)

# The state that each event leads to, and the states in which it may come.
STORY = {
    "queued": ("queued", [None]),
    "preparing": ("preparing", ["queued"]),
    "running": ("running", ["preparing"]),
    "retrying": ("queued", ["preparing", "running", "stopping"]),
    "stopping": ("stopping", ["preparing", "running", "stopping"]),
    "succeeded": ("succeeded", ["running", "stopping"]),
    "failed": ("failed", ["queued", "preparing", "running", "stopping"]),
    "cancelled": ("cancelled", ["queued", "stopping"]),
}
SWEEP_STORY = {
    "queued": ("queued", [None]),
    "running": ("running", ["queued"]),
    "stopping": ("stopping", ["queued", "running"]),
    "succeeded": ("succeeded", ["queued", "running"]),
    "failed": ("failed", ["queued", "running", "stopping"]),
    "cancelled": ("cancelled", ["queued", "stopping"]),
}
# Each request's statuses. A job that another client has deleted is a 404.
STATUSES = {
    "submit": [201, 404],
    "submit_child": [201, 401, 404, 409, 503],  # The last while its node may yet return.
    "hold": [200, 404, 409],
    "release": [200, 404],
    "patch": [200, 404, 409],
    "cancel": [200, 404],
    "requeue": [200, 404, 409],
    "rerun": [201, 404, 409],
    "restore": [200, 401, 409, 503],  # Its run may have been lost.
    "save": [200, 401, 409, 503],
    "delete": [204, 404, 409],
}


def of_each_job(invariant):
    OF_EACH_JOB.append(invariant)
    return invariant


def of_the_whole(invariant):
    OF_THE_WHOLE.append(invariant)
    return invariant


def violations(history, views):
    """{the invariant's name: [(job or None, sentence)]}"""
    found = defaultdict(list)
    for invariant in OF_THE_WHOLE:
        found[invariant.__name__] += invariant(history, views)
    for invariant, job in itertools.product(OF_EACH_JOB, history.jobs.values()):
        found[invariant.__name__] += [(job, sentence) for sentence in invariant(history, job)]
    return {name: cases for name, cases in found.items() if cases}


# Starting.


@of_each_job
def nothing_starts_early(history, job):
    for start in job.had("preparing")[:1]:
        for earlier, wanted in rules.dependencies(history, job):
            if not any(end.id < start.id for end in earlier.had("finished")):
                yield f"started before {earlier.id} had ended"
            elif rules.outcome(earlier) not in wanted:
                yield f"started although {earlier.id} {rules.outcome(earlier)}"


@of_each_job
def nothing_starts_while_held(history, job):
    for run in history.runs[job.id]:
        for start in job.had("preparing"):
            for holder in {job, job.head} if start.data["attempt"] == run.order["attempt"] else []:
                if rules.is_surely_held(holder, start.time, run.received):
                    yield f"began attempt {run.order['attempt']} while {holder.id} was held"


@of_each_job
def nothing_starts_before_its_start_at(history, job):
    for run, start in itertools.product(history.runs[job.id], job.had("preparing")):
        is_its_start = start.data["attempt"] == run.order["attempt"]
        if is_its_start and run.received < rules.earliest_start(job, start.time, run.received):
            yield f"began attempt {run.order['attempt']} before its start_at"


@of_each_job
def a_job_that_waits_for_its_start_at_says_so(history, job):
    reason = (job.shown["waiting"] or {}).get("reason")
    is_paused = rules.may_be_held(job) or rules.may_be_held(job.head)
    if (reason == "not_yet") != rules.starts_far_off(job) and not (is_paused and reason == "held"):
        yield f"has the reason {reason}, and the start_at {job.head.shown['spec'].get('start_at')}"


@of_each_job
def parallel_is_kept(history, job):
    changes = []
    for trial in job.trials:
        for start, end in attempts(trial):
            changes += [(start.id, 1), *([(end.id, -1)] if end else [])]
    most = max(itertools.accumulate(change for _, change in sorted(changes)), default=0)
    if most > rules.parallel(job):
        yield f"ran {most} trials at once"


@of_the_whole
def capacity_is_kept(history, views):
    changes = []
    for run in itertools.chain(*history.runs.values()):
        cpus = round(1000 * run.order["spec"]["resources"]["cpus"])
        changes.append((run.received, cpus, run))
        if run.released:
            changes.append((run.released, -cpus, run))
    used = Counter()
    for _, cpus, run in sorted(changes, key=lambda change: change[:2]):
        used[run.node] += cpus
        if cpus > 0 and used[run.node] > 1000 * CPUS:
            yield history.jobs[run.order["job_id"]], f"overfilled {run.node}"


# Ending.


def attempts(job):
    """The event that began each attempt, and the one that ended it, if any has."""
    events = job.had("preparing", "retrying", "finished")
    pairs = itertools.zip_longest(events, events[1:])
    return [(start, end) for start, end in pairs if start.type == "preparing"]


@of_each_job
def everything_that_can_end_does(history, job):
    if not job.shown["done"] and not rules.may_stay_live(history, job):
        reason = (job.shown["waiting"] or {}).get("reason")
        yield f"is still {job.shown['state']}, with the reason {reason}"


@of_each_job
def attempts_end_as_their_runs_did(history, job):
    spent = Counter()
    for start, end in attempts(job):
        if not end or end.data.get("state") == "cancelled":
            continue
        outcome, possible = (
            end.data["kind"] or "success",
            rules.attempt_outcomes(history, job, start),
        )
        if outcome not in possible:
            yield f"attempt {start.data['attempt']} counts as {outcome}, not as one of {possible}"
        budget = rules.BUDGETS.get(outcome)
        may_retry = spent[budget] < job.spec.get(budget, 0)
        may_retry &= outcome != "hang" or job.spec["on_hang"] == "retry"
        may_retry |= outcome in rules.PUT_BACK
        if may_retry != (end.type == "retrying"):
            yield f"is {end.type} after {outcome}, with {spent[budget]} of its {budget} spent"
        spent[budget] += 1


@of_each_job
def a_stop_ends_as_its_reason_says(history, job):
    for start, end in attempts(job):
        if not end or end.data.get("state") == "cancelled":
            continue
        stops = sum(step_of(it) == "stopping" and start.id < it.id < end.id for it in job.events)
        # A debug_hold is one more, and so is the cancel that ends it.
        is_held = end.type == "finished" and rules.has_debug_hold(history, job)
        expected = (1, 2) if is_held else (0,)
        if rules.put_back_as(job, start):
            expected = (1,)
        if stops - (end.data["kind"] == "hang") not in expected:
            yield f"attempt {start.data['attempt']} ended as {end.data['kind']} after {stops} stops"


@of_each_job
def a_job_is_put_back_only_if_asked_or_agreed(history, job):
    requeues = [
        it for each in {job, job.head} for it in each.asked("requeue", *rules.MAY_HAVE_WORKED)
    ]
    stops = Counter(event.data.get("kind") for event in job.had("updated"))
    if stops["requeued"] > len(requeues):
        yield f"was requeued {stops['requeued']} times, at {len(requeues)} requests"
    if stops["preempted"] and not job.spec.get("preemptible"):
        yield "was preempted, and had not agreed to that"
    if job.asked("requeue", 200) and not job.trials and not stops["requeued"] + stops["preempted"]:
        yield "was not stopped by a requeue that was acknowledged"


@of_each_job
def a_job_that_was_put_back_says_so_and_has_no_back_off(history, job):
    ends = [event.data for event in job.had("retrying") if event.data["kind"] in rules.PUT_BACK]
    if any(end["delay"] for end in ends):
        yield "had a back-off after it was put back"
    shown = job.shown.get("interruption", {"count": 0})
    if shown["count"] != len(ends) or (ends and shown["kind"] != ends[-1]["kind"]):
        yield f"shows {shown}, and was put back {len(ends)} times"


@of_each_job
def other_ends_have_their_cause(history, job):
    """Those that no attempt decides."""
    state, kind = job.shown["state"], rules.failure_kind(job)
    if state == "cancelled":
        has_cause = rules.is_doomed(job, *rules.MAY_HAVE_WORKED)
    elif kind == "dependency":
        broken = rules.broken_dependencies(history, job)
        if rules.outcome(job) == "not_needed":
            broken &= rules.NOTHING_WRONG if rules.is_step(job) else set()
        elif rules.is_step(job):
            broken -= rules.NOTHING_WRONG
        has_cause = not job.sweep and bool(broken)
    elif job.trials and job.shown["done"]:
        own, ends = job.had("finished"), [trial.had("finished") for trial in job.trials]
        all_ended = own and all(end and end[0].id < own[0].id for end in ends)
        failures = sum(trial.shown["state"] != "succeeded" for trial in job.trials)
        allowed = job.spec["sweep"].get("max_failures", 0)
        kinds = [None] if allowed == "any" or failures <= allowed else ["trials"]
        if job.spec["after"] and not job.had("running"):  # They may have gone before its turn.
            kinds.append("trials")
        has_cause = all_ended and kind in kinds
    else:
        has_cause = any(end and end.type == "finished" for _, end in attempts(job))
    if job.shown["done"] and not has_cause:
        yield f"ended as {state} ({kind}) without a cause"


@of_each_job
def a_cancel_reaches_descendants(history, job):
    cancels = [it for each in [job, *rules.ancestors(job)] for it in each.asked("cancel", 200)]
    for answered in sorted(cancel.answered for cancel in cancels)[:1]:
        for event in job.events:
            step = step_of(event)
            # A sweep that is failing by its `after` may be waiting for its trials to go.
            is_doomed_sweep = job.trials and rules.failure_kind(job) == "dependency"
            has_failed_already = step == "failed" and rules.has_debug_hold(history, job)
            is_excused = is_doomed_sweep or has_failed_already
            if event.time > answered and step not in (None, "cancelled") and not is_excused:
                yield f"was {step} after the reply to a cancel"


@of_each_job
def a_job_stays_while_a_later_one_needs_it(history, job):
    for earlier, _ in rules.dependencies(history, job) if not job.sweep else []:
        for deletion in earlier.head.asked("delete", 204):
            if deletion.answered < rules.first_time(job, "finished"):
                yield f"was live when {earlier.id} was deleted"


# Patches and reruns.


@of_each_job
def patches_hold(history, job):
    for key in rules.PATCHED_UNTIL:
        value, allowed = rules.patched_value(job.shown["spec"], key), rules.allowed_values(job, key)
        if value not in allowed:
            yield f"has {key} {value}, not one of {allowed}"


@of_each_job
def patches_reach_the_worker(history, job):
    for start, end in attempts(job):
        runs = [
            run for run in history.runs[job.id] if run.order["attempt"] == start.data["attempt"]
        ]
        for run, key in itertools.product(runs, rules.PATCHED_UNTIL):
            given = rules.patched_value(run.order["spec"], key)
            allowed = rules.allowed_values(job, key, start.time)
            if given not in allowed:
                yield f"was sent with {key} {given}, not one of {allowed}"
            is_fixed = "preparing" in rules.PATCHED_UNTIL[key] and not (
                end and end.type == "retrying"
            )
            if is_fixed and given != rules.patched_value(job.shown["spec"], key):
                yield f"ran with {key} {given}, and shows another"
    for run in rules.hung_runs(history, job):
        if run.order["time_limit"] != job.shown["spec"]["time_limit"]:
            yield f"has the time limit {run.order['time_limit']} on its node"


@of_each_job
def a_rerun_has_the_right_trials(history, job):
    if job.source and job.trials:
        skipped = "succeeded" if "failed" in job.submission.query else None
        wanted = [it.index for it in job.source.every_trial if it.shown["state"] != skipped]
        if [trial.index for trial in job.trials] != wanted:
            yield f"does not have the trials {wanted}"
        if job.shown.get("reused_trials", 0) != len(job.every_trial) - len(job.trials):
            yield f"counts {job.shown.get('reused_trials')} reused trials"


@of_each_job
def a_rerun_has_its_change_or_else_its_sources_patches(history, job):
    source, change = job.head.source, job.submission.body or {}
    if source and job.sweep:
        source = next(it for it in source.every_trial if it.index == job.index)
    for key in rules.PATCHED_UNTIL if source else []:
        value = rules.patched_value(job.spec, key)
        if key in change:
            allowed = {rules.patched_value(change, key)}
        else:
            allowed = rules.allowed_values(source, key, job.submission.sent)
            # A patch of the sweep may have come too late for the trial, but not for its rerun.
            has_own = any(
                key in it.body and it.answered < job.submission.sent
                for it in source.asked("patch", 200)
            )
            if job.sweep and not has_own:
                allowed.add(rules.patched_value(job.sweep.spec, key))
            elif job.sweep:
                allowed |= {
                    rules.patched_value(it.body, key)
                    for it in source.asked("patch")
                    if key in it.body
                }
        if value not in allowed:
            yield f"began with {key} {value}, not one of {allowed}"


@of_each_job
def a_sweep_stays_while_another_reuses_it(history, job):
    let_go = min((it.sent for it in job.asked("delete", 204)), default=math.inf)
    for earlier in {trial.sweep for trial in job.every_trial} - {job}:
        if any(deletion.answered < let_go for deletion in earlier.asked("delete", 204)):
            yield f"has trials of {earlier.id}, which was deleted"


@of_each_job
def a_follower_comes_after_the_new_jobs(history, job):
    if job.source and "downstream" in job.submission.query:
        for entry in job.submission.reply["downstream"]:
            earlier = [it for it, _ in rules.dependencies(history, history.jobs[entry["id"]])]
            if job.source in earlier or all(it.submission is not job.submission for it in earlier):
                yield f"is not what its follower {entry['id']} comes after"


@of_the_whole
def no_checkpoint_folder_is_shared(history, views):
    users = defaultdict(list)
    for job in history.jobs.values():
        if any(run.order["checkpoint"] != job.checkpoint for run in history.runs[job.id]):
            yield job, f"was not given the folder {job.checkpoint}"
        if not job.trials:
            users[job.checkpoint].append(job)
    for jobs in users.values():
        for pair in itertools.combinations(jobs, 2):
            both_exist = max(job.submission.answered for job in pair)
            if both_exist < min(rules.first_time(job, "finished") for job in pair):
                yield pair[1], f"was live beside {pair[0].id}, which has the same folder"


def runs_by_folder(history):
    folders = defaultdict(list)
    for job in history.jobs.values():
        folders[job.checkpoint] += [(job, run) for run in history.runs[job.id]]
    return folders.values()


@of_the_whole
def a_checkpoint_is_neither_stale_nor_lacking_in_silence(history, views):
    for runs in runs_by_folder(history):
        for job, run in runs:
            # These nodes' ranks do not wait for each other, so one may ask after its gang's start.
            if not run.plan or run.plan.status != 200 or job.spec["nodes"] > 1:
                continue
            attempt = (run.order["job_id"], run.order["attempt"])
            earlier = [
                it
                for _, it in runs
                if it.received < run.plan.answered
                and (it.order["job_id"], it.order["attempt"]) != attempt
            ]
            writers = [it for it in earlier if it.wrote and it.wrote.answered < run.plan.sent]
            if not writers:
                continue
            last, plan = max(writers, key=lambda it: it.wrote.sent), run.plan.reply
            wrote_as = (last.order["job_id"], last.order["attempt"])
            since = [
                it
                for it in earlier
                if it.received > last.received
                or (it.order["job_id"], it.order["attempt"]) == wrote_as
            ]
            if plan["action"] == "keep" and all(it.node != run.node for it in since):
                yield job, f"was told to keep its folder on {run.node}, which {last.node} outdates"
            is_last = all((it.order["job_id"], it.order["attempt"]) == wrote_as for it in since)
            if is_last and plan["is_saved"]:
                yield job, f"was not told of what it left on {last.node}"


# What the servers tell.


def step_of(event):
    """Its key in STORY; None if it changes no state."""
    step = event.data.get("state", event.type)
    return step if step in STORY else None


@of_each_job
def events_tell_a_legal_story(history, job):
    story, state, attempt = SWEEP_STORY if job.trials else STORY, None, 0
    for event in filter(step_of, job.events):
        following, allowed = story.get(step_of(event), (state, []))
        attempt += event.type == "preparing"
        if state not in allowed or event.data.get("attempt", attempt) != attempt:
            yield f"has {step_of(event)} while it is {state}, in attempt {attempt}"
            return
        state = following
    if (state, attempt) != (job.shown["state"], job.shown["attempt"]):
        yield f"is {job.shown['state']}, but its events leave it {state}"
    if job.shown["done"] and job.events[-1].type != "finished":
        yield f"has {job.events[-1].type} after its end"


@of_each_job
def warnings_come_and_go_in_pairs(history, job):
    raised = set()
    for event in job.had("warning", "warning_cleared"):
        if (event.data["code"] in raised) == (event.type == "warning"):
            yield f"has {event.type} {event.data['code']} out of turn"
        raised ^= {event.data["code"]}
    if raised != set(warning_codes(job.shown)):
        yield f"shows {warning_codes(job.shown)}, and its events leave {sorted(raised)}"


@of_each_job
def a_hang_is_a_warning(history, job):
    expected = {run.hang for run in rules.hung_runs(history, job) if job.spec["nodes"] == 1}
    is_paused = rules.may_be_held(job) or rules.may_be_held(job.head)
    if rules.is_infeasible(job) and not job.trials and not is_paused:
        expected.add("infeasible")
    if missing := expected - set(warning_codes(job.shown)):
        yield f"lacks the warning {missing}"


@of_each_job
def missing_outputs_are_a_warning_on_the_finished_job(history, job):
    def lacks(each):
        last = [it for it in history.runs[each.id] if it.order["attempt"] == each.shown["attempt"]]
        ended_it = any(end and end.type == "finished" for _, end in attempts(each))
        return ended_it and len(last) == each.spec["nodes"] and all(it.lacks_outputs for it in last)

    judged = [it for it in job.trials if it.shown["state"] == "succeeded"] if job.trials else [job]
    expected = job.shown["done"] and any(map(lacks, judged))
    is_warned = "outputs_missing" in warning_codes(job.shown)
    # A node's report may come after its run has been given up.
    may_be_unheard = job.shown["state"] != "succeeded" and not job.trials
    if is_warned != expected and (is_warned or not may_be_unheard):
        yield f"{'has' if is_warned else 'lacks'} outputs_missing"


@of_each_job
def a_run_that_has_started_shows(history, job):
    if rules.hung_runs(history, job) and job.shown["state"] == "preparing":
        yield "is preparing, although its node has reported its start"


@of_each_job
def nothing_at_rest_is_about_to_start(history, job):
    is_about_to = (job.shown["waiting"] or {}).get("reason") == "scheduling"
    if is_about_to and rules.may_stay_live(history, job):
        yield "says that it is about to start"


@of_each_job
def counts_equal_rows(history, job):
    rows = Counter(trial.shown["state"] for trial in job.trials)
    if job.trials and rows != Counter(job.shown["counts"]):
        yield f"counts {+Counter(job.shown['counts'])}, and its trials are {rows}"


@of_the_whole
def every_view_of_a_warning_agrees(history, views):
    jobs = [job for job in history.jobs.values() if not job.is_deleted]
    for code, listed in views.by_warning.items():
        warned = {job.id for job in jobs if code in warning_codes(job.shown)}
        for id in warned ^ listed:
            yield history.jobs[id], f"its own reply and ?warning={code} differ"
        if (counted := views.metrics.get(f'jobs_warned{{code="{code}"}}')) != len(warned):
            yield None, f"/metrics counts {counted} with {code}, of {len(warned)}"

    hung = [job for job in jobs if rules.HANGS & set(warning_codes(job.shown))]
    if views.metrics["jobs_hung"] != len(hung):
        yield None, f"/metrics counts {views.metrics['jobs_hung']} hung, of {len(hung)}"
    expected = {job.head.id for job in hung}
    entries = [entry["id"] for entry in views.cluster["hung"]]
    for id in set(entries) - expected:
        yield history.jobs[id], "should not be in /cluster's hung"
    if len(entries) + views.cluster.get("hung_omitted", 0) != len(expected):
        missing = [history.jobs[id] for id in expected - set(entries)]
        yield next(iter(missing), None), f"/cluster has {len(entries)} hung, of {len(expected)}"


@of_the_whole
def the_ledger_has_each_run_once(history, views):
    for sentence in views.ledger_faults:
        yield history.jobs.get(sentence.split()[0]), sentence


@of_the_whole
def the_list_has_what_was_acknowledged(history, views):
    kept = {job.id for job in history.jobs.values() if not job.is_deleted}
    for id in kept ^ views.listed:
        yield history.jobs.get(id), f"{id} is {'missing' if id in kept else 'listed'}"


@of_the_whole
def requests_are_answered(history, views):
    for request in history.requests:
        if request.status not in STATUSES.get(request.action, [200]):
            yield None, str(request)
    for job in history.jobs.values():
        for request in job.asked("hold", 409) + job.asked("patch", 409):
            is_surely_queued = request.answered < rules.first_time(job, "preparing", "finished")
            if is_surely_queued and not job.trials:
                yield job, f"was queued, and yet: {request}"
