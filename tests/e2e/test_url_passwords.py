"""A password in a URL reaches the job, and no reply."""

import contextlib

import pytest
import ray_api

pytestmark = pytest.mark.server

PASSWORD = "hunter2"
URL = f"https://ada:{PASSWORD}@example.invalid/simple"
MASKED = URL.replace(PASSWORD, "***")


def streamed_events(api):
    """Up to the first end of a job."""
    connection = api.send("GET", "/events", None, {"Accept": "text/event-stream"})
    with contextlib.closing(connection):
        stream, text = connection.getresponse(), ""
        while "job.finished" not in text:
            text += stream.readline().decode()
    return text


def test_the_job_its_retry_and_its_rerun_get_what_no_reply_shows(cluster, api):
    command = f'echo "$INDEX" {URL} | rev; test "$JOBSUBMIT_ATTEMPT" = 2'
    job = api.submit(command, runtime_env={"env_vars": {"INDEX": URL}}, retries=1, name=URL)
    assert job["spec"]["runtime_env"]["env_vars"] == {"INDEX": MASKED}
    api.patch(f"/jobs/{job['id']}", {"time_limit": "1h"}).expect(200)
    again = api.post(f"/jobs/{job['id']}/rerun").expect(201)
    for ran in (job, again):
        assert api.wait(ran)["attempt"] == 2
        assert api.logs(ran).strip()[::-1] == f"{URL} {URL}"

    sweep = api.run('echo "$index" | rev', sweep={"grid": {"index": [URL]}})
    (trial,) = api.jobs(parent=sweep["id"])
    assert trial["params"] == {"index": MASKED}
    assert URL in api.logs(trial)[::-1]


def test_no_route_and_no_command_shows_it(cluster, api):
    failed = api.run([URL], metadata={"source": URL})
    printed = api.run(f"echo {URL}; exit 1")
    env = {"pip": [f"--index-url {URL}", f"a @ git+{URL}"], "working_dir": f"{URL}.zip"}
    waiting = api.submit(runtime_env=env, resources={"gpus": 1})
    from_ray = ray_api.submit(
        api, f"curl {URL}", runtime_env={"pip": env["pip"]}, entrypoint_num_gpus=1
    )
    assert MASKED in printed["failure"]["log_tail"]
    assert MASKED in ray_api.details(api, from_ray)["entrypoint"]

    paths = ["/jobs", "/events", "/cluster", "/api/jobs/", f"/api/jobs/{from_ray}"]
    commands = [["list"], ["list", "--json"]]
    for job in (failed, printed, waiting):
        parts = ["", "/why", "/events", "/attempts", "/environment"]
        paths += [f"/api/jobs/{job['id']}", *(f"/jobs/{job['id']}{part}" for part in parts)]
        commands += [[command, job["id"]] for command in ("status", "why")]
    viewer = api.as_role("viewer")
    shown = {path: str(viewer.get(path).expect(200)) for path in paths}
    shown |= {" ".join(words): cluster.cli(*words).stdout for words in commands}
    shown["stream"] = streamed_events(viewer)
    shown["batch"] = api.post("/jobs/batch", {"jobs": [{"entrypoint": URL}]}, dry_run="true").text
    shown["refusal"] = api.post("/jobs", {"entrypoint": "true", "webhook": {"url": URL}}).text
    shown["the service's logs"] = cluster.logs()
    assert [place for place, text in shown.items() if PASSWORD in text or not text] == []


def test_a_result_is_the_jobs_own_data(api):
    assert api.run(f"echo '\"{URL}\"' > $JOBSUBMIT_RESULT_FILE")["result"] == URL


def test_a_spec_that_was_copied_from_a_reply_is_refused(cluster):
    api = cluster.start_server().api
    spec = api.submit(runtime_env={"pip": [f"-i {URL}", "a"]})["spec"]
    problem = api.post("/jobs", spec).expect(400)
    assert (problem["field"], "rerun" in problem["detail"]) == ("runtime_env", True)

    api.submit("sed 's#://.*@#://***@#'")
    by_secret = api.submit(runtime_env={"pip": ["-i https://ada:${KEY}@example.invalid", "a"]})
    assert api.post("/jobs", by_secret["spec"]).expect(201)["spec"] == by_secret["spec"]
