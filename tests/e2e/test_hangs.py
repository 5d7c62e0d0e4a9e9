"""A wait that will not end by itself is a warning, with its events, until it does end."""

import pytest
from harness import wait_for, warning_codes
from on_node import until_exists
from queueing import (
    FOR_EVER,
    children_of,
    run_child,
    start,
    start_parent,
    until_history,
    warning_history,
)

pytestmark = pytest.mark.server


@pytest.fixture
def api(cluster):
    cluster.start_server(warn_after="1s")
    cluster.start_worker()
    return cluster.api


def test_a_job_too_big_for_any_node(api):
    spec = {"entrypoint": "true", "resources": {"cpus": 100}}
    job = api.submit(**spec)
    [warning] = job["warnings"]
    assert warning["code"] == job["waiting"]["reason"] == "infeasible"
    assert "100 CPUs" in warning["message"] and "node1, with 2 CPUs" in warning["message"]
    until_history(api, job, "+infeasible")
    assert [it["id"] for it in api.jobs(warning="infeasible")] == [job["id"]]
    assert [it["id"] for it in api.get("/cluster").expect(200)["hung"]] == [job["id"]]

    failure = api.run(**spec, queue_timeout="300ms")["failure"]
    assert failure["kind"] == "queue_timeout" and "100 CPUs" in failure["message"]
    refusal = api.post("/jobs", {**spec, "on_unschedulable": "fail"}).expect(422)
    assert "100 CPUs" in refusal["detail"]
    assert len(api.jobs()) == 2


def test_the_warning_clears_when_a_node_that_fits_joins(cluster):
    api = cluster.start_server().api
    job = api.submit(FOR_EVER, resources={"gpus": 1})
    assert warning_codes(job) == ["nodes_unavailable"]
    until_history(api, job, "+nodes_unavailable")
    cluster.start_worker("cpu")
    history = ["+nodes_unavailable", "-nodes_unavailable", "+infeasible"]
    until_history(api, job, *history)
    cluster.start_worker("gpu", gpus=1)
    assert api.until_state(job, "running")["warnings"] == []
    until_history(api, job, *history, "-infeasible")


def test_a_long_wait_behind_a_full_node_has_its_numbers(api):
    holder = start(api, resources={"cpus": 2})
    job = api.submit()
    assert "0 of 2 CPUs free" in job["waiting"]["message"]
    assert (job["waiting"]["blockers"], job["warnings"]) == ([holder["id"]], [])
    assert "0 of 2 CPUs free" in api.until_warning(job, "long_wait")["message"]
    [event] = wait_for(
        lambda: [it for it in api.events(job) if it["type"] == "job.warning"], "its event"
    )
    assert "0 of 2 CPUs free" in event["data"]["message"]
    api.cancel(holder)
    assert api.wait(job)["warnings"] == []


def test_a_parent_carries_the_warning_of_a_child_that_fits_nowhere(api):
    parent, as_parent = start_parent(api)
    child = as_parent.submit(resources={"gpus": 1})
    assert child["parent"] == parent["id"]
    assert child["id"][:8] in api.until_warning(parent, "infeasible")["message"]
    as_parent.cancel(child)
    until_history(api, parent, "+infeasible", "-infeasible")


def test_a_parent_that_holds_it_all_and_then_waits(cluster, api):
    gate = cluster.dir / "gate"
    wait = f"{until_exists(gate)}; jobsubmit wait $(cat {gate})"
    parent, as_parent = start_parent(api, wait, resources={"cpus": 2})
    child = as_parent.submit()
    [warning] = child["warnings"]
    assert warning["code"] == "held_by_parent" and "--cpus 0" in warning["hint"]
    for part in child["id"][:8], parent["id"][:8], "needs 1 CPU", "holds 2 CPUs":
        assert part in warning["message"]
    for job in child, parent:
        until_history(api, job, "+held_by_parent")

    (cluster.dir / "draft").write_text(child["id"])
    (cluster.dir / "draft").rename(gate)
    for job in child, parent:
        until_history(api, job, "+held_by_parent", "-held_by_parent", "+deadlock")
    api.patch(f"/jobs/{child['id']}", {"resources": {"cpus": 0}}).expect(200)
    for job in child, parent:
        assert (api.wait(job)["state"], api.job(job)["warnings"]) == ("succeeded", [])


def test_two_parents_that_each_wait_for_a_child(cluster, api):
    gate = cluster.dir / "gate"
    parents = [start(api, run_child(gate)) for _ in range(2)]
    gate.touch()
    [child], [other] = (children_of(api, parent) for parent in parents)
    message = api.until_warning(child, "deadlock")["message"]
    assert all(job["id"][:8] in message for job in [*parents, child, other])
    for parent in parents:
        api.until_warning(parent, "deadlock")
    api.cancel(parents[1])
    assert [api.wait(job)["state"] for job in (parents[0], other)] == ["succeeded", "cancelled"]


def test_asked_to_fail_only_the_newest_deadlocked_job_does(cluster, api):
    gate = cluster.dir / "gate"
    parents = [start(api, run_child(gate, "--on-unschedulable fail")) for _ in range(2)]
    gate.touch()
    assert sorted(api.wait(parent)["state"] for parent in parents) == ["failed", "succeeded"]
    newest, older = api.jobs()[:2]
    assert (newest["failure"]["kind"], older["state"]) == ("deadlock", "succeeded")


def test_a_parent_that_waits_for_a_child_which_comes_after_it(api):
    parent = api.submit("jobsubmit run --cpus 0 --after $JOBSUBMIT_JOB_ID -- true")
    (child,) = children_of(api, parent)
    assert child["id"][:8] in api.until_warning(parent, "deadlock")["message"]
    api.cancel(child)
    assert api.wait(parent)["warnings"] == []


def test_parents_without_cpus_never_deadlock(cluster, api):
    script = "jobsubmit run --cpus 2 -- sleep 1"
    parents = [api.submit(script, resources={"cpus": 0}) for _ in range(3)]
    assert [api.wait(parent)["state"] for parent in parents] == ["succeeded"] * 3
    assert [warning_history(api, job) for job in api.jobs()] == [[]] * 6


@pytest.mark.parametrize("status, fate", [(0, "succeeded"), (1, "cancelled")])
def test_children_outlive_only_a_parent_that_succeeds(cluster, api, status, fate):
    gate = cluster.dir / "gate"
    _, as_parent = start_parent(api, f"{until_exists(gate)}; exit {status}")
    child = as_parent.submit(resources={"cpus": 2})
    gate.touch()
    assert api.wait(child)["state"] == fate
