"""Who may do what."""

import json
import ssl

import pytest
from harness import Api, tar_of, wait_for
from harness.certificates import make_certificate
from harness.contract import OPERATIONS
from harness.trees import send_tree
from queueing import start_parent

pytestmark = pytest.mark.server

ANYONE = "nobody admin owner other viewer worker job"
READERS = "admin owner other viewer job"
WRITERS = "admin owner other job"
JOB_READERS = "admin owner viewer job"
JOB_MANAGERS = "admin owner job"
WORKERS = "admin worker"

# Who gets past the guards. {id} is a child of the job whose token is `job`; both are `owner`'s.
ALLOWED = {
    "POST /jobs": WRITERS,
    "POST /jobs/batch": WRITERS,
    "POST /jobs/cancel": WRITERS,
    "GET /jobs": READERS,
    "GET /jobs/count": READERS,
    "GET /jobs/{id}": JOB_READERS,
    "PATCH /jobs/{id}": JOB_MANAGERS,
    "DELETE /jobs/{id}": JOB_MANAGERS,
    "POST /jobs/{id}/cancel": JOB_MANAGERS,
    "POST /jobs/{id}/hold": JOB_MANAGERS,
    "POST /jobs/{id}/release": JOB_MANAGERS,
    "POST /jobs/{id}/requeue": JOB_MANAGERS,
    "POST /jobs/{id}/rerun": JOB_MANAGERS,
    "GET /jobs/{id}/why": JOB_READERS,
    "GET /jobs/{id}/stacks": JOB_READERS,
    "GET /jobs/{id}/metrics": JOB_READERS,
    "GET /jobs/{id}/logs": JOB_READERS,
    "GET /jobs/{id}/ray/workers": JOB_READERS,
    "GET /jobs/{id}/ray/logs": JOB_READERS,
    "GET /jobs/{id}/events": JOB_READERS,
    "GET /jobs/{id}/attempts": JOB_READERS,
    "GET /jobs/{id}/environment": JOB_READERS,
    "GET /jobs/{id}/checkpoint": JOB_READERS,
    "GET /jobs/{id}/outputs": JOB_READERS,
    "GET /jobs/{id}/outputs/{path}": JOB_READERS,
    "GET /jobs/{id}/exec": "admin owner",
    "GET /jobs/{id}/forward": "admin owner",
    "GET /jobs/{id}/copy": "admin owner",
    "GET /events": READERS,
    "POST /packages": WRITERS,
    "HEAD /packages/{id}": "owner viewer job",
    "GET /packages/{id}": JOB_READERS,
    "POST /trees": WRITERS,
    "GET /trees/{id}": JOB_READERS,
    "POST /trees/{id}/segments": "owner job",
    "GET /trees/{id}/segments": JOB_READERS,
    "POST /trees/{id}/finish": "owner job",
    "GET /datasets": READERS,
    "GET /datasets/{name}": "owner viewer job",
    "PUT /datasets/{name}": WRITERS,
    "DELETE /datasets/{name}": "owner",
    "GET /schedules": "admin owner other viewer",
    "GET /schedules/{name}": "owner viewer",
    "PUT /schedules/{name}": "admin owner other",
    "POST /schedules/{name}/pause": "owner",
    "POST /schedules/{name}/resume": "owner",
    "POST /schedules/{name}/run": "owner",
    "DELETE /schedules/{name}": "owner",
    "GET /nodes": READERS,
    "GET /nodes/{name}": READERS,
    "DELETE /nodes/{name}": "admin",
    "POST /nodes/{name}/drain": "admin",
    "POST /nodes/{name}/resume": "admin",
    "GET /cluster": READERS,
    "GET /cluster/history": READERS,
    "GET /metrics": READERS,
    "GET /queues": READERS,
    "GET /queues/{name}": READERS,
    "PUT /queues/{name}": "admin",
    "DELETE /queues/{name}": "admin",
    "GET /whoami": READERS,
    "POST /tokens": "admin",
    "GET /tokens": "admin viewer",
    "DELETE /tokens/{id}": "admin",
    "GET /audit": "admin",
    "GET /usage": "admin owner other viewer",
    "GET /healthz": ANYONE,
    "GET /readyz": ANYONE,
    "GET /version": ANYONE,
    "GET /openapi.yaml": ANYONE,
    "GET /": ANYONE,
    "GET /web/{name}": ANYONE,
    "GET /api/version": READERS,
    "GET /api/gcs_healthz": ANYONE,
    "GET /api/packages/gcs/{name}": "owner job",
    "PUT /api/packages/gcs/{name}": WRITERS,
    "POST /api/jobs/": WRITERS,
    "POST /api/jobs": WRITERS,
    "GET /api/jobs/": READERS,
    "GET /api/jobs": READERS,
    "GET /api/jobs/{id}": JOB_READERS,
    "POST /api/jobs/{id}/stop": JOB_MANAGERS,
    "GET /api/jobs/{id}/logs": JOB_READERS,
    "GET /api/jobs/{id}/logs/tail": JOB_READERS,
    "DELETE /api/jobs/{id}": JOB_MANAGERS,
    "POST /worker/join": WORKERS,
    "POST /worker/poll": WORKERS,
    "POST /worker/report": WORKERS,
    "POST /worker/logs": WORKERS,
    "POST /worker/leave": WORKERS,
    "POST /worker/checkpoints": WORKERS,
    "GET /worker/streams/{id}": WORKERS,
    "GET /server/streams/{id}": "",
    "POST /worker/restore": "job",
    "POST /worker/restored": "job",
    "POST /worker/save": "job",
    "POST /worker/lock": "job",
    "POST /worker/ray-logs": "job",
    "POST /worker/outputs": "job",
    "PUT /worker/outputs/{path}": "job",
}


