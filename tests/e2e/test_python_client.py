"""The blocking Python client, on a healthy service."""

import os
import pickle
import re
import subprocess
import sys
import warnings
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from checkpointing import files_in
from client_tools import (  # noqa: F401
    OUTPUT,
    WatchingProxy,
    client,
    codes,
    heard,
    no_login,
    until_file,
)
from harness import ROOT, wait_for
from lab import write_files

import jobsubmit
from jobsubmit import _local_paths, _queries, _spec, _transport, _unpack

# ruff: noqa: F811

IN_CHECKPOINT = 'cd "$JOBSUBMIT_CHECKPOINT_DIR"; '


def test_the_keywords_and_the_version_are_the_apis():
    api = yaml.load((ROOT / "openapi.yaml").read_text(), yaml.CSafeLoader)
    keys = {
        name: set(it.get("properties", ())) for name, it in api["components"]["schemas"].items()
    }
    assert {"entrypoint", *_spec.TopLevel.__annotations__} == keys["JobRequest"]
    assert set(_spec.Resources.__annotations__) == keys["ResourcesRequest"]
    assert set(_spec.RuntimeEnv.__annotations__) == keys["RuntimeEnv"]
    parts = [_spec.TopLevel, _spec.Resources, _spec.RuntimeEnv, _spec.FileChoice]
    assert sum(len(it.__annotations__) for it in parts) == len(_spec.Options.__annotations__)
    filters = {it.get("name") for it in api["paths"]["/jobs"]["get"]["parameters"]}
    assert set(_queries.Filters.__annotations__) == filters - {None, "sort", "reused"} | {
        "metadata"
    }
    assert jobsubmit.__version__ == api["info"]["version"]


def test_importing_it_loads_nothing_else_and_a_missing_httpx_is_explained():
    code = "import sys; had = set(sys.modules); import jobsubmit; print(*set(sys.modules) - had)"
    done = subprocess.run(
        [sys.executable, "-S", "-c", f"{code}; jobsubmit.JobFailed; jobsubmit.Client"],
        cwd=ROOT / "python",
        capture_output=True,
        text=True,
    )
    assert done.stdout == "jobsubmit\n"
    assert "jobsubmit.Client needs httpx" in done.stderr


def test_a_job_with_its_code_from_submission_to_deletion(client, tmp_path, monkeypatch):
    script = 'echo "$MODE $1"; echo oops >&2; ls > list.txt; echo [7] > "$JOBSUBMIT_RESULT_FILE"'
    write_files(tmp_path, {"code/run.sh": script, "code/big.bin": "no"})
    monkeypatch.chdir(tmp_path)
    job = client.submit(
        ["sh", Path("run.sh"), 0.5],
        name="whole",
        working_dir="code",
        exclude=["*.bin"],
        env_vars={"MODE": "fast"},
        resources={"memory": "1GiB"},
        cpus=0.5,
        outputs=["*.txt"],
        time_limit=timedelta(minutes=5),
        start_at=datetime(2020, 1, 1),
        queue=None,
    )
    assert job.result() == [7]
    assert (job.state, job.done, job.name) == ("succeeded", True, "whole")
    spec = job.info["spec"]
    assert (spec["resources"]["cpus"], spec["resources"]["memory"]) == (0.5, 1 << 30)
    assert spec["time_limit"] == 300
    assert "".join(job.logs(stream="stdout")) == "fast 0.5\n"
    assert sorted("".join(job.logs()).splitlines()) == ["fast 0.5", "oops"]
    assert job.read("list.txt") == b"list.txt\nrun.sh\n"
    assert [it["exit_code"] for it in job.attempts()] == [0]
    assert job.events()[-1]["type"] == "job.finished"
    assert isinstance(job.metrics(points=10), dict)
    assert client.get("whole") == client.get(job.id) == client.get(job.id[:8]) == job
    assert job.cancel().state == "succeeded"

    again = job.rerun(env_vars={"MODE": None}, time_limit=None).wait()
    assert "".join(again.logs(stream="stdout")) == " 0.5\n"
    write_files(tmp_path, {"code/run.sh": "echo new > new.txt"})
    assert job.rerun(working_dir="code").wait().read("new.txt") == b"new\n"
    job.delete()
    with pytest.raises(jobsubmit.NotFound):
        job.refresh()


