"""Ray's Jobs API over plain HTTP. test_ray_client.py has the real client."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_for, zip_of
from ray_api import (
    CLOSE,
    FINAL,
    PING,
    PONG,
    TEXT,
    Tail,
    details,
    finish,
    logs,
    native,
    output,
    submit,
)

NEVER = {"entrypoint_num_gpus": 64}


@pytest.fixture
def ray(shared_cluster, request):
    """An owner of the test's own."""
    return shared_cluster.api.as_role(owner=request.node.originalname[:64])


def upload(api, name, files):
    api.put(f"/api/packages/gcs/{name}", zip_of(files)).expect(200)
    return f"gcs://{name}"


def test_a_job_from_submission_to_deletion(ray):
    assert ray.get("/api/version").expect(200)["version"] == "4"
    assert ray.get("/api/jobs/").expect(200) == []
    sent = {"runtime_env": {"env_vars": {"A": "1"}}, "metadata": {"team": "x", "long": "y" * 5000}}
    reply = ray.post("/api/jobs", {"entrypoint": "echo $A >&2", "job_id": "my job", **sent})
    assert reply.expect(200) == {"job_id": "my job", "submission_id": "my job"}

    job = finish(ray, "my%20job")
    assert {key: job[key] for key in sent} == sent
    assert (job["status"], job["driver_exit_code"], job["error_type"]) == ("SUCCEEDED", 0, None)
    assert job["message"] and job["end_time"] >= job["start_time"]
    assert ray.get("/api/jobs/").expect(200) == [job]
    assert logs(ray, "my%20job") == "1\n"
    assert [found["name"] for found in ray.jobs(**{"metadata.team": "x"})] == ["my job"]

    assert ray.post("/api/jobs/my%20job/stop").expect(200) == {"stopped": False}
    assert ray.delete("/api/jobs/my%20job").expect(200) == {"deleted": True}
    assert ray.get("/api/jobs").expect(200) == []
    for path in ("", "/logs", "/logs/tail"):
        reply = ray.get(f"/api/jobs/my%20job{path}")
        assert (reply.status, reply.text) == (404, "Job my job does not exist.\n")
    assert ray.post("/api/jobs/my%20job/stop").status == 404
    assert ray.get("/api/packages/name.zip").status == 404
    assert submit(ray, submission_id="my job") == "my job"


