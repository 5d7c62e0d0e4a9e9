"""A job's own reply, its events, the lists, /cluster and /metrics tell of the same warnings."""

import pytest
from harness import items_of, metrics_of, wait_for, warning_codes
from harness.scripted import ScriptedNode, health_report
from queueing import children_of, run_child, start, until_history

pytestmark = pytest.mark.server

TOO_BIG = {"gpus": 128}


@pytest.fixture
def api(cluster):
    return cluster.start_server().api


@pytest.fixture
def node(api):
    return ScriptedNode(api)


def ids(jobs):
    return sorted(job["id"] for job in jobs)


def hung_in(api):
    cluster = api.get("/cluster").expect(200)
    return ids(cluster["hung"]), cluster.get("hung_omitted", 0)


def until_equal(look, expected):
    wait_for(lambda: look() == expected, lambda: f"{expected}, not {look()}", timeout=30)


def until_all_agree(api, code, warned, entries):
    """That exactly these jobs hang, with that code, and make those entries in /cluster."""

    def look():
        metrics = metrics_of(api)
        return {
            "replies": ids(job for job in items_of(api, "/jobs") if code in warning_codes(job)),
            "list": ids(items_of(api, "/jobs", warning=code)),
            "cluster": hung_in(api),
            "metrics": [metrics.get(f'jobs_warned{{code="{code}"}}'), metrics["jobs_hung"]],
        }

    views = {"replies": ids(warned), "list": ids(warned), "metrics": [len(warned)] * 2}
    until_equal(look, {**views, "cluster": (ids(entries), 0)})


@pytest.mark.parametrize("sweep", [None, {"count": 2}], ids=["job", "sweep"])
def test_a_step_that_will_never_fit_hangs_in_every_view(api, node, sweep):
    step1 = api.submit()
    node.start(step1)
    step2 = api.submit(resources=TOO_BIG, after=[step1["id"]], sweep=sweep)
    assert warning_codes(step2) == ["infeasible"]
    until_all_agree(api, "infeasible", [step2, *api.jobs(parent=step2["id"])], [step2])
    until_history(api, step2, "+infeasible")

    api.patch(f"/jobs/{step2['id']}", {"resources": {"gpus": 0}}).expect(200)
    until_all_agree(api, "infeasible", [], [])
    until_history(api, step2, "+infeasible", "-infeasible")


def test_trials_behind_parallel_hang_in_every_view(api, node):
    sweep = api.submit(resources=TOO_BIG, sweep={"count": 3, "parallel": 1})
    until_all_agree(api, "infeasible", [sweep, *api.jobs(parent=sweep["id"])], [sweep])


def test_isolated_ranks_are_a_hang_in_every_view(api, node):
    other, gang = ScriptedNode(api, "other"), api.submit(nodes=2)
    other.start(gang)
    run = node.start(gang)["run"]
    node.report(health_report(run, "ranks_isolated"))
    until_all_agree(api, "ranks_isolated", [gang], [gang])
    node.report(health_report(run))
    until_all_agree(api, "ranks_isolated", [], [])


def test_a_hung_trial_shows_as_its_running_sweep(api, node):
    sweep = api.submit(sweep={"count": 2})
    trial = api.jobs(parent=sweep["id"])[0]
    node.report(health_report(node.start(trial)["run"], "stalled"))
    until_all_agree(api, "stalled", [sweep, trial], [sweep])


def test_a_hung_sweep_does_not_hide_a_deadlock(cluster):
    api = cluster.start_server(warn_after="1s").api
    cluster.start_worker()
    (cluster.dir / "gate").touch()
    parent = start(api, run_child(cluster.dir / "gate"), resources={"cpus": 2})
    [child] = children_of(api, parent)
    api.until_warning(parent, "deadlock")
    sweep = api.submit(resources=TOO_BIG, sweep={"count": 150})
    until_equal(lambda: len(items_of(api, "/jobs", warning="infeasible")), 151)
    until_equal(lambda: hung_in(api), (ids([parent, child, sweep]), 0))


def submit_hung(api, count):
    batch = {"jobs": [{"entrypoint": "true", "resources": TOO_BIG}] * count}
    return api.post("/jobs/batch", batch).expect(201)["jobs"]


def test_each_reader_is_told_how_many_of_their_hung_jobs_are_left_out(api, node):
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    bobs = bob.submit(resources=TOO_BIG, sweep={"count": 3})
    adas = submit_hung(ada, 130)
    until_equal(lambda: hung_in(api), (ids(adas[30:]), 31))
    assert hung_in(ada) == (ids(adas[30:]), 30)
    assert hung_in(bob) == (ids([bobs]), 0)


def test_a_jobs_token_sees_its_hung_child_behind_a_hundred_newer_jobs(api, node):
    parent = api.submit()
    as_parent = api.with_token(node.start(parent)["token"])
    child = as_parent.submit(resources=TOO_BIG)
    submit_hung(api, 110)
    until_equal(lambda: metrics_of(api)["jobs_hung"], 112)
    assert hung_in(as_parent) == (ids([parent, child]), 0)
