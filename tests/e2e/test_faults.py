"""Servers, nodes and the database fail; jobs go on."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Cluster, Postgres, is_alive, wait_for, warning_codes

pytestmark = pytest.mark.server


def gated_job(cluster, api, **spec):
    """Prints a line, waits for the file `go`, prints another, and exits 7."""
    job = api.submit(
        f"echo before; until [ -e {cluster.dir}/go ]; do sleep 0.02; done; "
        f"echo after; touch {cluster.dir}/ended; exit 7",
        **spec,
    )
    api.until_logged(job, "before")
    return job


def let_it_end(cluster):
    (cluster.dir / "go").touch()
    wait_for((cluster.dir / "ended").exists, "the job to end")


def assert_whole(api, job):
    job = api.wait(job)
    assert (job["exit_code"], job["attempt"], api.logs(job)) == (7, 1, "before\nafter\n")


def leader_of(cluster):
    def leads(server):
        return server.log.rfind("This server schedules") > server.log.rfind("Another server sched")

    return wait_for(lambda: next(filter(leads, cluster.servers), None), "a leader")


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_a_job_that_ends_while_the_server_is_away_is_recorded(cluster, api, how):
    job, server = gated_job(cluster, api), cluster.servers[0]
    getattr(server, how)()
    let_it_end(cluster)
    assert_whole(server.start().api, job)


def test_a_stopping_server_answers_waits_and_cuts_follows(cluster, api):
    job = gated_job(cluster, api)
    waiting = api.send("GET", f"/jobs/{job['id']}", wait="10m")
    following = api.send("GET", f"/jobs/{job['id']}/logs", follow="true").getresponse()
    assert following.readline() == b"before\n"
    cluster.servers[0].stop()
    assert json.load(waiting.getresponse())["state"] == "running"
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        following.read()


def test_the_server_rides_out_a_crash_of_its_database(programs, request):
    postgres = Postgres(durable=True)
    request.addfinalizer(postgres.close)
    cluster = Cluster(postgres, programs)
    request.addfinalizer(cluster.close)
    api = cluster.start_server().api
    cluster.start_worker()
    job, queued = gated_job(cluster, api, resources={"cpus": 2}), api.submit()

    postgres.crash()
    assert api.post("/jobs", {"entrypoint": "true"}).expect(503)["code"] == "database_unavailable"
    api.get("/readyz").expect(503)
    api.get("/healthz").expect(200)
    let_it_end(cluster)
    postgres.start()
    assert_whole(api, job)
    assert api.wait(queued)["state"] == "succeeded"
    assert len(api.jobs()) == 2


def test_an_outage_longer_than_the_node_timeout_loses_no_attempt(cluster):
    server = cluster.start_server(node_timeout="5s")
    worker = cluster.start_worker()
    job = gated_job(cluster, server.api)
    server.kill()
    cluster.sql("UPDATE nodes SET seen_at = seen_at - interval '1 hour'")

    # The node is not back before the server has had its first look at it.
    worker.freeze()
    server.start()
    overdue = server.api.submit(resources={"gpus": 1}, queue_timeout="500ms")
    assert server.api.wait(overdue)["failure"]["kind"] == "queue_timeout"
    worker.thaw()
    let_it_end(cluster)
    assert_whole(server.api, job)


def test_a_lost_nodes_job_runs_elsewhere_and_its_old_attempt_is_killed(cluster):
    api = cluster.start_server(node_timeout="4s").api
    first = cluster.start_worker()
    job = api.submit('echo "$JOBSUBMIT_NODE $$"; [ $JOBSUBMIT_ATTEMPT = 2 ] || sleep 600')
    once = api.submit("echo $$; sleep 600", node_loss_retries=0)
    pids = [int(api.until_logged(each, "\n").split()[-1]) for each in (job, once)]
    cluster.start_worker()

    first.freeze()
    job, once = api.wait(job), api.wait(once)
    assert (job["state"], job["attempt"], job["node_names"]) == ("succeeded", 2, ["node2"])
    assert (once["failure"]["kind"], once["attempt"]) == ("node_lost", 1)
    history = [(e["type"], e["data"].get("code") or e["data"].get("kind")) for e in api.events(job)]
    assert history[3:6] == [
        ("job.warning", "node_unreachable"),
        ("job.warning_cleared", "node_unreachable"),
        ("job.retrying", "node_lost"),
    ]
    assert api.node("node1")["state"] == "offline"
    assert all(map(is_alive, pids))

    first.thaw()
    wait_for(lambda: not any(map(is_alive, pids)), "the replaced attempts to be killed")
    assert api.output("echo back", node_selector={"name": "node1"}) == "back\n"
    assert (api.job(job), api.job(once)) == (job, once)
    assert api.logs(job, attempt=1).startswith("node1")


def test_retries_back_off_and_share_a_checkpoint_folder(api):
    command = 'cd "$JOBSUBMIT_CHECKPOINT_DIR"; echo x >> count; wc -l < count; exit 1'
    job = api.submit(command, retries=1)
    job = api.wait(job)
    assert (job["state"], job["attempt"]) == ("failed", 2)
    assert [api.logs(job, attempt=n) for n in (1, 2)] == ["1\n", "2\n"]
    assert [attempt["failure"]["kind"] for attempt in api.attempts(job)] == ["exit", "exit"]
    assert [e["data"]["delay"] for e in api.events(job) if e["type"] == "job.retrying"] == [1]

    fresh = api.post(f"/jobs/{job['id']}/rerun").expect(201)
    resumed = api.post(f"/jobs/{job['id']}/rerun", resume="true").expect(201)
    assert [api.until_logged(each, "\n", attempt=1) for each in (fresh, resumed)] == ["1\n", "3\n"]


def test_a_job_in_back_off_says_so_and_a_launch_failure_is_not_retried(cluster, api):
    job = api.submit("false", retries=9, resources={"gpus": 1})
    cluster.sql("UPDATE live SET failures = 8")
    api.patch(f"/jobs/{job['id']}", {"resources": {"gpus": 0}}).expect(200)
    job = api.until_reason(job, "backoff")
    assert "queued again in 4m" in job["waiting"]["message"]
    assert warning_codes(job) == []
    assert api.cancel(job)["state"] == "cancelled"

    job = api.run(["no-such-program"], retries=3)
    assert (job["failure"]["kind"], job["attempt"]) == ("launch", 1)


def test_any_server_serves_any_request(cluster):
    leader, follower = cluster.start_server(), cluster.start_server()
    cluster.start_worker(server=follower.url)
    job = gated_job(cluster, follower.api, resources={"cpus": 2})
    behind = leader.api.submit()
    for api in (leader.api, follower.api):
        assert api.until_reason(behind, "resources")["waiting"]["blockers"] == [job["id"]]
    following = leader.api.send("GET", f"/jobs/{job['id']}/logs", follow="true").getresponse()
    let_it_end(cluster)
    assert following.read() == b"before\nafter\n"
    assert follower.api.wait(behind)["state"] == "succeeded"


@pytest.mark.parametrize("how", ["kill", "stop", "freeze"])
def test_another_server_takes_over_with_the_workers_and_the_cli(cluster, how):
    leader, follower = (
        cluster.start_server(node_timeout="12s"),
        cluster.start_server(node_timeout="12s"),
    )
    cluster.start_worker()
    job = gated_job(cluster, leader.api)
    assert leader_of(cluster) is leader
    getattr(leader, how)()
    assert follower.api.output("echo on") == "on\n"
    if how != "freeze":
        assert cluster.cli("run", "--", "echo", "over").stdout == "over\n"
    let_it_end(cluster)
    assert_whole(follower.api, job)


def test_a_leader_that_was_frozen_assigns_nothing(cluster):
    old, new = cluster.start_server(), cluster.start_server()
    cluster.start_worker(server=new.url, cpus=1)
    old_term = cluster.sql("SELECT term FROM leader")
    old.freeze()
    wait_for(lambda: "This server schedules" in new.log, "the takeover")
    job, behind = gated_job(cluster, new.api), new.api.submit()
    old.thaw()
    wait_for(lambda: "Another server schedules" in old.log, "the old leader to notice")
    assert old.api.until_reason(behind, "resources")["attempt"] == 0

    # Had it been frozen between planning and writing, this is the write that it would make.
    routines = cluster.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'jobsubmit%'")
    with pytest.raises(AssertionError, match="not_leader"):
        cluster.sql(f"SET search_path = public, {routines}; SELECT assign_jobs({old_term}, '[]')")
    let_it_end(cluster)
    assert_whole(old.api, job)


def test_an_idempotency_key_makes_one_job_however_many_ask_at_once(cluster):
    apis = [cluster.start_server().api, cluster.start_server().api]
    spec, key = {"entrypoint": "true", "name": "once"}, {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda n: apis[n % 2].post("/jobs", spec, key), range(32)))
    assert sorted(reply.status for reply in replies) == [200] * 31 + [201]
    api = apis[0]
    assert {reply.json["id"] for reply in replies} == {job["id"] for job in api.jobs()}

    api.put("/queues/default", {"limits": {"queued": 1}}).expect(200)
    api.post("/jobs", dict(reversed(spec.items())), key).expect(200)
    assert api.post("/jobs", {**spec, "name": "b"}, key).expect(422)["code"].startswith("idempot")
    api.delete(f"/jobs/{api.cancel(replies[0].json)['id']}").expect(204)
    api.cancel(api.post("/jobs", spec, key).expect(201))
    api.as_role(owner="bob").post("/jobs", spec, key).expect(201)


def test_a_poll_that_was_held_up_loses_nothing_and_a_later_one_does(cluster):
    api = cluster.start_server(node_timeout="6s").api
    sender = {"identity": "i", "boot_id": "b"}
    inventory = {"total": {"cpus": 1, "gpus": 0, "memory": 1 << 30}, "gpus": []}
    join = {**sender, "protocol": 1, "version": "0", "name": "mock", "inventory": inventory}
    sender["node"] = api.post("/worker/join", join).expect(200)["node"]
    api.post("/worker/join", {**join, "identity": "other"}).expect(409)
    job = api.submit(node_loss_retries=0)

    def poll(clock):
        return api.post("/worker/poll", {**sender, "clock": clock, "runs": []}).expect(200)

    (start,) = wait_for(lambda: poll(1)["start"])
    report = {"clock": 5, "reports": [{"run": start["run"], "running": True}]}
    api.post("/worker/report", {**sender, **report, "identity": "other"}).expect(200)
    assert api.job(job)["state"] == "preparing"
    api.post("/worker/report", {**sender, **report}).expect(200)
    assert poll(4)["start"] == []
    assert api.job(job)["state"] == "running"
    poll(6)
    assert api.job(job)["failure"]["kind"] == "node_lost"