@pytest.mark.server
def test_an_id_is_taken_once_for_each_owner(ray, shared_cluster):
    body = {"entrypoint": "true", "submission_id": "same", **NEVER}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: ray.post("/api/jobs/", body), range(6)))
    assert sorted(reply.status for reply in replies) == [200] + [500] * 5
    refusal = max(replies, key=lambda reply: reply.status).text
    assert "same already exists. Please use a different submission_id" in refusal
    assert len(ray.jobs()) == 1

    other = shared_cluster.api.as_role(owner="other")
    assert other.get("/api/jobs/same").status == 404
    assert other.get("/api/jobs/").json == []
    assert output(other, "echo mine", submission_id="same") == "mine\n"
    assert details(ray, "same")["status"] == "PENDING"


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ({"entrypoint_num_cpus": 1000.0}, "1000 CPUs"),
        ({"entrypoint_num_gpus": 2}, "2 GPUs"),
        ({"entrypoint_memory": 2**45}, "memory"),
        ({"entrypoint_resources": {"licence": 1}}, "licence"),
        ({"entrypoint_label_selector": {"name": "!in(node1, node2)"}}, "name"),
    ],
)
def test_a_job_that_cannot_fit_says_why_and_can_be_stopped(ray, request_, reason):
    name = submit(ray, **request_)
    job = details(ray, name)
    assert job["status"] == "PENDING" and logs(ray, name) == ""
    assert reason in job["message"].partition("waiting for resources: ")[2]
    refused = ray.delete(f"/api/jobs/{name}")
    assert refused.status == 500 and "but it is in a non-terminal state" in refused.text
    assert ray.post(f"/api/jobs/{name}/stop").json == {"stopped": True}
    job = finish(ray, name)
    assert (job["status"], job["driver_exit_code"]) == ("STOPPED", None)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"entrypoint": None}, "entrypoint"),
        ({"entrypoint": ["ls"]}, "entrypoint"),
        ({"entrypoint_num_cpu": 1}, "entrypoint_num_cpus"),
        ({"entrypoint_num_gpus": -1}, "entrypoint_num_gpus"),
        ({"submission_id": "a/b"}, "submission_id"),
        ({"submission_id": 7}, "submission_id"),
        ({"metadata": {"n": 1}}, "metadata.n"),
        ({"entrypoint_label_selector": {"zone": "in(a"}}, "zone"),
        ({"entrypoint_resources": {"node:__internal_head__": 1}}, "node:__internal_head__"),
        *[
            ({"runtime_env": runtime_env}, named)
            for runtime_env, named in [
                ("text", "runtime_env"),
                ({"image_uri": "oci:image"}, "image_uri names no image"),
                ({"container": {"image": "image"}}, "container is not supported"),
                ({"plugin": {}}, "plugin"),
                ({"working_dir": "s3://bucket/code.zip"}, "s3://"),
                ({"working_dir": "/home/me"}, "working_dir"),
                ({"working_dir": "gcs://missing.zip"}, "missing.zip does not exist"),
                ({"py_modules": [1]}, "py_modules"),
                ({"pip": ["a"], "uv": ["a"]}, "uv cannot go with pip"),
                ({"pip": {"packages": ["a"], "pip_check": True}}, "pip_check"),
                ({"pip": {"packages": ["a"], "index": "b"}}, "index"),
                ({"conda": {"dependencies": 1}}, "conda"),
                ({"env_vars": {"RAY_ADDRESS": "ray://head:10001"}}, "ray://"),
                ({"config": {"log_files": ["a.log"]}}, "log_files"),
                ({"config": {"setup_timeout_seconds": 0}}, "setup_timeout_seconds"),
                ({"jobsubmit": {"retrys": 1}}, "retries"),
                ({"jobsubmit": {"entrypoint": "ls"}}, "runtime_env.jobsubmit.entrypoint"),
                ({"jobsubmit": {"resources": 1}}, "runtime_env.jobsubmit.resources"),
                ({"jobsubmit": {"priority": 5}}, "priority"),
            ]
        ],
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(ray, fields, named):
    reply = ray.post("/api/jobs/", {"entrypoint": "true", **fields})
    assert (reply.status, reply.headers.get_content_type()) == (400, "text/plain")
    assert named in reply.text
    assert ray.jobs() == []


def test_requests_become_the_spec(ray):
    folder = "${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}"
    own = {"retries": 2, "resources": {"gpu_model": "A100"}, "secrets": {"KEY": "hunter2-hunter2"}}
    name = submit(
        ray,
        runtime_env={
            "uv": {"packages": [f"-r {folder}/r.txt"], "uv_pip_install_options": ["--no-cache"]},
            "config": {"setup_timeout_seconds": 90, "eager_install": True, "log_files": []},
            "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "20"},
            "jobsubmit": own,
        },
        entrypoint_num_cpus=0.5,
        entrypoint_memory=4,
        entrypoint_label_selector={"a": "x", "b": "!x", "c": "in(x,y)"},
        **NEVER,
    )
    job = native(ray, name)
    spec, wanted = job["spec"], {"cpus": 0.5, "memory": 4, "enforce_memory": False}
    assert spec["resources"] == {**spec["resources"], **wanted, "gpu_model": "A100"}
    assert spec["node_selector"] == {"a": "x", "b": {"not": "x"}, "c": ["x", "y"]}
    assert (spec["retries"], spec["stop_grace"], job["secret_names"]) == (2, 20, ["KEY"])
    wanted = {"pip": ["-r ./r.txt"], "system_packages": True, "setup_timeout": 90}
    assert spec["runtime_env"] == {**spec["runtime_env"], **wanted}
    assert "hunter2" not in json.dumps([job, ray.get("/api/jobs/").json])

    for given, added in [(["python=3.11"], ["pip", {"pip": ["ray"]}]), (["ray-tune"], None)]:
        name = submit(ray, runtime_env={"conda": {"dependencies": given}}, **NEVER)
        conda = native(ray, name)["spec"]["runtime_env"]["conda"]
        assert conda["dependencies"] == given + (added or ["python", "pip"])


