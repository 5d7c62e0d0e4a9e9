"""Work that grows with a job's dependents or trials is done in batches that any server resumes."""

from collections import Counter

import pytest
from harness import items_of, receive, wait_for
from harness.locks import Lock, row_of
from harness.scripted import ScriptedNode, end_report
from on_node import until_exists

pytestmark = pytest.mark.server

# One transaction settles 2,000, so a lock on the LATE one stops a later batch.
MANY, LATE = 3000, 2800
TRIALS = 4500  # So that more is left than the stopped statement would finish by itself.


def submit_many(api, count, **spec):
    batch = {"jobs": [{"entrypoint": "true", **spec}] * 1000}
    replies = (receive(api.send("POST", "/jobs/batch", batch)) for _ in range(count // 1000))
    return [{"id": job["id"]} for reply in replies for job in reply.expect(201)["jobs"]]


def tally(api, describe, **filters):
    return Counter(map(describe, items_of(api, "/jobs", **filters)))


def until_all(api, count, describe, expected, **filters):
    wait_for(
        lambda: tally(api, describe, **filters) == {expected: count},
        lambda: f"all to be {expected}: {tally(api, describe, **filters)}",
    )


def standing(job):
    """Why it waits or failed; else its state."""
    if job["failure"]:
        return f"failed: {job['failure']['kind']}"
    return job["waiting"]["reason"] if job["waiting"] else job["state"]


@pytest.mark.parametrize(
    ("kind", "expected", "server_dies"),
    [("exit", "failed: dependency", False), (None, "infeasible", True)],
    ids=["failure", "success_and_the_server_dies"],
)
def test_a_jobs_end_does_not_wait_for_all_its_dependents(cluster, kind, expected, server_dies):
    server = cluster.start_server(node_timeout="1h")
    api, node = server.api, ScriptedNode(server.api)
    first = api.submit()
    report = end_report(node.start(first)["run"], kind)
    later = submit_many(api, MANY, name="later", after=[first["id"]], resources={"cpus": 99})
    with Lock(cluster, row_of(later[LATE])):
        reporting = api.send("POST", "/worker/report", node.message(reports=[report]))
        api.wait(first, timeout=20)
        if server_dies:
            server.kill()
    if server_dies:
        reporting.close()
        server.start()
    else:
        receive(reporting).expect(200)
    until_all(api, MANY, standing, expected, name="later")


def test_a_failed_parents_end_does_not_wait_for_all_its_children(cluster):
    api = cluster.start_server(node_timeout="1h").api
    node, parent = ScriptedNode(api), api.submit(resources={"cpus": 0}, retries=1)
    run = node.start(parent)
    children = submit_many(api.with_token(run["token"]), MANY, name="old", resources={"cpus": 99})
    with Lock(cluster, row_of(children[LATE])):
        message = node.message(reports=[end_report(run["run"], "exit")])
        reporting = api.send("POST", "/worker/report", message)
        wait_for(lambda: api.attempts(parent)[0]["failure"], "the attempt's end", timeout=20)
    receive(reporting).expect(200)
    node.runs.clear()

    # The next attempt's child must not be swept up with the others.
    child = api.with_token(node.start(parent)["token"]).submit(resources={"cpus": 99})
    until_all(api, MANY, standing, "cancelled", name="old")
    assert api.job(child)["state"] == "queued"


def test_a_cancel_reaches_what_a_child_submits_before_its_turn_comes(cluster):
    api = cluster.start_server(node_timeout="1h").api
    node, parent = ScriptedNode(api), api.submit(resources={"cpus": 0})
    child = api.with_token(node.start(parent)["token"]).submit(resources={"cpus": 0})
    run = node.start(child)
    # Keeps the stored rest of the cancel from being taken up.
    with Lock(cluster, "SELECT pg_advisory_xact_lock(99)"):
        cluster.sql("""
            CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN PERFORM pg_advisory_xact_lock(99); RETURN NULL; END';
            CREATE TRIGGER pause BEFORE DELETE ON follow_ups EXECUTE FUNCTION pause()""")
        with Lock(cluster, row_of(child)):
            cancel = api.send("POST", f"/jobs/{parent['id']}/cancel")
            api.until_state(parent, "stopping")
        grandchild = api.with_token(run["token"]).submit(resources={"cpus": 99})
        node.end(child)
    receive(cancel).expect(200)
    assert [api.job(it)["state"] for it in (child, grandchild)] == ["succeeded", "cancelled"]


def test_work_that_keeps_failing_holds_up_no_other(cluster):
    server = cluster.start_server()
    sweep = server.api.submit(sweep={"count": TRIALS})
    cluster.sql("INSERT INTO follow_ups (cause, task, job) SELECT 1, 'bad', min(key) FROM jobs")
    assert server.api.cancel(sweep)["counts"]["cancelled"] == TRIALS
    assert "cannot be settled" in server.log


def priority(job):
    return job["spec"]["priority"]


# The request, what it changes on the sweep and on each trial, and to what.
CHANGES = {
    "cancel": (("POST", "/cancel"), standing, ["stopping", "cancelled"], "cancelled"),
    "hold": (("POST", "/hold"), standing, ["held"], "held"),
    "release": (("POST", "/release"), standing, ["nodes_unavailable"], "nodes_unavailable"),
    "patch": (("PATCH", "", {"priority": 5}), priority, [5], 5),
}


def big_sweep(api, change):
    """Gives it, and the request that makes the change."""
    sweep = api.submit(sweep={"count": TRIALS})
    if change == "release":
        api.post(f"/jobs/{sweep['id']}/hold").expect(200)
    method, suffix, *body = CHANGES[change][0]
    return sweep, (method, f"/jobs/{sweep['id']}{suffix}", *body)


@pytest.mark.parametrize("change", CHANGES)
def test_another_server_completes_the_change_of_a_big_sweep(cluster, change):
    _, describe, of_sweep, of_trials = CHANGES[change]
    dying, api = cluster.start_server(), cluster.start_server().api
    sweep, request = big_sweep(api, change)
    [late] = api.jobs(parent=sweep["id"], index=LATE)
    with Lock(cluster, row_of(late)):
        connection = dying.api.send(*request)
        wait_for(lambda: describe(api.job(sweep)) in of_sweep, "the first batch", timeout=20)
        dying.kill()
        connection.close()
    until_all(api, TRIALS, describe, of_trials, parent=sweep["id"])
    api.until(sweep, lambda now: describe(now) == of_sweep[-1])

    ScriptedNode(api, cpus=1)
    if change in ("cancel", "hold"):
        api.until_state(api.submit(priority=-1), "preparing")
    else:
        api.until(sweep, lambda now: now["counts"]["preparing"] == 1)


@pytest.mark.parametrize("change", CHANGES)
def test_the_reply_to_a_change_of_a_big_sweep_comes_after_its_last_trial(cluster, change):
    _, describe, of_sweep, of_trials = CHANGES[change]
    api = cluster.start_server().api
    sweep, request = big_sweep(api, change)
    assert describe(api.request(*request).expect(200)) == of_sweep[-1]
    assert describe(api.jobs(parent=sweep["id"], index=TRIALS - 1)[0]) == of_trials
    assert tally(api, describe, parent=sweep["id"]) == {of_trials: TRIALS}


@pytest.mark.large
@pytest.mark.timeout(1200)
def test_many_dependents_fail_while_other_jobs_run(cluster):
    """`scripts/bench extremes` does this with 100,000, which takes minutes under a sanitizer."""
    api = cluster.start_server(node_timeout="1h").api
    cluster.start_worker()
    gate = cluster.dir / "gate"
    first = api.submit(f"{until_exists(gate)}; exit 1")
    later = submit_many(api, 22_000, name="later", after=[first["id"]])
    last = api.submit(after=[{"job": later[-1]["id"], "on": "failure"}])
    gate.touch()
    api.wait(first)

    def have_settled():
        assert api.run()["state"] == "succeeded"
        return not api.get("/jobs", state="queued", limit=1).expect(200)["jobs"]

    wait_for(have_settled, "the dependents to fail", timeout=600)
    assert api.wait(last)["state"] == "succeeded"
    assert tally(api, standing, name="later") == {"failed: dependency": 22_000}
