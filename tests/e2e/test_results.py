"""What a job hands back: its result, its progress and its outputs; and the next job's inputs."""

import hashlib
import os
import re
import shutil
import time
from pathlib import Path
from urllib.parse import quote

import pytest
from harness import wait_for
from on_node import needs_root, python, until_exists

OUT = "cd $JOBSUBMIT_OUTPUT_DIR"
ODD_NAMES = [
    "a b+c",
    "100%25",
    "-rf",
    "é/模型",
    "q?x=1#y",
    'say "hi"; x=y',
    "line\r\nX-Injected: 1",
    "back\\slash",
    "...",
    "'; DROP TABLE outputs; --",
]


@pytest.fixture
def api(shared_cluster):
    return shared_cluster.api


def writes(variable, data):
    return python(f"import os; open(os.environ['JOBSUBMIT_{variable}_FILE'], 'wb').write({data})")


def download(api, job, path, **headers):
    return api.get(f"/jobs/{job['id']}/outputs/{quote(path)}", headers)


def listing_of(api, job):
    return api.get(f"/jobs/{job['id']}/outputs", limit=1000).expect(200)["outputs"]


def outputs_of(api, job):
    paths = [entry["path"] for entry in listing_of(api, job)]
    return {path: download(api, job, path).body for path in paths}


def test_one_call_runs_a_job_and_returns_its_result(api):
    spec = {"entrypoint": """echo '{"answer": [42, "é"]}' > $JOBSUBMIT_RESULT_FILE"""}
    job = api.post("/jobs", spec, wait="30s").expect(201)
    assert (job["done"], job["state"], job["result"]) == (True, "succeeded", {"answer": [42, "é"]})


@pytest.mark.parametrize(
    ("saved", "result"),
    [
        (b'{"loss": NaN, "n": [-Infinity, "NaN"]}', {"loss": None, "n": [None, "NaN"]}),
        (b"0.1\r\n", 0.1),
        (b"[123456789012345678901234567890]", [123456789012345678901234567890]),
        ('\ufeff{"a": "é"}'.encode(), {"a": "é"}),
        ('{"a": "é"}'.encode("utf-16"), {"a": "é"}),
        (b'"token hunter22"', "token ***"),
    ],
)
def test_a_result_is_taken_as_programs_write_it(api, saved, result):
    assert api.run(writes("RESULT", saved), secrets={"TOKEN": "hunter22"})["result"] == result


@pytest.mark.parametrize(
    ("saved", "problem"),
    [
        ("b\"{'a': 1}\"", "is not JSON (line 1"),
        ("b''", "is not JSON, but empty"),
        ("b'[' + b'1,' * 40000 + b'1]'", "is larger than 64"),
    ],
)
def test_a_result_that_cannot_be_kept_fails_the_job_and_stays_on_the_node(api, saved, problem):
    job = api.run(writes("RESULT", saved), retries=1)
    failure = job["failure"]
    assert (failure["kind"], job["exit_code"], job["attempt"]) == ("storage", 0, 1)
    assert problem in failure["message"]
    kept = Path(re.search(r"node node1 keeps it as (\S+)\.$", failure["message"])[1])
    wait_for(lambda: not (kept.parent / "record").exists(), "the node to tidy up")
    assert kept.exists() and not (kept.parent / "work").exists()


def test_a_failed_job_keeps_its_result_and_its_own_failure(api):
    job = api.run("echo 7 > $JOBSUBMIT_RESULT_FILE; exit 3")
    assert (job["result"], job["failure"]["kind"]) == (7, "exit")
    failure = api.run("echo { > $JOBSUBMIT_RESULT_FILE; exit 3")["failure"]
    assert failure["kind"] == "exit" and "result is not JSON" in failure["message"]