@pytest.mark.large
def test_a_rerun_reads_new_files_as_the_old_job_would(client, tmp_path, monkeypatch):
    inline = "# /// script\n# dependencies = []\n# ///\n"
    write_files(
        tmp_path, {"code/sub/a.py": inline, "code/sub/r.txt": "unused", "r.txt": "elsewhere"}
    )
    monkeypatch.chdir(tmp_path)
    job = client.submit(
        "python b.py",
        working_dir="code",
        subdir="sub",
        pip="r.txt",
        start_at="2999-01-01T00:00:00Z",
    )
    old = job.info["spec"]["runtime_env"]

    def changes(*entrypoint, **options):
        new = job.rerun(*entrypoint, **options).cancel().info["spec"]["runtime_env"]
        return {key: new.get(key) for key in old | new if new.get(key) != old.get(key)}

    assert changes(cpus=2) == changes(working_dir="code") == {}
    assert changes(pip=None) == {"pip": None}
    assert changes("python a.py", working_dir="code", pip=None) == {"pip": None, "script": "a.py"}
    assert list(changes(working_dir="code", exclude=["a.py"])) == ["working_dir"]
    job.cancel()


def test_names_that_windows_would_misread_are_refused(monkeypatch):
    monkeypatch.setattr(_local_paths, "sys", SimpleNamespace(platform="win32"))
    for name in ["..\\up", "C:up", "a:stream", "d/NUL.txt", ".. ", "dot."]:
        with pytest.raises(jobsubmit.Error, match="Windows"):
            _local_paths.place_in(Path("out"), name)
    assert _local_paths.place_in(Path("out"), "d/console.log") == Path("out/d/console.log")


def test_a_repeated_key_gets_its_answer_though_the_check_would_now_refuse(client, tmp_path):
    write_files(tmp_path, {"a.py": ""})
    first = client.submit("true").wait()
    spec = {"entrypoint": "true", "working_dir": tmp_path, "after": [first.id]}

    def submit():
        alone = client.submit(**spec, idempotency_key="alone")
        return [it.wait().id for it in [alone, *client.submit_batch([spec], idempotency_key="all")]]

    ids = submit()
    first.delete()
    assert submit() == ids


def test_wrong_arguments_are_named_before_any_upload(shared_cluster, tmp_path):
    write_files(tmp_path, {"code/a.py": ""})
    cases = [
        ({"gpu": 1}, "gpu", '"gpus"'),
        ({"env": {}}, "env", '"env_vars"'),
        ({"resources": {"cpu": 1}}, "resources.cpu", '"cpus"'),
        ({"gpus": 1, "resources": {"gpus": 2}}, "gpus", "both"),
        ({"gpus": 1.5}, "resources.gpus", ""),
        ({"gpus": float("nan")}, "resources.gpus", "finite"),
        ({"memory": "lots"}, "resources.memory", ""),
        ({"python": 3.10}, "runtime_env.python", ""),
        ({"time_limit": "soon"}, "time_limit", ""),
        ({"retries": -1}, "retries", ""),
        ({"secrets": {"KEY": b"hunter2"}}, "secrets.KEY", "bytes"),
        ({"name": "\udc80"}, "name", "Unicode"),
        ({"env_vars": {"A": "\0"}}, "runtime_env.env_vars.A", "NUL"),
        ({"sweep": {"grid": {"SEED": [2**64]}}}, "sweep.grid.SEED[0]", "too large"),
        ({"pip": "absent.txt"}, "runtime_env.pip", "no file"),
        ({"working_dir": tmp_path / "absent"}, "runtime_env.working_dir", ""),
        ({"idempotency_key": "a\nb"}, "idempotency_key", ""),
        ({"entrypoint": print}, "entrypoint", "executor()"),
        ({"entrypoint": ""}, "entrypoint", ""),
        ({"queue": "absent"}, "queue", ""),
        ({"after": ["absent"]}, "after", ""),
    ]
    with WatchingProxy(shared_cluster.api.url) as proxy:
        client = jobsubmit.Client(proxy.url, token=shared_cluster.token)
        for wrong, field, text in cases:
            with pytest.raises((jobsubmit.InvalidArgument, jobsubmit.NotFound)) as raised:
                client.submit(**{"entrypoint": "true", "working_dir": tmp_path / "code", **wrong})
            message = str(raised.value)
            assert raised.value.field == field and field in message and text in message, wrong
            assert "hunter2" not in message
        good = {"entrypoint": "true", "working_dir": tmp_path / "code"}
        for wrong, field in [({"gpu": 1}, "gpu"), ({"gpus": -1}, "resources.gpus")]:
            with pytest.raises(ValueError, match=re.escape(f"jobs[1].{field}")):
                client.submit_batch([good, good | wrong])
        with pytest.raises(ValueError, match="name"):
            client.put_dataset("a b", tmp_path / "code")
        assert b"/trees" not in proxy.sent and b"Idempotency-Key" not in proxy.sent


