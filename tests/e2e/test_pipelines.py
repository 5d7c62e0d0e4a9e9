"""`after`: jobs that wait for others to end."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_for, warning_codes
from on_node import until_exists
from queueing import start, start_parent

pytestmark = pytest.mark.server

MEETS = {
    "success": {"succeeded"},
    "failure": {"failed"},
    "any": {"succeeded", "failed", "cancelled"},
}


def submit_after(api, job, on="success", **spec):
    return api.submit(after=[{"job": job["id"], "on": on}], **spec)


@pytest.mark.parametrize("end", ["succeeded", "failed", "cancelled"])
def test_each_condition_against_each_end(api, tmp_path, end):
    first = start(api, f"{until_exists(tmp_path / 'go')}; [ {end} = succeeded ]", name="first")
    early = {on: submit_after(api, first, on) for on in MEETS}
    for job in early.values():
        assert (job["waiting"]["reason"], job["waiting"]["blockers"]) == (
            "dependency",
            [first["id"]],
        )
    api.cancel(first) if end == "cancelled" else (tmp_path / "go").touch()
    assert api.wait(first)["state"] == end

    late = {on: submit_after(api, first, on) for on in MEETS}
    for on, job in [*early.items(), *late.items()]:
        job = api.wait(job)
        if end in MEETS[on]:
            assert (
                job["state"] == "succeeded" and job["started_at"] >= api.job(first)["finished_at"]
            )
        else:
            assert (job["failure"]["kind"], job["attempt"]) == ("dependency", 0)
            assert f"{first['id'][:8]} (first)" in job["failure"]["message"]
    assert all(job["done"] for on, job in late.items() if end not in MEETS[on])


@pytest.mark.parametrize("spec", [{}, {"sweep": {"count": 2}}], ids=["job", "sweep"])
def test_a_step_that_was_not_needed_sets_off_no_failure_handler(api, tmp_path, spec):
    step = {"metadata": {"jobsubmit_step": "1/1"}}
    spec = spec | step
    first = start(api, until_exists(tmp_path / "go"))
    fix = submit_after(api, first, "failure", **spec)
    check = api.submit(after=[first["id"], fix["id"]], **step)
    early = [submit_after(api, job, "failure", **step) for job in (fix, check)]
    (tmp_path / "go").touch()
    api.wait(check)
    late = submit_after(api, fix, "failure", **spec)
    for job in check, *early, late:
        failure = api.wait(job)["failure"]
        assert failure["not_needed"] and failure["message"].endswith("that job was not needed.")
    assert api.wait(submit_after(api, fix, "any"))["state"] == "succeeded"

    # A true failure still reaches a handler through a job that never ran.
    stuck = api.submit(after=[fix["id"], api.run("exit 1")["id"]], **spec)
    assert api.wait(stuck)["failure"]["not_needed"] is False
    assert api.wait(submit_after(api, stuck, "failure"))["state"] == "succeeded"

    # Outside a pipeline, such a job has failed, as in the first release.
    plain = api.wait(submit_after(api, first, "failure"))
    assert "not_needed" not in plain["failure"]
    assert api.wait(submit_after(api, plain, "failure"))["state"] == "succeeded"


def test_a_failure_runs_down_a_long_chain_at_once(api):
    chain = [start(api)]
    for _ in range(100):
        chain.append(submit_after(api, chain[-1]))
    tidy = submit_after(api, chain[-1], "any")
    api.wait(api.cancel(chain[0]))
    assert api.job(chain[-1])["failure"]["kind"] == "dependency"
    assert api.wait(tidy)["state"] == "succeeded"


def test_a_job_behind_a_hung_one_says_so(api):
    hung = api.submit(resources={"gpus": 1})
    later, short = submit_after(api, hung), hung["id"][:8]
    assert api.get(f"/jobs/{hung['id']}/why").expect(200)["node_kinds"][0]["lacks"] == "no GPUs"
    told = (
        f"It waits for job {short} to succeed "
        f"(it is queued, with the warning infeasible: see `jobsubmit why {short}`)."
    )
    wait_for(lambda: api.job(later)["waiting"]["message"] == told, lambda: api.job(later))


def test_a_job_waits_for_a_whole_sweep_and_a_sweep_for_a_job(api, tmp_path):
    prepare = start(api, until_exists(tmp_path / "go"))
    sweep = submit_after(api, prepare, sweep={"count": 3})
    doomed = submit_after(api, prepare, "failure", sweep={"count": 3})
    report = api.submit(after=[sweep["id"], prepare["id"], sweep["id"]])
    assert {job["waiting"]["reason"] for job in api.jobs(state="queued")} == {"dependency"}
    (tmp_path / "go").touch()
    report = api.wait(report)
    assert report["state"] == "succeeded"
    assert all(t["finished_at"] <= report["started_at"] for t in api.jobs(parent=sweep["id"]))
    doomed = api.job(doomed)
    assert (doomed["failure"]["kind"], doomed["counts"]["cancelled"]) == ("dependency", 3)


def test_a_dependency_that_ends_meanwhile_is_never_missed(api):
    def pair(_):
        return submit_after(api, api.submit())

    with ThreadPoolExecutor(4) as pool:
        assert {api.wait(job)["state"] for job in pool.map(pair, range(40))} == {"succeeded"}


def test_a_dependent_is_warned_of_its_own_hang_and_told_of_anothers(api):
    stuck = api.submit(resources={"gpus": 1})
    job = submit_after(api, stuck, resources={"cpus": 99})
    assert (job["waiting"]["reason"], warning_codes(job)) == ("dependency", ["infeasible"])
    api.until(job, lambda now: "infeasible" in now["waiting"]["message"])


def test_an_unknown_or_anothers_dependency_creates_nothing(api):
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    own, others = start(ada), bob.run()
    for wrong in (str(uuid.uuid4()), others["id"]):
        spec = {"entrypoint": "true", "after": [own["id"], wrong]}
        for dry_run in ("true", "false"):
            assert ada.post("/jobs", spec, dry_run=dry_run).expect(404)["field"] == "after[1]"
        batch = {"jobs": [{"entrypoint": "true"}, spec]}
        assert ada.post("/jobs/batch", batch).expect(404)["field"] == "jobs[1].after[1]"
    dry = ada.post("/jobs", {"entrypoint": "true", "after": [own["id"]]}, dry_run="true").expect(
        200
    )
    assert dry["waiting"]["reason"] == "dependency"
    assert len(ada.jobs()) == 1


def test_an_earlier_job_stays_readable_while_a_later_one_needs_it(api):
    first, unrelated = api.run(), api.run()
    later, its_token = start_parent(api, after=[first["id"]])
    assert its_token.job(first)["state"] == "succeeded"
    its_token.get(f"/jobs/{unrelated['id']}").expect(404)
    its_token.delete(f"/jobs/{first['id']}").expect(404)
    assert api.delete(f"/jobs/{first['id']}").expect(409)["code"] == "job_is_needed"
    api.wait(api.cancel(later))
    api.delete(f"/jobs/{first['id']}").expect(204)