def test_progress_shows_while_the_job_runs_and_half_a_file_does_not(api, shared_cluster):
    first, second = shared_cluster.dir / "first", shared_cluster.dir / "second"
    job = api.submit(
        f"""p=$JOBSUBMIT_PROGRESS_FILE; echo '{{"step": 1}}' > $p; {until_exists(first)}
        echo '{{"st' > $p; echo halfway; {until_exists(second)}
        echo '{{"step": 2, "loss": NaN}}' > $p.new; mv $p.new $p"""
    )
    api.until(job, lambda now: now["progress"] == {"step": 1})
    first.touch()
    api.until_logged(job, "halfway")
    assert api.job(job)["progress"] == {"step": 1}
    second.touch()
    assert api.wait(job)["progress"] == {"step": 2, "loss": None}


def test_progress_from_a_job_that_then_sleeps_wakes_a_long_poll(api, shared_cluster):
    gate = shared_cluster.dir / "gate"
    os.mkfifo(gate)
    job = api.submit(f"read < {gate}; echo 50 > $JOBSUBMIT_PROGRESS_FILE; exec sleep 999")
    api.until_state(job, "running")
    path = f"/jobs/{job['id']}"
    tag = api.get(path).headers["ETag"]
    gate.write_text("\n")
    assert api.get(path, {"If-None-Match": tag}, wait="20s").expect(200)["progress"] == 50
    assert api.wait(api.cancel(job))["progress"] == 50


def test_progress_that_is_too_large_is_noted_and_harms_nothing(api):
    job = api.run(writes("PROGRESS", "b'[' + b'1,' * 4000 + b'1]'"))
    assert (job["state"], job["progress"]) == ("succeeded", None)
    assert "PROGRESS_FILE is larger than 4" in api.logs(job, stream="setup")