def test_failing_and_being_cancelled_are_never_success(client):
    failing = client.submit("printf '\\033[2Jno\\n'; python3 -c 'import absent_module'")
    waiting = client.submit("true", start_at=datetime.now(UTC) + timedelta(days=1))
    with pytest.raises(jobsubmit.JobFailed) as raised:
        failing.wait()
    failure = pickle.loads(pickle.dumps(raised.value))
    assert (failure.job_id, failure.kind, failure.exit_code) == (failing.id, "exit", 1)
    assert "absent_module" in failure.log_tail and failure.hint in str(failure)
    assert "absent_module" in str(failure) and "\033" not in str(failure)
    assert failing.wait(check=False).state == "failed"
    assert failing.why()["failure"]["kind"] == "exit"

    with pytest.raises(TimeoutError, match="still queued"):
        waiting.wait(0)
    assert list(waiting.logs()) == []
    assert waiting.update(priority=-3, time_limit="1h").info["spec"]["time_limit"] == 3600
    assert waiting.update(time_limit=None).info["spec"]["time_limit"] is None
    waiting.update(custom={"seat": 1, "dongle": 1}, node_selector={"zone": "a"}, memory="1GiB")
    spec = waiting.update(custom={"seat": None}, node_selector=None, memory=None).info["spec"]
    assert (spec["resources"]["custom"], spec["resources"]["memory"]) == ({"dongle": 1}, None)
    assert not spec["node_selector"]
    with pytest.raises(ValueError, match="queue: It cannot be cleared"):
        waiting.update(queue=None)
    client.get(waiting.id).cancel()
    wait_for(lambda: waiting.done)
    with pytest.raises(jobsubmit.JobCancelled) as raised:
        waiting.result()
    assert isinstance(raised.value, jobsubmit.JobFailed) and raised.value.kind == "cancelled"
    assert list(waiting.logs(follow=True)) == []


def test_whoever_waits_hears_once_what_holds_a_job_up(client, shared_cluster):
    with heard() as seen:
        first = client.submit("true", gpus=64, name="huge")
        shared_cluster.api.until_reason(first.id, "infeasible")
        for _ in range(2):
            with pytest.raises(TimeoutError, match="GPU"):
                first.wait(0.01)
    assert [(it.code, it.job_id) for it in seen] == [("infeasible", first.id)]

    last = client.submit("true", after=client.submit("true", after=first))
    shared_cluster.api.until_reason(last.id, "dependency")
    with heard(lambda _: client.get(first.id).cancel()) as seen:
        assert list(last.logs(follow=True)) == []
    assert [(it.code, it.job_id) for it in seen] == [("infeasible", first.id)]
    assert "waits for job" in str(seen[0])

    held = client.submit("true", start_at=datetime.now(UTC) + timedelta(days=1)).hold()
    other = client.get(held.id).update(start_at=None)
    with heard(lambda _: other.release()) as seen:
        held.wait()
    assert codes(seen) == ["held"]

    kept = client.submit("exit 4", debug_hold="1h")
    with heard(lambda _: kept.cancel()) as seen, pytest.raises(jobsubmit.JobFailed):
        kept.wait()
    assert codes(seen) == ["debug_hold"]

    with pytest.warns(jobsubmit.JobWarning, match="outputs_missing") as record:
        client.submit("true", outputs=["absent"]).wait()
    assert [it.filename for it in record] == [__file__]


