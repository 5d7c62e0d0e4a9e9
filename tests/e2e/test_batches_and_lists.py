"""POST /jobs/batch, and the filters and pages of GET /jobs."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import tar_of
from queueing import start_parent

pytestmark = pytest.mark.server


def batch(*specs):
    return {"jobs": [{"entrypoint": "true", **spec} for spec in specs]}


def ids(jobs):
    return [job["id"] for job in jobs]


def test_a_batch_runs_in_its_own_order_with_its_own_secrets(shared_cluster):
    api = shared_cluster.api.as_role(owner="runs")
    code = {"working_dir": api.upload(tar_of({"a": "", "b": ""}))}
    specs = [
        {"entrypoint": "ls; echo $S | rev", "secrets": {"S": f"secret-{n}"}, "runtime_env": code}
        for n in range(3)
    ]
    jobs = api.post("/jobs/batch", batch(*specs)).expect(201)["jobs"]
    assert ids(api.jobs()) == ids(jobs)[::-1]
    assert [api.logs(api.wait(job)) for job in jobs] == [f"a\nb\n{n}-terces\n" for n in range(3)]


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        (batch({}, {"resources": {"gpu": 1}}), 400, "jobs[1].resources.gpu"),
        (batch({}, {"queue": "nowhere"}), 404, "jobs[1].queue"),
        (
            batch({}, {}, {"runtime_env": {"working_dir": "sha256:" + "0" * 64}}),
            404,
            "jobs[2].runtime_env.working_dir",
        ),
        (batch({}, {"resources": {"cpus": 99}, "on_unschedulable": "fail"}), 422, "jobs[1]"),
        ({"jobs": [{"entrypoint": "true"}, "true"]}, 400, "jobs[1]"),
        (batch(), 400, "jobs"),
        (batch(*[{}] * 1001), 400, "jobs"),
        ({"jobs": {"entrypoint": "true"}}, 400, "jobs"),
        ({"job": []}, 400, "job"),
    ],
)
def test_one_bad_spec_refuses_the_whole_batch(shared_cluster, body, status, field):
    api = shared_cluster.api.as_role(owner="refused")
    assert api.post("/jobs/batch", body).expect(status)["field"] == field
    assert api.jobs() == []


def test_a_batch_is_made_once_and_within_the_limits(cluster):
    api = cluster.start_server().api
    body, key = batch(*[{"name": str(n)} for n in range(20)]), {"Idempotency-Key": "k"}
    assert len(api.post("/jobs/batch", body, dry_run="true").expect(200)["jobs"]) == 20
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: api.post("/jobs/batch", body, key), range(4)))
    assert sorted(reply.status for reply in replies) == [200, 200, 200, 201]
    assert all(ids(reply.json["jobs"]) == ids(api.jobs())[::-1] for reply in replies)
    api.post("/jobs/batch", batch({}), key).expect(422)

    api.put("/queues/default", {"limits": {"queued": 22}}).expect(200)
    api.post("/jobs/batch", batch({}, {}, {})).expect(429)
    api.post("/jobs/batch", batch({}, {})).expect(201)
    assert len(api.jobs()) == 22


def test_every_filter(cluster):
    api = cluster.start_server().api
    cluster.start_worker("a"), cluster.start_worker("b")
    api.put("/queues/night", {}).expect(200)
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    on_a, on_b = {"node_selector": {"name": "a"}}, {"node_selector": {"name": "b"}}
    ada.run(name="good", metadata={"team": "r&d é", "step": 1}, **on_a)
    bob.run("false", name="bad", queue="night", metadata={"team": "r&d é"}, **on_b)
    parent, inside = start_parent(ada, name="parent", **on_b)
    inside.run(name="child", **on_a)
    hung = bob.submit(name="hung", resources={"cpus": 99})
    dropped = api.cancel(api.submit(name="dropped", queue="night", resources={"cpus": 99}))

    def names(reader=api, **filters):
        return " ".join(job["name"] for job in reader.jobs(**filters))

    api.until(hung, lambda _: names(warning="infeasible") == "hung")
    assert names(state="succeeded") == "child good"
    assert names(state="queued,running,cancelled") == "dropped hung parent"
    assert names(owner="bob") == names(bob) == names(bob, mine="true") == "hung bad"
    assert names(mine="true") == names(prefix=dropped["id"][:8]) == "dropped"
    assert names(queue="night") == "dropped bad"
    assert names(name="good") == "good"
    assert names(parent=parent["id"]) == "child"
    assert names(node="b") == "parent bad"
    assert names(**{"metadata.team": "r&d é"}) == "bad good"
    assert names(**{"metadata.team": "r&d é", "metadata.step": "1"}) == "good"
    assert names(owner="ada", node="a", state="succeeded", queue="default") == "child good"
    assert names(ada, owner="bob") == names(ada, warning="infeasible") == names(name="%") == ""
    for field, value in ("state", "done"), ("parent", "abc"), ("limit", 0), ("cursor", "x"):
        assert api.get("/jobs", **{field: value}).expect(400)["field"] == field
    assert api.get("/jobs", mine="true", owner="bob").expect(400)["field"] == "mine"
    assert "state" in api.get("/jobs", stat="queued").expect(400)["detail"]


def test_pages_neither_repeat_nor_skip_while_jobs_come_and_go(cluster):
    api = cluster.start_server().api
    before = ids(api.post("/jobs/batch", batch(*[{}] * 60)).expect(201)["jobs"])[::-1]
    page, enough = api.get("/jobs", limit=7).expect(200), threading.Event()
    seen = ids(page["jobs"])

    def keep_submitting():
        while not enough.is_set():
            api.submit()

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(keep_submitting) for _ in range(2)]
        try:
            while page["next"]:
                api.delete(f"/jobs/{api.cancel(seen[-1])['id']}").expect(204)
                page = api.get("/jobs", limit=7, cursor=page["next"]).expect(200)
                seen += ids(page["jobs"])
        finally:
            enough.set()
    assert seen == before and not any(writer.exception() for writer in writers)
    assert api.jobs()[0]["id"] not in before
