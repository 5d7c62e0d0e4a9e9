"""The way of a job's output from its pipes to the server."""

import subprocess
from pathlib import Path

import pytest
from harness import wait_for
from on_node import python, until_exists


@pytest.fixture
def api(shared_cluster):
    return shared_cluster.api


def raw_log(api, job, **query):
    return api.get(f"/jobs/{job['id']}/logs", **query).body


def test_output_is_bytes_and_the_json_about_it_stays_valid(api, tmp_path):
    gate = tmp_path / "gate"
    job = api.submit(rf"printf '\xc2'; {until_exists(gate)}; printf '\xa9\xff\0.'; exit 1")
    wait_for(lambda: raw_log(api, job) == b"\xc2", "half a character")
    gate.touch()
    assert api.wait(job)["failure"]["log_tail"].startswith("©")
    assert raw_log(api, job) == b"\xc2\xa9\xff\0."


def test_streams_stay_apart_and_can_be_opened_by_name(api):
    job = api.run("echo out > /dev/stdout; echo err > /dev/stderr")
    assert (api.logs(job, stream="stdout"), api.logs(job, stream="stderr")) == ("out\n", "err\n")


def test_output_without_a_newline_arrives_while_the_job_runs(api):
    job = api.submit(
        python("import time; print(1); print('\\r50%', end=''); time.sleep(999)"),
        secrets={"KEY": "hunter2"},
    )
    assert api.until_logged(job, "50%") == "1\n\r50%"
    api.cancel(job)


def test_redraws_stay_in_the_log_and_are_folded_in_the_failure(api):
    job = api.run(r"printf '\r%s' $(seq 100000); printf '\nError: no data\n'; exit 1")
    assert raw_log(api, job).count(b"\r") == 100000
    assert job["failure"]["log_tail"].split() == ["100000", "Error:", "no", "data"]


def test_bulky_output_of_several_jobs_arrives_whole(api):
    jobs = [api.submit(["seq", str(start), "1500000"]) for start in (1, 2)]
    for start, job in enumerate(jobs, 1):
        assert api.wait(job)["state"] == "succeeded"
        assert raw_log(api, job) == subprocess.check_output(["seq", str(start), "1500000"])


def test_a_secret_is_masked_across_writes_and_stands_nowhere_else(api, shared_cluster, tmp_path):
    gate, secret = tmp_path / "gate", "correct-horse-battery"
    job = api.submit(
        f'printf "<${{KEY:0:7}}"; {until_exists(gate)}; echo "${{KEY:7}}>"; echo $KEY >&2; exit 1',
        secrets={"KEY": secret},
    )
    assert api.until_logged(job, "<") == "<"
    on_disk = subprocess.run(["grep", "-rlD", "skip", secret, shared_cluster.dir], text=True)
    assert on_disk.returncode == 1
    command_lines = subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
    assert secret not in command_lines
    gate.touch()
    assert secret not in str(api.wait(job))
    assert (api.logs(job, stream="stdout"), api.logs(job, stream="stderr")) == ("<***>\n", "***\n")


def test_past_the_cap_head_and_tail_are_kept_even_with_no_server_to_take_them(cluster):
    server = cluster.start_server(max_log="256KiB")
    worker = cluster.start_worker()
    api, start, end = server.api, cluster.dir / "start", cluster.dir / "end"
    job = api.submit(f"{until_exists(start)}; seq 3000000; touch {end}; sleep 999")
    api.until_state(job, "running")
    server.freeze()
    start.touch()
    wait_for(end.exists, "the job to print all without a server")

    def size_on_node():
        sizes = subprocess.run(["du", "-sb", worker.dir / "runs"], capture_output=True, text=True)
        return int(sizes.stdout.split()[0])

    assert size_on_node() < 400_000
    server.thaw()
    assert "256 KiB" in api.until_warning(job, "log_truncated")["message"]
    log = api.until_logged(job, "2999999\n3000000\n")
    assert log.startswith("1\n2\n3\n") and 200_000 < len(log) < 400_000
    api.cancel(job)


def test_a_job_that_prints_without_end_delays_no_other(cluster):
    api = cluster.start_server(max_log="4MiB").api
    worker = cluster.start_worker()
    flood = api.submit(["yes"])
    api.until_warning(flood, "log_truncated")
    assert api.output("echo through") == "through\n"
    api.cancel(flood)
    assert api.wait(flood)["state"] == "cancelled"
    wait_for(lambda: not any(Path(worker.dir / "runs").iterdir()), "the node to let go of it")


def test_a_jobs_own_token_is_masked_in_its_log(api):
    assert "\nJOBSUBMIT_TOKEN=***\n" in api.output("echo; env")