def test_watching_gives_each_change_and_the_end(client, shared_cluster):
    go = shared_cluster.dir / "watch"
    job = client.submit(f"echo 50 > $JOBSUBMIT_PROGRESS_FILE; {until_file(go)}; exit 1")
    seen = []
    for info in job.watch():
        seen.append(info)
        if info["progress"] == 50:
            go.touch()
    assert [it["done"] for it in seen] == [False] * (len(seen) - 1) + [True]
    assert all(before != after for before, after in pairwise(seen))
    assert list(job.watch()) == [job.info] and job.state == "failed"


def test_pythons_default_filter_hides_no_repeated_warning():
    code = "from jobsubmit._errors import warn\nfor _ in 1, 2: warn('Away.', code='outage')"
    done = subprocess.run([sys.executable, "-Sc", code], cwd=ROOT / "python", capture_output=True)
    assert done.stderr.count(b"<string>:2: JobWarning: Away. [outage]") == 2


@pytest.mark.large
def test_ctrl_c_leaves_the_job_and_the_client_alone(client, shared_cluster):
    job = client.submit("echo begun; sleep 600")
    code = f"""if True:
        import jobsubmit, signal
        job = jobsubmit.Client().get("{job.id}")
        log = job.logs(follow=True)
        next(log)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            job.wait()
        except KeyboardInterrupt:
            print(job.refresh().done)
    """
    env = shared_cluster.cli_environment(PYTHONPATH=ROOT / "python")
    done = subprocess.run([sys.executable, "-Werror", "-c", code], env=env, capture_output=True)
    assert (done.stdout, done.stderr) == (b"False\n", b"")
    job.cancel()


def test_logs_follow_attempts_and_keep_characters_whole(client, shared_cluster):
    go = shared_cluster.dir / "split"
    job = client.submit(
        f"""set -e
        case $JOBSUBMIT_ATTEMPT in
        1) printf 'a\\342\\202'; {until_file(go)}; printf '\\254\\377\\n'; sleep 600;;
        *) seq 3;; esac"""
    )
    pieces = []
    for text in job.logs(follow=True, stream="stdout"):
        pieces.append(text)
        go.touch()
        if text.endswith("\ufffd\n"):
            job.requeue()
    assert pieces[0] == "a" and "".join(pieces) == "a€\ufffd\n1\n2\n3\n"
    assert job.state == "succeeded"
    assert "".join(job.logs(attempt=1, stream="stdout")) == "a€\ufffd\n"
    assert "".join(job.logs(tail=2)) == "".join(job.logs(tail=2, follow=True)) == "2\n3\n"
    with pytest.raises(jobsubmit.NotFound):
        list(job.logs(attempt=3, follow=True))
    for wrong in [{"stream": "both"}, {"rank": 1}, {"attempt": 0}, {"tail": -1}]:
        with pytest.raises(ValueError, match=next(iter(wrong))):
            job.logs(**wrong)


def test_a_pipeline_is_all_or_none(client):
    steps = [
        {"name": "make", "entrypoint": OUTPUT + "echo made > file", "metadata": {"line": 1}},
        {"name": "use", "entrypoint": "cat in/file", "mounts": {"in": "job:make"}},
    ]
    make, use = client.submit_batch(steps, idempotency_key="line")
    assert client.submit_batch(iter(steps), idempotency_key="line") == [make, use]
    assert "".join(use.logs(follow=True)) == "made\n"
    # The old job named "make" must not stand in for a later entry.
    with pytest.raises(ValueError, match=r"jobs\[0\]"):
        client.submit_batch(steps[::-1])
    assert list(client.list(metadata={"line": 1})) == [make]
    by_object = client.submit("cat in/file", mounts={"in": make}, after={"job": use, "on": "any"})
    by_name = client.submit("cat in/file", mounts={"in": "job:make"}, after=["use"])
    assert ["".join(it.wait().logs()) for it in (by_object, by_name)] == ["made\n"] * 2
    by_name.rerun().wait()
    with heard() as seen:
        again = make.rerun(downstream=True)
    assert again.wait() and [(it.code, it.job_id) for it in seen] == [
        ("follower_skipped", by_name.id)
    ]


