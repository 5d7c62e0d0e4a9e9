"""Request ids, the log, metrics, and what the API tells of the cluster's use."""

import json
import re
import subprocess

import pytest
import yaml
from harness import ROOT, wait_for
from harness.downloads import debian_files
from queueing import start

EXAMPLE = ROOT / "examples" / "prometheus"


def samples(api):
    lines = [line for line in api.get("/metrics").text.splitlines() if not line.startswith("#")]
    pairs = (line.removeprefix("jobsubmit_").rsplit(" ", 1) for line in lines)
    return {name: float(value) for name, value in pairs}


def test_a_request_id_joins_a_reply_to_its_line_of_the_log(cluster):
    server = cluster.start_server(log_json=True)
    ada = server.api.as_role(owner="ada")
    made = ada.post("/jobs", {"entrypoint": "true"}, {"X-Request-Id": "order-17"})
    refused = ada.get('/jobs/"%0A' + "\\" * 900, {"X-Request-Id": 'a "b"'}, wait="1s")
    ada.get("/healthz")
    server.stop()

    assert made.headers["X-Request-Id"] == "order-17"
    assert re.fullmatch("[0-9a-f]{16}", refused.headers["X-Request-Id"])
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert all({"time", "level", "message"} <= set(line) for line in lines)
    by_id = {line["request_id"]: line for line in lines if line["message"] == "request"}
    wanted = {"method": "POST", "path": "/jobs", "status": 201, "owner": "ada"}
    assert by_id["order-17"].items() >= wanted.items()
    assert by_id[refused.headers["X-Request-Id"]]["code"] == refused.json["code"]
    assert "/healthz" not in server.log and ada.token not in server.log


def test_a_quiet_server_logs_only_what_fails(cluster):
    server = cluster.start_server(quiet=True)
    good, bad = (server.api.get(path).headers["X-Request-Id"] for path in ("/jobs", "/nothing"))
    server.stop()
    assert good not in server.log and f'request_id="{bad}"' in server.log


def busy_cluster(cluster):
    api = cluster.start_server().api
    cluster.start_worker(gpus=2)
    api.run(), api.run(), api.run("false")
    start(api, resources={"cpus": 2, "gpus": 1})
    api.submit(), api.submit(), api.submit(resources={"cpus": 99})
    api.post(f"/jobs/{api.submit()['id']}/hold").expect(200)
    api.get("/nothing")
    wait_for(lambda: samples(api)["jobs_hung"] == 1)
    return api


@pytest.mark.server
def test_metrics_count_what_happened(cluster):
    wanted = {
        'jobs_queued{reason="resources"}': 2,
        'jobs_queued{reason="infeasible"}': 1,
        'jobs_queued{reason="held"}': 1,
        'jobs_queued{reason="deadlock"}': 0,
        'jobs_warned{code="infeasible"}': 1,
        "jobs_running": 1,
        'jobs_finished_total{state="succeeded"}': 2,
        'jobs_finished_total{state="failed"}': 1,
        "job_wait_seconds_count": 4,
        'job_run_seconds_bucket{le="+Inf"}': 3,
        'resources_offered{resource="gpus"}': 2,
        'resources_used{resource="gpus"}': 1,
        'nodes{state="online"}': 1,
        "leader": 1,
        'http_requests_total{method="POST",route="/jobs",status="2xx"}': 8,
        'http_request_duration_seconds_count{method="POST",route="/jobs"}': 8,
        'http_requests_total{method="",route="",status="4xx"}': 1,
    }
    found = samples(busy_cluster(cluster))
    assert {name: found.get(name) for name in wanted} == wanted


@pytest.mark.large
def test_promtool_accepts_the_metrics_and_the_example_rules(cluster):
    promtool = debian_files("prometheus") / "usr/bin/promtool"
    page = busy_cluster(cluster).get("/metrics").text
    subprocess.run([promtool, "check", "metrics"], input=page, text=True, check=True)
    for arguments in "check config --syntax-only prometheus.yml", "test rules alerts.test.yml":
        subprocess.run([promtool, *arguments.split()], cwd=EXAMPLE, check=True)

    (group,) = yaml.safe_load((EXAMPLE / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]:
        for word in re.findall(r'jobsubmit_\w+|(?:code|state|outcome)="\w+"', rule["expr"]):
            assert word in page


def test_a_node_names_the_holders_that_the_caller_may_read(cluster):
    api = cluster.start_server().api
    cluster.start_worker("big", gpus=3)
    cluster.start_worker("idle", cpus=0.5)
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    train = start(ada, name="train", resources={"gpus": 2, "memory": "1GiB"})
    start(bob, name="serve", resources={"gpus": 0.5})

    big, idle = ada.get("/nodes").expect(200)["nodes"]
    own, other = big["holders"]
    amounts = {"cpus": 1, "gpus": 2, "memory": 2**30, "gpu_slots": api.attempts(train)[0]["gpus"]}
    assert own == {"id": train["id"], "name": "train", "owner": "ada", **amounts}
    assert [other[key] for key in ("id", "name", "owner", "gpus")] == [None, None, None, 0.5]
    assert sorted(own["gpu_slots"] + other["gpu_slots"]) == [0, 1, 2] and idle["holders"] == []
    assert [holder["name"] for holder in api.node("big")["holders"]] == ["train", "serve"]


def test_the_history_is_sampled_averaged_and_forgotten(cluster):
    server = cluster.start_server()
    server.api.submit()
    server.stop()
    cluster.sql("""TRUNCATE cluster_samples; INSERT INTO cluster_samples
        SELECT date_trunc('hour', now()) - age::interval, 1, queued, 2, 0.5, 0, 8, 1, 1024
        FROM (VALUES ('8 days', 9), ('3 hours', 1), ('02:59:50', 4)) old (age, queued)""")
    api = server.start().api

    (fresh,) = wait_for(lambda: api.get("/cluster/history").expect(200)["samples"][:1])
    assert (fresh["queued"], fresh["running"], fresh["total"]["cpus"]) == (1, 0, 0)
    day = api.get("/cluster/history", last="1d").expect(200)
    assert (day["step"], day["samples"][0]["queued"]) == (240, 2.5)
    assert day["samples"][0]["used"] == {"cpus": 2, "gpus": 0.5, "memory": 0}
    assert cluster.sql("SELECT max(queued) FROM cluster_samples") == "4"
    assert api.get("/cluster/history", last="8d").expect(400)["field"] == "last"