def test_outputs_are_the_output_folder_and_what_the_globs_match(api):
    job = api.run(
        "mkdir -p runs/1 deep/er; echo -n m > model.pt; echo -n e > runs/1/events; "
        "echo -n c > deep/er/a.csv; touch deep/b.txt .hidden.pt; "
        f"{OUT}; mkdir sub; touch empty; echo -n s > sub/.file",
        outputs=["*.pt", "runs/", "**/*.csv", "absent"],
    )
    expected = {
        "deep/er/a.csv": b"c",
        "empty": b"",
        "model.pt": b"m",
        "runs/1/events": b"e",
        "sub/.file": b"s",
    }
    assert outputs_of(api, job) == expected
    assert listing_of(api, job) == [
        {"path": path, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for path, data in expected.items()
    ]
    assert "matches the output 'absent'" in api.logs(job, stream="setup")
    assert download(api, job, "absent").status == 404
    assert api.as_role().get(f"/jobs/{job['id']}/outputs/model.pt").status == 404


def test_outputs_are_listed_in_pages(api):
    job = api.run(f"{OUT}; touch {{10..34}}")
    paths, query = [], {}
    while query is not None:
        page = api.get(f"/jobs/{job['id']}/outputs", limit=10, **query).expect(200)
        paths.append([int(entry["path"]) for entry in page["outputs"]])
        query = page["next"] and {"cursor": page["next"]}
    assert paths == [list(range(10, 20)), list(range(20, 30)), list(range(30, 35))]


def test_a_sweeps_outputs_are_its_trials_across_pages(api):
    sweep = api.run(f"{OUT}; echo -n $JOBSUBMIT_INDEX | tee a b", sweep={"count": 2})
    assert outputs_of(api, sweep) == {"0/a": b"0", "0/b": b"0", "1/a": b"1", "1/b": b"1"}
    path = f"/jobs/{sweep['id']}/outputs"
    rest = api.get(path, cursor=api.get(path, limit=3).json["next"]).expect(200)
    assert [entry["path"] for entry in rest["outputs"]] == ["1/b"]
    assert [download(api, sweep, name).status for name in ("a", "2/a")] == [404, 404]


def test_outputs_are_kept_after_a_failure_a_time_limit_and_a_cancel(api):
    saves = f"{OUT}; trap 'echo -n saved > last; exit 1' TERM; echo ready; sleep 999 & wait"
    failed = api.submit(f"{OUT}; echo -n saved > last; exit 1")
    late, cancelled = api.submit(saves, time_limit="1s"), api.submit(saves)
    api.until_logged(cancelled, "ready")
    api.cancel(cancelled)
    for job, state in (failed, "failed"), (late, "failed"), (cancelled, "cancelled"):
        assert api.wait(job)["state"] == state
        assert outputs_of(api, job) == {"last": b"saved"}


def test_a_retry_starts_with_no_outputs_and_no_result(api):
    job = api.run(
        f"{OUT}; touch $JOBSUBMIT_ATTEMPT; "
        "[ $JOBSUBMIT_ATTEMPT = 2 ] || { echo 1 > $JOBSUBMIT_RESULT_FILE; exit 1; }",
        retries=1,
    )
    assert (job["state"], job["result"], outputs_of(api, job)) == ("succeeded", None, {"2": b""})


def test_a_large_output_is_served_whole_and_in_ranges(api):
    job = api.run(f"{OUT}; head -c 5000000 /dev/urandom > big")
    whole = download(api, job, "big")
    data, tag = whole.body, whole.headers["ETag"]
    assert (len(data), tag) == (5_000_000, f'"{hashlib.sha256(data).hexdigest()}"')
    for asked, first, last in [
        ("0-0", 0, 0),
        ("1048570-3145730", 1048570, 3145730),
        ("4999990-", 4999990, 4999999),
        ("-7", 4999993, 4999999),
        ("4999999-9999999", 4999999, 4999999),
    ]:
        part = download(api, job, "big", **{"Range": f"bytes={asked}", "If-Range": tag})
        assert (part.status, part.headers["Content-Range"]) == (
            206,
            f"bytes {first}-{last}/5000000",
        )
        assert part.body == data[first : last + 1]
    assert download(api, job, "big", Range="bytes=5000000-").status == 416
    changed = download(api, job, "big", **{"Range": "bytes=1-2", "If-Range": '"other"'})
    assert (changed.status, len(changed.body)) == (200, len(data))


def test_odd_names_stay_names_on_their_way_to_the_next_job(api):
    job = api.run(
        python(
            "import os, pathlib\n"
            "os.chdir(os.environ['JOBSUBMIT_OUTPUT_DIR']); os.mkdir('é')\n"
            f"for name in {ODD_NAMES}: pathlib.Path(name).write_bytes(name.encode())"
        )
    )
    assert outputs_of(api, job) == {name: name.encode() for name in ODD_NAMES}
    assert all("X-Injected" not in download(api, job, name).headers for name in ODD_NAMES)
    copy = api.run(
        f"cp -r $JOBSUBMIT_INPUT_DIR/{job['id']}/. $JOBSUBMIT_OUTPUT_DIR", after=[job["id"]]
    )
    assert listing_of(api, copy) == listing_of(api, job)


def test_a_name_that_is_not_utf8_fails_the_job_but_not_the_other_files(api):
    job = api.run(f"{OUT}; touch good $'bad\\xff'")
    assert job["failure"]["kind"] == "storage" and "not UTF-8" in job["failure"]["message"]
    assert outputs_of(api, job) == {"good": b""}


def test_a_page_is_served_so_that_no_browser_runs_it(api):
    job = api.run(f"{OUT}; echo '<script>alert(1)</script>' | tee a.html a.svg")
    for name in "a.html", "a.svg":
        headers = download(api, job, name).headers
        assert headers["Content-Type"] == "application/octet-stream"
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers.get_content_disposition() == "attachment"
        assert "sandbox" in headers["Content-Security-Policy"]


def test_links_are_followed_only_within_the_jobs_own_folders(api, shared_cluster):
    outside = shared_cluster.dir / "outside"
    outside.write_text("not the job's")
    job = api.run(
        f"echo -n w > weights; w=$PWD/weights; {OUT}; ln -s $w best; ln -s {outside} out; "
        "ln -s . loop; ln -s nowhere dangling; mkfifo pipe"
    )
    assert (job["state"], outputs_of(api, job)) == ("succeeded", {"best": b"w"})
    left_out = re.findall(r"'(\w+)' is left out", api.logs(job, stream="setup"))
    assert sorted(left_out) == ["dangling", "loop", "out", "pipe"]


def test_a_job_finds_the_outputs_of_each_job_that_it_comes_after(api):
    made = api.submit(f"{OUT}; mkdir d; echo made > d/x")
    failed = api.submit(f"{OUT}; echo partial > y; exit 1")
    empty = api.submit()
    sweep = api.submit(f"{OUT}; echo trial $JOBSUBMIT_INDEX > z", sweep={"count": 2})
    log = api.output(
        f"cd $JOBSUBMIT_INPUT_DIR; cat {made['id']}/d/x {failed['id']}/y {sweep['id']}/[01]/z; "
        f"ls {empty['id']}",
        after=[made["id"], {"job": failed["id"], "on": "any"}, empty["id"], sweep["id"]],
    )
    assert log == "made\npartial\ntrial 0\ntrial 1\n"
    assert api.output("echo ${JOBSUBMIT_INPUT_DIR-none}") == "none\n"


def test_outputs_past_the_limit_stay_on_the_node_and_the_small_ones_are_kept(cluster):
    api = cluster.start_server(max_outputs="1MiB").api
    worker = cluster.start_worker()
    job = api.run(f"{OUT}; head -c 3000000 /dev/zero > big; echo -n 1 > small")
    message = job["failure"]["message"]
    assert job["failure"]["kind"] == "storage" and "--max-outputs" in message
    assert outputs_of(api, job) == {"small": b"1"}
    kept = Path(re.search(r"keeps them in (\S+)\.$", message)[1])
    wait_for(lambda: not (kept.parent / "record").exists(), "the node to tidy up")
    assert (kept / "big").stat().st_size == 3_000_000

    old = shutil.copytree(kept.parent, kept.parent.with_name("0-old"))
    os.utime(old / "kept", (time.time() - 8 * 86400,) * 2)
    worker.stop()
    worker.start()
    wait_for(lambda: not old.exists(), "files from eight days ago to go")
    api.run()
    wait_for(lambda: list(old.parent.iterdir()) == [kept.parent], "the node to tidy up")
    assert (kept / "big").exists()


def test_outputs_wait_for_a_server_and_a_worker_that_are_away(cluster):
    server, worker, gate = cluster.start_server(), cluster.start_worker(), cluster.dir / "gate"
    job = server.api.submit(
        f"{until_exists(gate)}; {OUT}; echo -n kept > a; echo 1 > $JOBSUBMIT_RESULT_FILE"
    )
    server.api.until_state(job, "running")
    worker.kill()
    server.kill()
    gate.touch()
    (record,) = worker.dir.glob("runs/*/record")
    wait_for(lambda: "uploading" in record.read_text(), "the upload to start")
    api = server.start().api
    worker.start()
    assert (api.wait(job)["result"], outputs_of(api, job)) == (1, {"a": b"kept"})


@needs_root
def test_a_job_of_another_account_hands_back_only_what_it_can_read(cluster):
    api = cluster.start_server().api
    cluster.start_worker(run_as="nobody")
    first = api.run(
        "echo 1 > $JOBSUBMIT_PROGRESS_FILE; r=$JOBSUBMIT_RESULT_FILE; echo 2 > $r.new; "
        f"mv $r.new $r; {OUT}; echo -n 3 > a"
    )
    assert (first["progress"], first["result"]) == (1, 2)
    assert api.output("cat $JOBSUBMIT_INPUT_DIR/*/a", after=[first["id"]]) == "3"

    private = cluster.dir / "private"
    private.touch(0o600)
    private.write_text("4")
    job = api.run(f"ln -s {private} $JOBSUBMIT_RESULT_FILE; {OUT}; ln -s {private} a")
    assert (job["failure"]["kind"], job["result"], outputs_of(api, job)) == ("storage", None, {})