def test_trials_that_have_nothing_to_be_sorted_by_say_so(client):
    result = """'{"loss": '$N', "a.b": 0, "top": {"k": [false]}, "none": null}'"""
    sweep = client.submit(f"echo {result} > $JOBSUBMIT_RESULT_FILE", sweep={"grid": {"N": [2, 1]}})
    sweep.wait()
    with warnings.catch_warnings(action="error", category=jobsubmit.JobWarning):
        assert next(sweep.trials(sort="loss")).index == 1
        for key in "-result.loss", "a.b", "top.k.-1":
            assert len(list(sweep.trials(sort=key))) == 2
        assert list(sweep.trials(sort="los", state="failed")) == []
        for key in "los", "-los", "progress.loss", "top", "top.k.1", "loss.x", "none":
            with pytest.raises(jobsubmit.JobWarning, match="not_sorted"):
                next(sweep.trials(sort=key))
    with pytest.warns(jobsubmit.JobWarning, match='"los"') as told:
        assert [it.index for it in sweep.trials(sort="los")] == [0, 1]
    assert [it.filename for it in told] == [__file__]


def test_sweeps_lists_and_events(client, monkeypatch):
    monkeypatch.setattr(_transport, "PAGE_SIZE", 2)
    start = client.event_cursor()
    live = client.events(start, follow=True)
    command = '[ $N != 3 ] && echo "{\\"n\\": $N}" > $JOBSUBMIT_RESULT_FILE'
    sweep = client.submit(command, name="grid", sweep={"grid": {"N": range(5)}})
    with pytest.raises(jobsubmit.JobFailed) as raised:
        sweep.wait()
    assert raised.value.kind == "trials"
    assert [it.index for it in sweep.trials()] == [0, 1, 2, 3, 4]
    assert [it.result() for it in sweep.trials(sort="-n", limit=3)] == [{"n": n} for n in (4, 2, 1)]
    assert [it.params for it in sweep.trials(state="failed")] == [{"N": "3"}]
    assert client.get("grid/3").state == "failed"
    with pytest.raises(jobsubmit.Error, match="trials"):
        sweep.logs()
    mended = sweep.rerun("true", failed=True).wait()
    for found in (mended, client.get("grid")):
        assert [it.state for it in found.trials()] == ["succeeded"] * 5

    hour = timedelta(hours=1)
    assert len(list(client.list(parent=sweep, state=["failed", "succeeded"], since=hour))) == 5
    assert list(client.list(until=hour, owner=None)) == []
    with pytest.raises(ValueError, match='"state"'):
        client.list(status="failed")
    listed = list(client.events(start))
    assert len(listed) > 15 and [next(live) for _ in listed] == listed
    live.close()

    client.submit("true", name="later", start_at="2999-01-01T00:00:00Z")
    for too_wide in [{}, {"mine": True, "name": None}, {"mine": True, "metadata": {}}]:
        with pytest.raises(ValueError):
            client.cancel(**too_wide)
    assert client.cancel(name="later") == 1
    assert client.cluster()["total"]["cpus"] == 8


def test_downloads_never_harm_what_is_there(client, tmp_path):
    job = client.submit(OUTPUT + "mkdir d; echo 1 > 'd/a b#?%é'; echo 2 > d/c.csv; touch empty")
    want = {"d/a b#?%é": "1\n", "d/c.csv": "2\n", "empty": ""}
    out = tmp_path / "out"
    assert job.wait().download(out) == [out / it["path"] for it in job.outputs()]
    assert files_in(out) == want
    assert (
        job.download(tmp_path / "some", "*.csv", "./empty")
        and len(files_in(tmp_path / "some")) == 2
    )
    with pytest.raises(jobsubmit.NotFound, match="absent"):
        job.download(out, "d/", "absent")
    with pytest.raises(ValueError, match="path"):
        job.read("../why")

    (out / "empty").write_text("mine")
    (out / "d/c.csv").unlink()
    with pytest.raises(FileExistsError, match="force"):
        job.download(out)
    assert not (out / "d/c.csv").exists()
    job.download(out, force=True)
    assert files_in(out) == want

    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/d").symlink_to(tmp_path / "some")
    with pytest.raises(FileExistsError, match="link"):
        job.download(tmp_path / "linked", force=True)
    partly = {"count": 2, "max_failures": 1}
    sweep = client.submit(OUTPUT + "touch f; exit $JOBSUBMIT_INDEX", sweep=partly).wait()
    with pytest.warns(jobsubmit.JobWarning, match="outputs_incomplete"):
        assert sweep.download(tmp_path / "trials") == [tmp_path / "trials/0/f"]
    with pytest.raises(jobsubmit.NotFound, match="left no outputs"):
        client.submit("true").wait().download(out)


