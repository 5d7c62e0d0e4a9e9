"""What ends with a token, and which names a worker's token may take."""

import pytest
import ray_api
from harness import tar_of, wait_for
from on_node import until_exists
from queueing import start_parent

pytestmark = pytest.mark.server

SPEC = {"entrypoint": "true"}
SHOW_TOKEN = 'echo "$JOBSUBMIT_TOKEN" | rev; sleep 999'


def make_user(admin, owner="ada"):
    """Gives the API as she has it, and a function that revokes that token."""
    made = admin.post("/tokens", {"owner": owner}).expect(201)
    return admin.with_token(made["token"]), lambda: admin.delete(f"/tokens/{made['id']}").expect(
        204
    )


def as_job(admin, job):
    return admin.with_token(admin.until_logged(job, "\n").strip()[::-1])


def may_start(api):
    return api.post("/jobs", SPEC, dry_run="true").expect(200, 403).get("code") != "token_revoked"


def test_a_revoked_users_job_starts_nothing_and_still_ends_well(cluster, api):
    ada, revoke = make_user(api)
    gate = cluster.dir / "gate"
    parent, own = start_parent(ada, f"{until_exists(gate)}; echo kept > out", outputs=["out"])
    child = own.post("/jobs", {**SPEC, "resources": {"gpus": 1}}, {"Idempotency-Key": "k"}).json
    own.post(f"/jobs/{child['id']}/hold").expect(200)
    revoke()

    for reply in [
        own.post("/jobs", SPEC),
        own.post("/jobs/batch", {"jobs": [SPEC]}),
        own.post(f"/jobs/{child['id']}/rerun"),
        own.post(f"/jobs/{child['id']}/release"),
        own.patch(f"/jobs/{child['id']}", {"resources": {"gpus": 0}}),
        own.post("/packages", tar_of({"a": ""})),
    ]:
        assert reply.expect(403)["code"] == "token_revoked"
    assert "revoked" in own.post("/api/jobs/", SPEC).text
    own.put("/api/packages/gcs/code.zip", tar_of({"a": ""})).expect(403)
    assert len(api.jobs()) == 2

    own.post("/jobs", {**SPEC, "resources": {"gpus": 1}}, {"Idempotency-Key": "k"}).expect(200)
    own.cancel(child)
    gate.touch()
    assert api.wait(parent)["state"] == "succeeded"
    assert api.get(f"/jobs/{parent['id']}/outputs/out").text == "kept\n"


def test_a_revocation_reaches_all_that_the_token_began_and_nothing_else(cluster):
    api = cluster.start_server().api
    cluster.start_worker(cpus=16)
    (ada, revoke), (laptop, _) = make_user(api), make_user(api)
    parent = ada.submit(SHOW_TOKEN)
    sweep = ada.submit(SHOW_TOKEN, sweep={"grid": {"n": [1]}})
    cut_off = {
        "parent": parent,
        "child": as_job(api, parent).submit(SHOW_TOKEN),
        "trial": api.jobs(parent=sweep["id"])[0],
        "her rerun": ada.post(f"/jobs/{parent['id']}/rerun").expect(201),
        "an admin's rerun": api.post(f"/jobs/{parent['id']}/rerun").expect(201),
        "from Ray": ray_api.native(ada, ray_api.submit(ada, SHOW_TOKEN)),
    }
    spared = {
        "her other token's": laptop.submit(SHOW_TOKEN),
        "its rerun": laptop.post(f"/jobs/{parent['id']}/rerun").expect(201),
        "the admin's": api.submit(SHOW_TOKEN),
    }
    tokens = {name: as_job(api, job) for name, job in {**cut_off, **spared}.items()}
    assert all(map(may_start, tokens.values()))
    revoke()
    assert [name for name, token in tokens.items() if may_start(token)] == list(spared)


def test_a_job_outlives_its_tokens_expiry(cluster, api):
    _, own = start_parent(api.as_role(owner="ada", expires_in="1d"))
    cluster.sql("UPDATE tokens SET expires_at = now() WHERE owner = 'ada'")
    own.submit()


def test_a_job_of_the_first_release_goes_by_the_tokens_that_its_owner_had(cluster):
    """That release kept neither a job's token nor the time of a revocation."""
    api = cluster.start_server().api
    cluster.start_worker(cpus=4)
    make_user(api)[1]()
    (ada, _), (_, revoke_sibling), (bob, revoke_bob) = (
        make_user(api, owner) for owner in ("ada", "ada", "bob")
    )
    (_, adas), (_, bobs) = start_parent(ada), start_parent(bob)
    revoke_bob()
    cluster.sql("UPDATE jobs SET token = NULL; UPDATE tokens SET revoked_at = NULL")
    make_user(api, "bob")
    make_user(api)[1]()
    assert (may_start(adas), may_start(bobs)) == (True, False)
    childs = as_job(api, adas.submit(SHOW_TOKEN))
    revoke_sibling()
    assert (may_start(adas), may_start(childs)) == (False, False)


def token_file(cluster, *flags):
    made = cluster.cli("token", "create", "--role", "worker", *flags)
    assert made.returncode == 0, made.stderr
    file = cluster.dir / f"token-{made.stdout[-9:].strip()}"
    file.touch(0o600)
    file.write_text(made.stdout)
    return file


def refusal_of(cluster, name, **options):
    worker = cluster.start_worker("intruder", start=False, **options)
    worker.options["name"] = name
    worker.spawn()
    assert worker.wait() == 1
    return worker.log


def test_a_bound_token_has_its_name_alone_and_nobody_else_has_it(cluster):
    api = cluster.start_server().api
    cluster.start_worker("gpu-1", token_file=token_file(cluster, "--node", "gpu-1")).stop()
    job = api.submit(node_selector={"name": "gpu-1"})
    other = token_file(cluster, "--node", "gpu-2")
    assert "for the node gpu-2, not gpu-1" in refusal_of(cluster, "gpu-1", token_file=other)
    assert "bound to the name gpu-1" in refusal_of(cluster, "gpu-1")
    assert api.job(job)["attempt"] == 0
    assert "gpu-2" in cluster.cli("token", "list").stdout

    cluster.workers[0].start()
    assert api.wait(job)["state"] == "succeeded"


def test_a_node_keeps_its_name_until_it_has_its_bound_token(cluster):
    api = cluster.start_server().api
    worker = cluster.start_worker("gpu-1")
    made = api.post("/tokens", {"role": "worker", "node": "gpu-1"}).expect(201)
    worker.stop()
    worker.start().stop()

    wait_for(lambda: api.node("gpu-1")["state"] == "offline", "the node to be offline")
    api.delete("/nodes/gpu-1").expect(204)
    api.delete(f"/tokens/{made['id']}").expect(204)
    worker.start()


def test_only_a_workers_token_is_bound_and_only_to_a_name(cluster):
    api = cluster.start_server().api
    for role, node in [("admin", "a"), ("worker", "a b"), ("worker", ""), ("worker", [])]:
        assert api.post("/tokens", {"role": role, "node": node}).expect(400)["field"] == "node"