def test_packages_and_variables_keep_their_meaning(ray, shared_cluster):
    assert ray.get("/api/packages/gcs/code.zip").status == 404
    runtime_env = {
        "working_dir": upload(ray, "code.zip", {"only/file": "kept\n"}),
        "py_modules": [upload(ray, "m-1+x-py3-none-any.whl", {"m.py": "print('first')"})],
        "env_vars": {
            "WORD": "pa$word ${lower} $$ ${UNSET}|",
            "BOTH": "$JOBSUBMIT_NODE/${WORD}",
            "PYTHONPATH": "/extra",
        },
    }
    assert ray.get("/api/packages/gcs/code.zip").status == 200
    assert ray.get("/api/packages/gcs/m-1+x-py3-none-any.whl").status == 404
    assert shared_cluster.api.get("/api/packages/gcs/code.zip").status == 404
    assert ray.put("/api/packages/gcs/code.zip", b"no archive").status == 400

    line = 'cat only/file; own=${PYTHONPATH%:*}; echo "$BOTH" ${own##*:}; '
    line += 'cd /; python3 -c "import m, only"'
    expected = "kept\nnode1/pa$word ${lower} $$ | /extra\n"
    assert output(ray, line, runtime_env=runtime_env) == expected + "first\n"
    upload(ray, "m-1+x-py3-none-any.whl", {"m.py": "print('second')"})
    assert output(ray, line, runtime_env=runtime_env) == expected + "second\n"


def test_failures_in_rays_words(ray):
    job = finish(ray, submit(ray, "echo last words; exit 3"))
    assert (job["error_type"], job["driver_exit_code"]) == ("JOB_ENTRYPOINT_COMMAND_ERROR", 3)
    assert "failed with exit code 3" in job["message"] and "last words" in job["message"]
    assert finish(ray, submit(ray, "kill -SEGV $$"))["driver_exit_code"] == -11

    own = {"runtime_env": {"subdir": "nowhere"}}
    runtime_env = {"working_dir": upload(ray, "a.zip", {"a": ""}), "jobsubmit": own}
    with Tail(ray, name := submit(ray, runtime_env=runtime_env)) as tail:
        assert tail.until_end() == 1000
    job = details(ray, name)
    assert (job["error_type"], job["driver_exit_code"]) == ("RUNTIME_ENV_SETUP_FAILURE", None)
    for text in (job["message"], tail.text, logs(ray, name)):
        assert "runtime_env setup failed" in text and "no folder 'nowhere'" in text


def test_the_list_has_every_job_however_many(ray):
    with ThreadPoolExecutor(4) as pool:
        names = set(pool.map(lambda _: submit(ray, **NEVER), range(201)))
    listed = [job["submission_id"] for job in ray.get("/api/jobs/").json]
    assert len(listed) == 201 and set(listed) == names


@pytest.mark.server
def test_the_tail_gives_whole_characters_and_closes_after_the_end(ray, shared_cluster):
    gate = shared_cluster.dir / "gate"
    os.mkfifo(gate)
    flood = "python3 -c \"print('€' * 2_000_000)\""
    name = submit(ray, rf"printf 'a\xc2'; cat {gate}; printf '\xa9\xff'; {flood}; printf '\xe2'")
    with Tail(ray, name) as tail:
        tail.until("a")
        tail.send(PING, b"there?")
        gate.write_text("")
        assert tail.receive() == (PONG, b"there?")
        finish(ray, name)  # By now the socket is full, and the server has had to wait.
        assert tail.until_end() == 1000
    assert tail.text == logs(ray, name) == "a©\ufffd" + "€" * 2_000_000 + "\n\ufffd"
    assert "WebSocket" in ray.get(f"/api/jobs/{name}/logs/tail").text


def test_the_tails_messages_end_at_a_newline(ray):
    long_line = "head -c 20000 /dev/zero | tr '\\0' x; echo"
    name = submit(ray, f"seq -f 'line %g of the log' 100000; {long_line}; printf end")
    finish(ray, name)
    with Tail(ray, name) as tail:
        frames = list(iter(tail.receive, (CLOSE, (1000).to_bytes(2))))
    *messages, last = [data for opcode, data in frames if opcode == TEXT]
    assert len(messages) > 50 and all(message.endswith(b"\n") for message in messages)
    assert last.endswith(b"end") and tail.text == logs(ray, name)