@pytest.mark.large
def test_datasets_and_checkpoints(client, tmp_path, monkeypatch):
    monkeypatch.setattr(_unpack, "BATCH_BYTES", 4 << 20)
    files = {"a b/%.txt": "text", "empty": "", "large": "0123456789" * 500_000}
    write_files(tmp_path / "set", files)
    assert client.put_dataset("corpus", tmp_path / "set")["version"] == 1
    second = client.put_dataset("corpus", tmp_path / "set", exclude=["large"], shared=True)
    assert (second["version"], second["files"], second["shared"]) == (2, 2, True)
    assert [it["name"] for it in client.datasets()] == ["corpus"]
    assert files_in(client.download_dataset("corpus@1", tmp_path / "got")) == files
    with pytest.raises(FileExistsError, match="not empty"):
        client.download_dataset("corpus", tmp_path / "got")
    assert files_in(tmp_path / "got") == files

    copy = "cp data/*/* $JOBSUBMIT_CHECKPOINT_DIR/f; "
    copy += IN_CHECKPOINT + "chmod +x f; ln -s f last; false"
    job = client.submit(copy, mounts={"data": "dataset:corpus"}).wait(check=False)
    saved = job.download_checkpoint(tmp_path / "saved")
    assert files_in(saved) == {"f": "text", "last": "text"}
    assert (saved / "last").is_symlink() and os.access(saved / "f", os.X_OK)
    with pytest.raises(jobsubmit.NotFound, match="only one"):
        job.download_checkpoint(tmp_path / "older", previous=True)
    client.delete_dataset("corpus@1")
    assert len(client.dataset("corpus")["versions"]) == 1
    client.delete_dataset("corpus")
    with pytest.raises(jobsubmit.NotFound):
        client.dataset("corpus")


@pytest.mark.large
def test_a_gangs_checkpoint_and_what_a_download_of_one_lacks(cluster, tmp_path):
    server = cluster.start_server()
    cluster.start_worker(), cluster.start_worker()
    client = jobsubmit.Client(server.url, token=cluster.token)

    def download(job, name, **options):
        with heard() as seen:
            return files_in(job.download_checkpoint(tmp_path / name, **options)), codes(seen)

    write = IN_CHECKPOINT + "mkdir old; r=$JOBSUBMIT_RANK; echo $r | tee both old/$r > rank$r"
    gang = client.submit(write, nodes=2).wait()
    first = {"both": "0\n", "rank0": "0\n", "rank1": "1\n", "old/0": "0\n", "old/1": "1\n"}
    assert download(gang, "first") == (first, [])
    change = IN_CHECKPOINT + "[ $JOBSUBMIT_RANK = 0 ] || { rm -r old; echo new > rank1; }"
    gang = gang.rerun(change, resume=True).wait()
    assert download(gang, "second") == ({"both": "0\n", "rank0": "0\n", "rank1": "new\n"}, [])
    assert not os.path.lexists(tmp_path / "second/old")
    assert download(gang, "before", previous=True) == (first, ["checkpoint_of_another"])

    saved = client.submit(IN_CHECKPOINT + "echo 1 > step; exit 1").wait(check=False)
    killed = saved.rerun(IN_CHECKPOINT + "echo torn > step; kill -KILL $$", resume=True).wait(
        check=False
    )
    notes = ["checkpoint_of_another", "checkpoint_unsaved"]
    assert download(killed, "killed") == ({"step": "1\n"}, notes)


def test_the_trees_of_a_gangs_save_lie_over_each_other():
    def tree(*words):
        kinds = {"/": ("d", ""), "!": ("l", _unpack.WHITEOUT), ".": ("f", "")}
        entries = [_unpack._Entry(kinds[w[-1]][0], w[:-1], target=kinds[w[-1]][1]) for w in words]
        return _unpack._Tree("", entries)

    layers = [
        tree("a/", "a/old.", "b/", "b/under.", "c.", "gone."),
        tree("a!", "b.", "gone!"),
        tree("a/", "a/new.", "c."),
    ]
    shown = _unpack._visible(layers)
    assert [it.path for it in shown] == ["a", "a/new", "b", "c"]
    assert shown[-1] is layers[2].entries[-1]