def test_every_role_against_every_route(api):
    assert set(ALLOWED) == {" ".join(route) for route in OPERATIONS}
    owner = api.as_role(owner="ada")
    package = owner.upload(tar_of({"a": "", "b": ""}))
    tree = send_tree(owner, {"a.py": b"pass"})
    parent, job = start_parent(owner, runtime_env={"working_dir": package, "py_modules": [tree]})
    owner.put("/api/packages/gcs/code.zip", tar_of({"a": ""})).expect(200)
    callers = {
        "nobody": api.with_token(None),
        "admin": api,
        "owner": owner,
        "other": api.as_role(owner="bob"),
        "viewer": api.as_role("viewer"),
        "worker": api.as_role("worker"),
        "job": job,
    }
    owner.put("/datasets/corpus", {"tree": send_tree(owner, {"a.csv": b"1"})}).expect(201)
    owner.put("/schedules/yearly", {"cron": "@yearly", "jobs": [{"entrypoint": "true"}]}).expect(
        201
    )
    subjects = {
        "jobs": job.submit(resources={"gpus": 1})["id"],
        "packages": package,
        "trees": tree,
        "api/jobs": job.submit(resources={"gpus": 1})["id"],
        "api/packages": "code.zip",
        "datasets": "corpus",
        "schedules": "yearly",
        "nodes": "node1",
        "web": "main.js",
        "queues": "default",
        "tokens": api.post("/tokens", {"role": "viewer"}).json["id"],
    }

    found = {}
    for route in ALLOWED:
        method, path = route.split()
        subject = subjects.get("/".join(path.split("/")[1 : 3 if "/api/" in path else 2]))
        path = path.format(id=subject, name=subject, path="a")
        if route == "GET /jobs/{id}/outputs/{path}":
            job.put("/worker/outputs/a", b"").expect(200)
            path = f"/jobs/{parent['id']}/outputs/a"
        if route == "GET /jobs/{id}/ray/logs":
            piece = {"source": "a", "name": "a", "kind": "actor", "began_at": 0, "is_traced": True}
            job.post("/worker/ray-logs", {"pieces": [piece]}).expect(200)
            path = f"/jobs/{parent['id']}/ray/logs?worker=a"
        body = {"keep": "1d"} if method == "PATCH" else b"{}" if method in ("POST", "PUT") else None
        statuses = {}
        for name, who in callers.items():
            if route == "DELETE /api/jobs/{id}":  # Ray's answer for a live job is a 500.
                path = f"/api/jobs/{api.cancel(job.submit(resources={'gpus': 1}))['id']}"
            statuses[name] = who.request(method, path, body).status
        found[route] = " ".join(
            n for n, status in statuses.items() if status not in (401, 403, 404)
        )
        assert max(statuses.values()) < 500
        assert statuses["nobody"] == 401 or ALLOWED[route] == ANYONE
        assert statuses["other"] != 403 or "/jobs/" not in path, "another's job is a 404"
    assert found == ALLOWED


def test_a_jobs_token_reaches_only_its_family_and_dies_with_its_attempt(api):
    ada = api.as_role(owner="ada")
    sibling, package = ada.run(), ada.upload(tar_of({"a": ""}))
    parent, own = start_parent(ada)
    child = own.submit(resources={"gpus": 1})
    assert (child["owner"], child["parent"]) == ("ada", parent["id"])

    assert [job["id"] for job in own.jobs()] == [child["id"], parent["id"]]
    own.get(f"/jobs/{sibling['id']}").expect(404)
    own.get(f"/packages/{package}").expect(404)
    own.post(f"/jobs/{parent['id']}/cancel").expect(403)
    assert (
        own.post("/jobs", {"entrypoint": "true", "priority": 1}).expect(403)["field"] == "priority"
    )
    own.with_token(own.token[:-1] + "x").get("/jobs").expect(401)

    api.wait(api.cancel(parent))
    assert "ends with its attempt" in own.get("/jobs").expect(401)["detail"]