def test_no_job_ends_in_its_first_second(ray):
    """Airflow takes any final status at its first poll for a success."""
    runtime_env = {"_inject_current_ray": True}
    name = submit(ray, "mistyped", runtime_env=runtime_env)
    ray.wait(native(ray, name))
    seen = [details(ray, name), *ray.get("/api/jobs/").json]
    age = time.time() - seen[0]["start_time"] / 1000
    for job in seen if age < 1 else []:
        assert job["status"] not in FINAL
        assert (job["end_time"], job["driver_exit_code"], job["error_type"]) == (None,) * 3
    with Tail(ray, name) as tail:
        assert tail.until_end() == 1000
    assert details(ray, name)["status"] == "FAILED"

    ray.wait(native(ray, name := submit(ray)))
    assert ray.post(f"/api/jobs/{name}/stop").json == {"stopped": False}
    assert details(ray, name)["status"] == "SUCCEEDED"


def test_a_clock_that_has_stepped_back_hides_no_end(ray, shared_cluster):
    job = ray.wait(native(ray, name := submit(ray)))
    later = "submitted_at = submitted_at + interval '1 hour'"
    shared_cluster.sql(f"UPDATE jobs SET {later} WHERE id = '{job['id']}'")
    assert details(ray, name)["status"] == "SUCCEEDED"


def test_the_tail_follows_retries_and_tells_of_a_hang(ray):
    name = submit(ray, runtime_env={"jobsubmit": {"retries": 1}}, **NEVER, entrypoint="printf x; !")
    with Tail(ray, name) as tail, Tail(ray, name) as leaver:
        tail.until("\n")
        assert tail.text.startswith("jobsubmit: Warning: ") and "64 GPUs" in tail.text
        leaver.send(CLOSE, (1001).to_bytes(2))
        ray.patch(f"/jobs/{native(ray, name)['id']}", {"resources": {"gpus": 0}}).expect(200)
        assert leaver.until_end() == 1001
        assert tail.until_end() == 1000
    assert tail.text.splitlines()[1:] == ["x", "jobsubmit: Attempt 2 follows.", "x"]
    assert details(ray, name)["status"] == "FAILED"


def test_the_tail_crosses_a_gap(cluster):
    api = cluster.start_server(max_log="1MiB").api
    cluster.start_worker()
    finish(api, name := submit(api, "seq 1000000"))
    with Tail(api, name) as tail:
        assert tail.until_end() == 1000
    for text in (tail.text, logs(api, name)):
        assert text.startswith("1\n2\n") and text.endswith("\n1000000\n")
        assert text.count("past --max-log") == 1


@pytest.mark.server
def test_followers_cost_no_threads_and_a_shutdown_is_no_normal_close(cluster):
    key, cert = cluster.dir / "key.pem", cluster.dir / "cert.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -addext"
    names = "subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), names, "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    server = cluster.start_server(tls_cert=cert, tls_key=key)
    name, stopped = submit(server.api), submit(server.api)

    def count(kind):
        return len(os.listdir(f"/proc/{server.pid}/{kind}"))

    threads = count("task")
    tails = [Tail(server.api, name) for _ in range(60)]
    for tail in tails:
        tail.until("Warning")
    assert count("task") < threads + 20

    files = count("fd")
    with Tail(server.api, stopped) as tail:
        server.api.post(f"/api/jobs/{stopped}/stop").expect(200)
        assert tail.until_end() == 1000
    for tail in tails[1:]:
        tail.__exit__()
    wait_for(lambda: count("fd") < files - 60, "the sockets of those who left to be closed")
    server.stop()
    with tails[0] as tail:
        assert tail.until_end() is None


def test_a_job_that_asks_for_nothing_is_told_what_it_got(cluster):
    api = cluster.start_server().api
    cluster.start_worker(gpus=1)
    default = {"cpus": 2, "gpus": 1, "memory": "1GiB"}
    api.put("/queues/default", {"default_resources": default}).expect(200)
    allotment = json.loads(output(api, "echo $RAY_OVERRIDE_RESOURCES", submission_id="bare"))
    assert (allotment["CPU"], allotment["GPU"]) == (2, 1)
    assert allotment["memory"] + allotment["object_store_memory"] == 2**30
    note = api.logs(native(api, "bare"), stream="setup")
    assert "its queue's default: 2 CPUs, 1 GPU and 1 GiB memory" in note
    assert "--entrypoint-num-cpus" in note
