"""Requests that meet each other, or a job's end, at the worst moment."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import receive
from harness.locks import Lock, row_of
from harness.scripted import ScriptedNode
from queueing import FOR_EVER, start

pytestmark = pytest.mark.server

NO_CPUS = {"cpus": 0}
NO_INSERTS = "LOCK TABLE jobs IN SHARE MODE"


@pytest.fixture
def api(cluster):
    return cluster.start_server().api


@pytest.fixture
def node(api):
    return ScriptedNode(api)


def ended(api, node, kind=None, **spec):
    """Submits a job, and has it or each of its trials end."""
    job = api.submit(**spec)
    for each in trials_of(api, job) or [job]:
        node.end(each, kind)
    return api.wait(job)


def trials_of(api, sweep):
    return api.jobs(parent=sweep["id"], sort="index")


def let_others_start(api):
    """Returns once the scheduler has had its chance to start every earlier job without CPUs."""
    api.until_state(api.submit(resources=NO_CPUS, priority=-1), "preparing")


# after


@pytest.mark.parametrize("also_after_a_running_job", [False, True])
def test_many_clients_follow_a_job_that_has_ended(cluster, api, also_after_a_running_job):
    cluster.start_worker()
    first, blocker = api.run(), start(api, resources={"cpus": 2})
    spec = {"entrypoint": "true", "after": [first["id"]]}
    if also_after_a_running_job:
        spec["after"].append({"job": blocker["id"], "on": "any"})
        spec["resources"] = NO_CPUS
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda _: receive(api.send("POST", "/jobs", spec)), range(64))
        jobs = [reply.expect(201) for reply in replies]
    api.run(resources=NO_CPUS, priority=-1)
    assert len(api.jobs(state="queued")) == len(jobs)
    api.cancel(blocker)
    assert {api.wait(job)["state"] for job in jobs} == {"succeeded"}


def overtake(cluster, api, node, first, spec):
    """Submits the spec while an earlier submission after `first` is stuck midway."""
    busy = api.submit(resources=NO_CPUS)
    node.start(busy)
    with Lock(cluster, row_of(busy)) as lock:
        slow = lock.send(
            api, "POST", "/jobs", {"entrypoint": "true", "after": [busy["id"], first["id"]]}
        )
        quick = lock.send(api, "POST", "/jobs", {"entrypoint": "true", **spec})
    receive(slow).expect(201)
    return receive(quick).expect(201)


@pytest.mark.parametrize("sweep", [None, {"count": 2, "parallel": 1}], ids=["job", "sweep"])
def test_a_follower_that_overtakes_another_still_runs(cluster, api, node, sweep):
    first, blocker = ended(api, node), api.submit(resources={"cpus": 2})
    node.start(blocker)
    job = overtake(cluster, api, node, first, {"after": [first["id"]], "sweep": sweep})
    node.end(blocker)
    for each in trials_of(api, job) or [job]:
        node.end(each)
    assert api.wait(job)["state"] == "succeeded"


@pytest.mark.parametrize("sweep", [None, {"count": 2}], ids=["job", "sweep"])
def test_a_follower_that_overtakes_another_still_waits(cluster, api, node, sweep):
    first, running = ended(api, node), api.submit()
    node.start(running)
    spec = {"after": [first["id"], running["id"]], "resources": NO_CPUS, "sweep": sweep}
    job = overtake(cluster, api, node, first, spec)
    let_others_start(api)
    assert api.job(job)["state"] == "queued"
    assert api.job(job)["waiting"]["blockers"] == [running["id"]]
    node.end(running, "exit")
    assert api.wait(job)["failure"]["kind"] == "dependency"


# Holds and cancels


@pytest.mark.parametrize("kind", ["node_lost", "exit"])
def test_a_held_sweeps_trial_waits_before_its_retry(api, node, kind):
    sweep = api.submit(sweep={"count": 1}, resources=NO_CPUS, retries=1)
    [trial] = trials_of(api, sweep)
    node.start(trial)
    api.post(f"/jobs/{sweep['id']}/hold").expect(200)
    node.end(trial, kind)
    # This one's back-off ends later.
    other = api.submit(resources=NO_CPUS, retries=1, priority=-1)
    node.end(other, "exit")
    node.end(other)
    trial = api.job(trial)
    assert (trial["state"], trial["attempt"]) == ("queued", 1)
    assert trial["waiting"]["reason"] == "held"
    api.post(f"/jobs/{sweep['id']}/release").expect(200)
    node.end(trial)
    assert api.wait(sweep)["state"] == "succeeded"


def test_a_sweep_whose_trials_are_all_held_is_not_about_to_start(api):
    sweep = api.submit(sweep={"count": 2})
    for trial in trials_of(api, sweep):
        api.post(f"/jobs/{trial['id']}/hold").expect(200)
    ScriptedNode(api)
    let_others_start(api)
    assert api.job(sweep)["waiting"]["reason"] == "held"


def test_a_sweep_waits_as_its_patched_trial_does(api):
    sweep = api.submit(sweep={"count": 1})
    patch(api, trials_of(api, sweep)[0], resources={"cpus": 99})
    ScriptedNode(api)
    let_others_start(api)
    assert api.job(sweep)["waiting"]["reason"] == "infeasible"


def test_a_job_that_is_stopping_is_not_said_to_be_running(api, node):
    job = api.submit()
    node.run_of(job)
    api.cancel(job)
    node.start(job)
    node.end(job)
    story = [event["data"].get("state", event["type"]) for event in api.events(job)]
    assert story == ["job.queued", "job.preparing", "stopping", "cancelled"]


# A sweep's patches


def patch(api, job, **changes):
    return api.patch(f"/jobs/{job['id']}", changes).expect(200)


def test_running_trials_die_at_a_time_limit_that_follows_another_patch(cluster, api):
    cluster.start_worker()
    sweep = api.submit(FOR_EVER, sweep={"count": 2}, time_limit="1h")
    api.until(sweep, lambda now: now["counts"]["running"] == 2)
    patch(api, sweep, priority=5)
    patch(api, sweep, time_limit="1s")
    assert [trial["spec"]["time_limit"] for trial in trials_of(api, sweep)] == [1, 1]
    api.wait(sweep)
    assert [trial["failure"]["kind"] for trial in trials_of(api, sweep)] == ["time_limit"] * 2


@pytest.mark.parametrize(
    "earlier",
    [{"priority": 5}, {"resources": {"cpus": 2}}, {"node_selector": {}}, {"queue": "other"}],
    ids=lambda earlier: next(iter(earlier)),
)
def test_a_sweeps_patch_reaches_each_trial_as_far_as_its_state_allows(api, node, earlier):
    api.put("/queues/other", {}).expect(200)
    sweep = api.submit(sweep={"count": 3, "parallel": 1}, time_limit=100)
    over, running, queued = trials_of(api, sweep)
    node.end(over)
    run = node.start(running)
    shown = patch(api, sweep, **earlier)["spec"]
    patch(api, sweep, time_limit=200)

    specs = [trial["spec"] for trial in trials_of(api, sweep)]
    changed = {key: shown[key] for key in earlier}
    assert specs == [
        over["spec"],
        {**running["spec"], "time_limit": 200},
        {**queued["spec"], **changed, "time_limit": 200},
    ]
    node.until(lambda: run["time_limit"] == 200, "the new limit")
    node.end(running)
    assert node.run_of(queued)["spec"] == specs[2]


def test_a_trial_keeps_its_own_patch_and_takes_its_sweeps_other_keys(api, node):
    sweep = api.submit(sweep={"count": 2}, resources={"cpus": 99})
    own, plain = trials_of(api, sweep)
    patch(api, own, priority=7)
    patch(api, sweep, priority=3, time_limit=200)
    patch(api, sweep, resources={"cpus": 1})
    specs = [trial["spec"] for trial in trials_of(api, sweep)]
    assert [(it["priority"], it["time_limit"]) for it in specs] == [(7, 200), (3, 200)]
    assert [node.run_of(trial)["spec"] for trial in (own, plain)] == specs


def test_a_sweeps_patch_takes_no_trial_past_a_limit_of_its_queue(api):
    api.put("/queues/short", {"max_time_limit": 100}).expect(200)

    def limits(sweep):
        return [(it["spec"]["queue"], it["spec"]["time_limit"]) for it in trials_of(api, sweep)]

    sweep = api.submit(sweep={"count": 2}, time_limit=50)
    patch(api, trials_of(api, sweep)[0], time_limit=500)
    patch(api, sweep, queue="short")
    assert limits(sweep) == [("default", 500), ("short", 50)]

    sweep = api.submit(sweep={"count": 2}, time_limit=50)
    patch(api, trials_of(api, sweep)[0], queue="short")
    patch(api, sweep, time_limit=80)
    assert limits(sweep) == [("short", 80), ("default", 80)]
    patch(api, sweep, time_limit=500)
    assert limits(sweep) == [("short", 80), ("default", 500)]


def test_a_trial_that_is_queued_again_takes_later_patches(api, node):
    sweep = api.submit(sweep={"count": 1})
    [trial] = trials_of(api, sweep)
    node.start(trial)
    patch(api, sweep, priority=1)
    api.post(f"/nodes/{node.name}/drain").expect(200)
    node.end(trial, "node_lost")
    patch(api, sweep, resources={"cpus": 2})
    api.post(f"/nodes/{node.name}/resume").expect(200)
    assert node.run_of(trial)["spec"]["resources"]["cpus"] == 2


# Checkpoint folders


def resume(api, job, headers=None, **query):
    return api.post(f"/jobs/{job['id']}/rerun", None, headers, resume="true", **query)


def assert_in_use(reply):
    assert reply.expect(409)["code"] == "checkpoint_in_use"


@pytest.mark.parametrize("sweep", [None, {"count": 2}], ids=["job", "sweep"])
def test_of_two_resumes_at_once_one_is_refused(cluster, api, node, sweep):
    apis = [api, cluster.start_server().api]
    job = ended(api, node, "exit", sweep=sweep)
    with Lock(cluster, NO_INSERTS) as lock:
        sent = [lock.send(it, "POST", f"/jobs/{job['id']}/rerun", resume="true") for it in apis]
    accepted, refused = sorted(map(receive, sent), key=lambda reply: reply.status)
    accepted.expect(201)
    assert_in_use(refused)
    assert len(api.jobs(trials="false")) == 2


def test_a_checkpoint_folder_has_one_live_job_down_a_line_of_reruns(api, node):
    first = ended(api, node, "exit")
    second = resume(api, first, {"Idempotency-Key": "k"}).expect(201)
    assert resume(api, first, {"Idempotency-Key": "k"}).expect(200)["id"] == second["id"]
    assert_in_use(resume(api, first))
    api.cancel(api.post(f"/jobs/{first['id']}/rerun").expect(201))
    node.end(second, "exit")

    third = resume(api, second).expect(201)
    assert node.start(third)["checkpoint"] == first["id"]
    assert api.cancel(third)["state"] == "stopping"
    for job in first, second:
        assert_in_use(resume(api, job))
    node.end(third)
    api.delete(f"/jobs/{first['id']}").expect(204)
    assert node.run_of(resume(api, third).expect(201))["checkpoint"] == first["id"]
    assert_in_use(resume(api, second))


def test_a_sweep_and_its_trial_are_not_resumed_together(api, node):
    sweep = api.submit(sweep={"count": 2})
    good, bad = trials_of(api, sweep)
    node.end(good)
    node.end(bad, "exit")
    api.wait(sweep)

    alone = resume(api, good).expect(201)
    assert_in_use(resume(api, sweep))
    again = resume(api, sweep, failed="true").expect(201)
    assert_in_use(resume(api, bad))
    assert [node.run_of(it)["checkpoint"] for it in (alone, *trials_of(api, again))] == [
        good["id"],
        bad["id"],
    ]


# Batches of requests


def test_one_submissions_fault_fails_no_other_of_its_batch(cluster, api):
    cluster.sql("ALTER TABLE jobs ADD CHECK (name <> 'bad')")
    with Lock(cluster, NO_INSERTS) as lock:
        first = lock.send(api, "POST", "/jobs", {"entrypoint": "true"})
        sent = [
            api.send("POST", "/jobs", {"entrypoint": "true", "name": it})
            for it in ("a", "bad", "b")
        ]
        api.get("/readyz").expect(200)
    assert [receive(it).status for it in [first, *sent]] == [201, 201, 500, 201]
    assert len(api.jobs()) == 3


# Queues


@pytest.mark.parametrize("way", ["job", "sweep", "batch", "rerun", "patch"])
def test_a_queue_is_not_deleted_under_a_job_that_is_entering_it(cluster, api, way):
    api.put("/queues/brief", {}).expect(200)
    old, other = api.cancel(api.submit(queue="brief")), api.submit()
    spec = {"entrypoint": "true", "queue": "brief"}
    request = {
        "job": ("POST", "/jobs", spec),
        "sweep": ("POST", "/jobs", {**spec, "sweep": {"count": 2}}),
        "batch": ("POST", "/jobs/batch", {"jobs": [spec, spec]}),
        "rerun": ("POST", f"/jobs/{old['id']}/rerun"),
        "patch": ("PATCH", f"/jobs/{other['id']}", {"queue": "brief"}),
    }[way]
    with Lock(cluster, NO_INSERTS) as lock:
        sent = [lock.send(api, *request), lock.send(api, "DELETE", "/queues/brief")]
    entry, deletion = map(receive, sent)
    if deletion.status == 204:
        assert entry.expect(404)["code"] == "queue_not_found"
        assert api.jobs(queue="brief", state="queued") == []
    else:
        assert deletion.expect(409)["code"] == "queue_in_use"
        entry.expect(200, 201)