def test_a_packages_hash_grants_nothing(shared_cluster):
    ada, bob = (shared_cluster.api.as_role(owner=name) for name in ("ada", "bob"))
    archive = tar_of({"secret": "ada's"})
    spec = {"entrypoint": "cat secret", "runtime_env": {"working_dir": ada.upload(archive)}}
    assert bob.post("/jobs", spec).expect(404)["code"] == "package_not_found"
    bob.upload(archive)
    assert bob.output(**spec) == "ada's"
    assert shared_cluster.sql("SELECT count(*) FROM blobs") == "1"


def test_tokens_are_hashed_expire_and_are_revoked_on_every_server(cluster):
    first, second = cluster.start_server().api, cluster.start_server().api
    made = first.post("/tokens", {"owner": "ada"}).expect(201)
    dump = cluster.postgres.tool("pg_dump", cluster.database).decode()
    assert made["id"] in dump
    assert made["token"] not in dump
    assert first.token not in dump
    assert made["token"] not in first.get("/tokens").text

    second.with_token(made["token"]).get("/jobs").expect(200)
    first.delete(f"/tokens/{made['id']}").expect(204)
    assert "revoked" in second.with_token(made["token"]).get("/jobs").expect(401)["detail"]

    brief = first.as_role(expires_in="200ms")
    wait_for(lambda: "expired" in brief.get("/jobs").text, "the token to expire")


def test_a_revoked_admin_token_stays_revoked_after_a_restart(cluster):
    server = cluster.start_server()
    other = server.api.as_role("admin", "ada")
    other.delete(f"/tokens/{other.get('/tokens').json['tokens'][0]['id']}").expect(204)
    server.stop()
    server.start().api.get("/jobs").expect(401)
    assert "has been revoked" in server.log


def test_a_secret_reaches_the_job_and_nothing_else(cluster, api):
    secret = "hunter2-hunter2"
    command = 'echo "$KEY"; printf %s "$KEY" | rev; echo; cat /proc/[0-9]*/cmdline > $0; exit 1'
    spec = {"entrypoint": ["bash", "-c", command, f"{cluster.dir}/cmdlines"]}
    reply = api.post("/jobs", {**spec, "secrets": {"KEY": secret}}, {"Idempotency-Key": "k"})
    job = api.wait(reply.expect(201))
    again = api.wait(api.post(f"/jobs/{job['id']}/rerun").expect(201))
    for ran in (job, again):
        masked, reversed_secret = api.logs(ran, stream="stdout").split()
        assert (set(masked), reversed_secret) == ({"*"}, secret[::-1])
        assert ran["secret_names"] == ["KEY"]

    dump = cluster.postgres.tool("pg_dump", cluster.database).decode()
    replies = json.dumps([reply.json, api.jobs(), api.events(job), api.attempts(job)])
    for place in [dump, replies, cluster.logs(), (cluster.dir / "cmdlines").read_text("latin1")]:
        assert secret not in place
        assert secret.encode().hex() not in place


def test_a_server_with_another_key_is_refused(cluster):
    cluster.start_server()
    other = cluster.start_server(secret_key_file=cluster.dir / "other.key", start=False)
    other.spawn()
    assert other.wait() == 1
    assert "--secret-key-file" in other.log
    assert (cluster.dir / "secret.key").stat().st_mode & 0o777 == 0o600


def test_no_auth_serves_this_machine_and_no_web_page(cluster):
    exposed = cluster.start_server(no_auth=True, listen="0.0.0.0:0", start=False)
    exposed.spawn()
    assert exposed.wait() == 2
    assert "loopback" in exposed.log

    api = cluster.start_server(no_auth=True).api.with_token(None)
    spec = {"entrypoint": "true"}
    api.post("/jobs", spec, {"Origin": "http://site.example"}).expect(403)
    api.post("/jobs", spec, {"Origin": "null"}).expect(403)
    api.post("/jobs", spec, {"Host": "127.0.0.1.site.example"}).expect(403)
    assert api.jobs() == []
    api.post("/jobs", spec, {"Origin": api.url}).expect(201)
    api.with_token("ignored").post("/jobs", spec).expect(201)


def test_tls_is_verified_by_the_worker_the_cli_and_the_job(cluster):
    cert, key = make_certificate(cluster.dir)
    server = cluster.start_server(tls_cert=cert, tls_key=key)
    with pytest.raises(ssl.SSLCertVerificationError):
        Api(server.url, None).get("/healthz")
    refused = cluster.cli("list")
    assert refused.returncode == 1
    assert "--ca-file" in refused.stderr
    untrusting = cluster.start_worker(start=False)
    untrusting.spawn()
    wait_for(lambda: "certificate" in untrusting.log, "the worker to refuse")
    untrusting.kill()
    assert server.api.get("/nodes").json["nodes"] == []

    cluster.start_worker(ca_file=cert)
    (cluster.dir / "home/run.sh").write_text("jobsubmit nodes")
    done = cluster.cli("run", "--ca-file", cert, "-w", ".", "--", "sh", "run.sh")
    assert done.returncode == 0, done.stderr
    assert "node2" in done.stdout
