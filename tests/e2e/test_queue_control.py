"""Steering the queue: hold, patch, timeouts, dry runs, nodes and queue settings."""

import pytest
from harness import wait_for, warning_codes
from queueing import follow_suggestion, start, until_history

pytestmark = pytest.mark.server


def test_a_held_job_waits_for_release_and_reserves_nothing(api):
    first = start(api)
    big = api.submit(resources={"cpus": 2})
    small = api.until_reason(api.submit(), "priority")
    assert api.post(f"/jobs/{big['id']}/hold").expect(200)["waiting"]["reason"] == "held"
    assert api.wait(small)["state"] == "succeeded"
    api.post(f"/jobs/{first['id']}/hold").expect(409)
    api.wait(api.cancel(first))
    assert api.run()["state"] == "succeeded"
    assert api.job(big)["waiting"]["reason"] == "held"
    api.post(f"/jobs/{big['id']}/release").expect(200)
    assert api.wait(big)["state"] == "succeeded"


def test_the_suggested_commands_get_a_job_going(cluster):
    api = cluster.start_server().api
    cluster.start_worker(cpus=2, gpus=2, memory="3GiB", resource="seat=1")
    too_much = {"cpus": 100, "gpus": 8, "memory": "1TiB", "custom": {"seat": 2}}
    for spec, flags in [
        ({"resources": too_much}, "--gpus 2 --cpus 2 --memory 3GiB --resource seat=1"),
        ({"resources": {"gpus": 1, "gpu_model": "H100"}}, "--gpu-model none"),
        ({"node_selector": {"zone": "moon"}}, "--node-selector none"),
    ]:
        job = api.submit(**spec)
        until_history(api, job, "+infeasible")
        assert follow_suggestion(cluster, job) == f"jobsubmit update {job['id'][:8]} {flags}"
        assert api.wait(job)["state"] == "succeeded"
        assert "job.updated" in [event["type"] for event in api.events(job)]
        until_history(api, job, "+infeasible", "-infeasible")


def test_a_patch_moves_a_job_and_answers_with_its_new_reason(api):
    api.put("/queues/closed", {"node_selector": {"zone": "none"}}).expect(200)
    running = start(api, resources={"cpus": 2})
    first, second = api.submit(), api.submit()
    path = f"/jobs/{second['id']}"
    assert api.patch(path, {"priority": 1}).expect(200)["waiting"]["position"] == 1
    assert api.until(first, lambda now: now["waiting"]["position"] == 2)
    assert warning_codes(api.patch(path, {"queue": "closed"}).expect(200)) == ["infeasible"]
    api.delete("/queues/closed").expect(409)
    api.patch(f"/jobs/{running['id']}", {"priority": 1}).expect(409)
    api.patch(f"/jobs/{running['id']}", {"time_limit": "100ms"}).expect(200)
    assert api.wait(running)["failure"]["kind"] == "time_limit"


def test_what_is_impossible_is_refused_by_field_and_changes_nothing(cluster):
    api = cluster.start_server().api
    queue = api.put("/queues/default", {"max_time_limit": "1h"}).expect(200)
    for settings, field in [
        ({"limits": {"cpus": -1}}, "limits.cpus"),
        ({"owner_limits": {"gpu": 1}}, "owner_limits.gpu"),
        ({"share_key_limits": {"running": 0.5}}, "share_key_limits.running"),
        ({"weights": {"ada": 0}}, "weights.ada"),
        ({"default_time_limit": "2h", "max_time_limit": "1h"}, "default_time_limit"),
        ({"max_priority": "high"}, "max_priority"),
        ({"default_resources": {"gpus": 1.5}}, "default_resources.gpus"),
    ]:
        assert api.put("/queues/default", settings).expect(400, 422)["field"] == field
    assert api.get("/queues").expect(200)["queues"] == [queue]

    ada = api.as_role()
    job = ada.submit()
    for patch, field in [
        ({"priority": -1, "resources": {"gpus": 1.5}}, "resources.gpus"),
        ({"priority": 1}, "priority"),
        ({"queue": "missing"}, "queue"),
        ({"time_limit": "2h"}, "time_limit"),
        ({"entrypoint": "false"}, "entrypoint"),
    ]:
        assert ada.patch(f"/jobs/{job['id']}", patch).expect(400, 403, 404, 422)["field"] == field
    assert ada.job(job)["spec"] == job["spec"]
    ada.put("/queues/default", {}).expect(403)


def test_a_dry_run_explains_and_stores_nothing(api):
    def reason(cpus):
        spec = {"entrypoint": "true", "resources": {"cpus": cpus}}
        return api.post("/jobs", spec, dry_run="true").expect(200)["waiting"]["reason"]

    running = start(api)
    assert [reason(cpus) for cpus in (1, 2, 3)] == ["scheduling", "resources", "infeasible"]
    assert [job["id"] for job in api.jobs()] == [running["id"]]


def test_drain_resume_and_delete(cluster, api):
    running = start(api)
    assert api.post("/nodes/node1/drain").expect(200)["state"] == "draining"
    job = api.submit()
    assert "node1 is draining" in api.until_warning(job, "nodes_unavailable")["message"]
    assert api.job(running)["state"] == "running"
    overview = api.get("/cluster").expect(200)
    assert (overview["nodes"]["draining"], overview["free"]["cpus"]) == (1, 0)
    api.delete("/nodes/node1").expect(409)
    api.as_role().post("/nodes/node1/resume").expect(403)
    api.post("/nodes/node1/resume").expect(200)
    assert api.wait(job)["state"] == "succeeded"

    api.wait(api.cancel(running))
    cluster.workers[0].stop()
    wait_for(lambda: api.node("node1")["state"] == "offline", "the node to go offline")
    job = api.submit()
    assert "node1 is offline" in job["waiting"]["message"]
    api.delete("/nodes/node1").expect(204)
    assert api.node("node1") is None
    assert "No node has joined" in api.job(job)["waiting"]["message"]


def test_any_server_gives_the_same_reasons_and_the_next_leader_keeps_reservations(cluster):
    leader, other = cluster.start_server(), cluster.start_server()
    cluster.start_worker()
    holder = start(leader.api)
    big = other.api.submit(resources={"cpus": 2})
    wait_for(lambda: leader.api.get("/cluster").json["queued"], "the leader to hear of it")
    small = leader.api.submit("sleep 999")
    reasons = [each.api.until_reason(small, "priority")["waiting"] for each in (leader, other)]
    assert reasons[0] == reasons[1]
    leader.stop()
    other.api.cancel(holder)
    assert other.api.wait(big)["state"] == "succeeded"
