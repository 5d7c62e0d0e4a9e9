"""Who starts when: placement, priorities, shares, quotas and reservations."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_for
from on_node import until_exists
from queueing import FOR_EVER, follow_suggestion, start, start_parent

pytestmark = pytest.mark.server


def order_of_starts(api, jobs):
    done = sorted((api.wait(job) for job in jobs), key=lambda job: job["started_at"])
    return [job["name"] for job in done]


def test_jobs_go_where_they_fit_best(cluster):
    api = cluster.start_server().api
    cluster.start_worker("gpu", cpus=4, gpus=2)
    cluster.start_worker("plain", cpus=4, resource="licence=1", label="zone=b")
    assert api.run()["node_names"] == ["plain"]
    assert api.run(node_selector={"zone": {"not": "b"}})["node_names"] == ["gpu"]

    show = f"echo $CUDA_VISIBLE_DEVICES; {FOR_EVER}"
    sharers = [start(api, show, resources={"gpus": gpus}) for gpus in (0.5, 1, 0.5)]
    assert [api.until_logged(job, "\n") for job in sharers] == ["0\n", "1\n", "0\n"]
    assert api.node("gpu")["free"]["gpus"] == 0

    licensed = {"custom": {"licence": 1}}
    holder = start(api, resources=licensed)
    waiting = api.until_reason(api.submit(resources=licensed), "resources")["waiting"]
    assert "0 of 1 licence free" in waiting["message"]
    assert waiting["blockers"] == [holder["id"]]


def test_a_thousand_jobs_without_a_request_do_not_all_start(api):
    for _ in range(2):
        start(api)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(api.submit, [FOR_EVER] * 997))
    api.until(api.submit(FOR_EVER), lambda now: now["waiting"]["position"] == 998)
    overview = api.get("/cluster").expect(200)
    assert (overview["running"], overview["queued"], overview["free"]["cpus"]) == (2, 998, 0)
    [demand] = overview["demand"]
    assert (demand["count"], demand["resources"]["cpus"], demand["reason"]) == (998, 1, "resources")


def test_priority_then_owners_then_share_keys_then_arrival(cluster):
    api = cluster.start_server().api
    cluster.start_worker(cpus=1)
    api.put("/queues/default", {"max_priority": 5}).expect(200)
    web, ada = api.as_role(owner="web"), api.as_role(owner="ada")
    first = start(web, share_key="x")
    jobs = [web.submit(name=name, share_key=name[0]) for name in ("x1", "x2", "y1", "y2")]
    jobs += [ada.submit(name="ada"), web.submit(name="urgent", priority=5)]
    refusal = ada.post("/jobs", {"entrypoint": "true", "priority": 6}).expect(400, 403)
    assert refusal["field"] == "priority"
    assert api.until_reason(jobs[-1], "resources")["waiting"]["position"] == 1
    api.cancel(first)
    assert order_of_starts(api, jobs) == ["urgent", "ada", "y1", "x1", "y2", "x2"]


def test_weights_divide_the_cluster(cluster):
    api = cluster.start_server().api
    api.put("/queues/default", {"weights": {"ada": 3}}).expect(200)
    for user in [api.as_role(owner="bob"), api.as_role(owner="ada")] * 8:
        user.submit(FOR_EVER)
    cluster.start_worker(cpus=8)
    running = wait_for(lambda: len(jobs := api.jobs(state="running")) == 8 and jobs, "8 to run")
    assert [job["owner"] for job in running].count("ada") == 6


def test_a_queues_limits_and_defaults(cluster):
    api = cluster.start_server().api
    cluster.start_worker(cpus=8, gpus=2)
    limits = {"owner_limits": {"gpus": 1, "queued": 2}, "share_key_limits": {"running": 1}}
    api.put("/queues/team", {**limits, "cpus_per_gpu": 3, "max_time_limit": "1h"}).expect(200)
    ada, spec = api.as_role(), {"queue": "team", "resources": {"gpus": 1}}
    first = start(ada, **spec)
    assert (first["spec"]["resources"]["cpus"], first["spec"]["time_limit"]) == (3, 3600)
    second = ada.submit(**spec)
    assert "owner ada may use 1 GPU" in ada.until_reason(second, "quota")["waiting"]["message"]
    assert ada.submit(queue="team", resources={"gpus": 2})["waiting"]["reason"] == "infeasible"
    refusal = ada.post("/jobs", {"entrypoint": "true", **spec})
    assert (refusal.status, "Retry-After" in refusal.headers) == (429, True)

    start(api, queue="team", share_key="a")
    api.until_reason(api.submit(queue="team", share_key="a"), "quota")
    assert api.run(share_key="b", **spec)["state"] == "succeeded"
    api.put("/queues/team", {}).expect(200)
    assert ada.wait(second)["state"] == "succeeded"


def test_a_big_job_is_not_starved_by_small_ones(cluster):
    api = cluster.start_server().api
    cluster.start_worker(cpus=16, gpus=8)
    one_gpu = {"resources": {"gpus": 1}}
    _, driver = start_parent(api, resources={"cpus": 0})
    holder = driver.until_state(driver.submit(FOR_EVER, **one_gpu), "running")
    big = api.submit(resources={"gpus": 8})
    assert "7 of 8 GPUs free" in api.until_reason(big, "resources")["waiting"]["message"]
    stream = [each.submit(FOR_EVER, **one_gpu) for each in (api, driver) for _ in range(4)]
    for job in stream:
        assert api.until_reason(job, "priority")["waiting"]["blockers"] == [big["id"]]
    assert api.run()["state"] == "succeeded"  # A CPU job passes.
    api.cancel(holder)
    assert api.wait(big)["state"] == "succeeded"


def test_a_job_that_ends_in_time_fills_the_gap(cluster, api):
    holder = start(api, time_limit="2h")
    big = api.until_reason(api.submit(resources={"cpus": 2}), "resources")
    why = api.get(f"/jobs/{big['id']}/why").expect(200)
    assert [(it["id"], it["ends_by"]) for it in why["holders"]] == [
        (holder["id"], why["waiting"]["estimated_start"])
    ]
    small = api.until_reason(api.submit(), "priority")
    assert "--time-limit 1h5" in follow_suggestion(cluster, small)
    assert api.wait(small)["state"] == "succeeded"


def test_a_reservation_lets_by_the_child_that_it_waits_for(cluster, api):
    gate = cluster.dir / "gate"
    parent = start(api, f"{until_exists(gate)}; jobsubmit run -- true")
    big = api.until_reason(api.submit(resources={"cpus": 2}), "resources")
    gate.touch()
    assert [api.wait(job)["state"] for job in (parent, big)] == ["succeeded"] * 2


def test_strangers_see_reasons_but_not_each_others_jobs(api):
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    hidden = [start(ada, name="secret"), ada.submit(resources={"cpus": 2})]
    ada.until_reason(hidden[1], "resources")
    start(bob, resources={"cpus": 0})
    for job in ada.submit(), bob.submit(resources={"cpus": 2}, priority=-1):
        api.until(job, lambda now: now["waiting"]["reason"] != "scheduling")
    why = bob.get(f"/jobs/{job['id']}/why")
    assert why.json["waiting"]["reason"] == "resources"
    assert not any(word in why.text for word in ["secret", *(it["id"][:8] for it in hidden)])
