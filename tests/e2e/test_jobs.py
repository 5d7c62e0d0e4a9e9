"""A job's way, over HTTP."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import tar_of, wait_for, zip_of

pytestmark = pytest.mark.server


@pytest.fixture
def api(shared_cluster):
    return shared_cluster.api


def curl(api, path, *arguments):
    command = ["curl", "-sS", "-H", f"Authorization: Bearer {api.token}", *arguments]
    return json.loads(subprocess.check_output([*command, api.url + path]))


def test_a_job_sent_by_plain_curl_runs(api):
    job = curl(api, "/jobs", "-d", '{"entrypoint": "echo out; echo err >&2", "name": "first"}')
    assert (job["state"], job["attempt"], job["done"]) == ("queued", 0, False)
    assert job["spec"]["resources"]["cpus"] == 1

    job = api.wait(job)
    assert (job["state"], job["exit_code"], job["failure"]) == ("succeeded", 0, None)
    assert (job["name"], job["owner"], job["node_names"]) == ("first", "admin", ["node1"])
    assert job["submitted_at"] <= job["started_at"] <= job["finished_at"] < job["expires_at"]
    assert sorted(api.logs(job).split()) == ["err", "out"]
    assert api.logs(job, stream="stderr") == "err\n"
    types = [event["type"] for event in api.events(job)]
    assert types == ["job.queued", "job.preparing", "job.running", "job.finished"]
    assert api.events(job)[-1]["data"]["state"] == "succeeded"


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_code_goes_with_the_job_as_multipart(api, tmp_path, pack):
    (tmp_path / "code").write_bytes(pack({"a.txt": "from the archive", "b.txt": ""}))
    parts = ["-F", 'job={"entrypoint": "cat a.txt"}', "-F", f"working_dir=@{tmp_path}/code"]
    job = api.wait(curl(api, "/jobs", *parts))
    assert api.logs(job) == "from the archive"
    package = job["spec"]["runtime_env"]["working_dir"]
    assert api.get(f"/packages/{package}").body == (tmp_path / "code").read_bytes()


def test_a_wait_ends_with_its_time_or_with_the_job(api):
    job = api.until_state(api.submit("sleep 600"), "running")
    path = f"/jobs/{job['id']}"
    assert api.get(path, wait="50ms").expect(200)["state"] == "running"
    waiting = api.send("GET", path, wait="10m")
    assert api.cancel(job)["state"] in ("stopping", "cancelled")
    assert json.load(waiting.getresponse())["state"] == "cancelled"


def test_if_none_match_answers_at_the_next_change(api):
    job = api.submit(resources={"gpus": 1})
    path = f"/jobs/{job['id']}"
    known = {"If-None-Match": api.get(path).headers["ETag"]}
    assert api.get(path, known, wait="50ms").status == 304
    waiting = api.send("GET", path, None, known, wait="10m")
    api.post(f"{path}/hold").expect(200)
    assert json.load(waiting.getresponse())["waiting"]["reason"] == "held"
    api.cancel(job)


def test_cancel_is_repeatable_and_a_final_state_stays(api):
    job = api.run("exit 3")
    assert (job["state"], job["exit_code"], job["failure"]["kind"]) == ("failed", 3, "exit")
    assert api.cancel(job) == api.cancel(job) == job


def test_cancels_that_race_with_ends_leave_one_final_state(api):
    def race(_):
        job = api.submit(["true"])
        answered = api.cancel(job)
        return answered, api.wait(job)

    with ThreadPoolExecutor(6) as pool:
        for answered, job in pool.map(race, range(60)):
            expected = "succeeded" if answered["state"] == "succeeded" else "cancelled"
            finished = [e for e in api.events(job) if e["type"] == "job.finished"]
            assert [event["data"]["state"] for event in finished] == [job["state"]] == [expected]
    wait_for(lambda: api.node("node1")["free"]["cpus"] == 8, "all room to be free")


def test_only_a_finished_job_can_be_deleted(api):
    job = api.submit("echo kept; sleep 600", metadata={"to": "delete"})
    path = f"/jobs/{job['id']}"
    api.until_logged(job, "kept")
    assert api.delete(path).expect(409)["code"] == "job_is_live"
    api.wait(api.cancel(job))
    api.delete(path).expect(204)
    for suffix in ["", "/logs", "/events"]:
        assert api.get(path + suffix).expect(404)["code"] == "job_not_found"
    assert api.jobs(**{"metadata.to": "delete"}) == []


def test_lists_are_filtered_and_paged_newest_first(api):
    eve = api.as_role(owner="eve")
    good = [eve.run(name="good", metadata={"team": "a b", "n": n}) for n in range(3)]
    bad = eve.run("false", name="bad", metadata={"team": "a b"})
    stuck = eve.submit(resources={"gpus": 1})

    def found(who, **filters):
        return [job["id"] for job in who.jobs(**filters)]

    ids = [job["id"] for job in [stuck, bad, *reversed(good)]]
    assert found(eve) == found(api, owner="eve") == found(eve, mine="true") == ids
    assert found(eve, state="failed,queued") == ids[:2]
    assert found(eve, name="good") == found(eve, state="succeeded", node="node1") == ids[2:]
    assert found(eve, node="node1") == found(api, **{"metadata.team": "a b"}) == ids[1:]
    assert found(api, **{"metadata.team": "a b", "metadata.n": "1"}) == [ids[3]]
    assert found(api, prefix=bad["id"][:13].upper()) == [bad["id"]]
    assert found(eve, owner="admin") == found(eve, queue="other") == []
    wait_for(lambda: found(eve, warning="infeasible") == ids[:1], "the warning to be listed")

    first = eve.get("/jobs", limit=3).expect(200)
    eve.submit()
    second = eve.get("/jobs", limit=3, cursor=first["next"]).expect(200)
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids
    assert second["next"] is None
    api.cancel(stuck)


@pytest.mark.parametrize(
    "text", ["'; DROP TABLE jobs; --", '"}],{"\\', "%s%n $1 \\u0000", "données 模型 🙂"]
)
def test_text_stays_text(api, text):
    job = api.run(["printf", "%s", text], name=text, share_key=text, metadata={"k": text})
    assert api.logs(job) == job["name"] == job["spec"]["metadata"]["k"] == text
    assert api.jobs(name=text, **{"metadata.k": text}) == [job]
