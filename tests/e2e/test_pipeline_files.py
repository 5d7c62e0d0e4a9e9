"""`run` and `submit` of a file with `jobs`, and the commands that take a pipeline's id."""

import fcntl
import json
import re
import subprocess

import pytest
from cli_tools import Background, Proxy, ok, on_terminal, refused, until_exists, write_tree

import jobsubmit

CHAIN = """\
name: nightly
runtime_env: {working_dir: code, env_vars: {WHO: all, MODE: fast}}
metadata: {pipeline: vision}
jobs:
  - name: report
    entrypoint: cat scores/*/score; printf "$WHO $MODE $FLAG" >&2
    runtime_env: {working_dir: ./code/, env_vars: {WHO: report}}
    metadata: {kind: last}
    mounts: {scores: "job:search"}
  - name: search
    entrypoint: echo $(($(cat base) * N)) > $JOBSUBMIT_OUTPUT_DIR/score
    sweep: {grid: {N: [2, 3]}}
    mounts: {base: "job:prepare/base"}
  - name: prepare
    entrypoint: sh prepare.sh
  - entrypoint: echo alarm
    after: prepare:failure
  - name: page
    entrypoint: echo page
    after: [step-4]
  - {name: undo, entrypoint: echo undone, after: ["page:failure"]}
"""
PREPARE = "echo 7 > $JOBSUBMIT_OUTPUT_DIR/base; echo prepared"


class User:
    """An owner with a folder, so that tests can share a cluster."""

    def __init__(self, cluster, name):
        self.cluster, self.api = cluster, cluster.api.as_role(owner=name)
        self.dir = cluster.dir / name
        self.env = {"JOBSUBMIT_TOKEN": self.api.token}
        write_tree(self.dir, {"code/prepare.sh": PREPARE})

    def write(self, text):
        return write_tree(self.dir, {"p.yaml": text}) / "p.yaml"

    def cli(self, *arguments, url=None, **options):
        env = self.env | ({"JOBSUBMIT_URL": url} if url else {})
        return self.cluster.cli(*arguments, env=env, cwd=self.dir, **options)

    def jobs(self):
        return self.api.get("/jobs", mine="true", trials="false").expect(200)["jobs"]


def pipeline_of(job):
    return job["spec"]["metadata"]["jobsubmit_pipeline"]


@pytest.fixture
def user(shared_cluster, request):
    return User(shared_cluster, request.node.name[5:35])


def test_steps_in_any_order_share_defaults_flags_and_one_upload(user):
    user.api.run("exit 1", name="prepare")  # The step is meant, and not this job.
    user.write(CHAIN)
    with Proxy(user.cluster.api.url) as proxy:
        proxy.answers_to_drop = 1
        done = user.cli("run", "-f", "p.yaml", "-e", "FLAG=flag", url=proxy.url)
    assert ok(done) == "[prepare] prepared\n[report] 14\n[report] 21\n"
    assert "[report] report fast flag\n" in done.stderr
    assert "(nightly) succeeded. Steps: 3 succeeded, 3 not needed." in done.stderr
    assert proxy.requests.count("POST /trees?use=code") == 1
    assert done.stderr.count("Uploaded") == 1

    *steps, _ = user.jobs()
    assert [job["name"] for job in steps] == [
        "undo",
        "page",
        "step-4",
        "report",
        "search",
        "prepare",
    ]
    (pipeline,) = {pipeline_of(job) for job in steps}
    assert steps[3]["spec"]["metadata"] == {
        "pipeline": "vision",
        "kind": "last",
        "jobsubmit_pipeline": pipeline,
        "jobsubmit_pipeline_name": "nightly",
        "jobsubmit_step": "3/6",
    }
    assert user.cli("wait", "-q", pipeline).stderr == ""
    assert ok(user.cli("logs", "-f", "--stream", "stdout", pipeline)) == done.stdout
    assert re.search(r"page +not needed", ok(user.cli("status", pipeline)))
    assert "whole pipeline" in refused(user.cli("why", pipeline), 2)
    assert "--follow" in refused(user.cli("logs", pipeline), 2)


def test_a_failure_is_told_with_the_steps_that_never_ran_and_can_be_mended(user):
    user.write(f"""
jobs:
  - name: train
    entrypoint: 'test -e {user.dir}/mended || {{ echo "ValueError: no data" >&2; exit 3; }}'
  - {{name: test, entrypoint: echo tested, after: [train]}}
  - {{name: ship, entrypoint: echo shipped, after: [test]}}
  - {{name: tidy, entrypoint: echo tidied, after: ["train:any"]}}
""")
    done = user.cli("run", "-q", "--json", "-f", "p.yaml")
    told = json.loads(done.stdout)
    assert (done.returncode, told["state"]) == (3, "failed")
    assert [job["state"] for job in told["jobs"]] == ["failed", "failed", "failed", "succeeded"]
    summary = done.stderr.split(f"{told['id']} failed.")[1]
    assert "Step train: " in summary and "ValueError: no data" in summary
    assert "never ran: test, ship\n" in summary and "[tidy] tidied" in done.stderr
    assert user.cli("wait", told["id"]).returncode == 3

    (user.dir / "mended").touch()
    alone = ok(user.cli("rerun", "train")).strip()
    assert user.cli("wait", told["id"]).returncode == 125  # Its followers have still not run.
    user.api.delete(f"/jobs/{alone}").expect(204)
    ok(user.cli(*re.search(r"`jobsubmit (rerun [^`]*)`", summary)[1].split()))
    assert "[ship] shipped" in ok(user.cli("logs", "-f", told["id"]))
    ok(user.cli("wait", told["id"]))


def test_a_step_that_is_gone_is_not_taken_to_have_succeeded(user):
    user.write("jobs: [{name: good, entrypoint: 'true'}, {name: bad, entrypoint: exit 3}]")
    pipeline = json.loads(user.cli("run", "--json", "-f", "p.yaml").stdout)["id"]
    ok(user.cli("delete", "bad"))
    assert "1 succeeded, 1 deleted or expired" in refused(user.cli("wait", "-q", pipeline), 125)
    assert json.loads(ok(user.cli("status", "--json", pipeline)))["state"] == "unknown"


def test_a_rerun_takes_its_steps_place_under_any_name_but_a_trials_does_not(user):
    user.write("jobs: [{name: a, entrypoint: exit 3}, {entrypoint: exit 4, sweep: {count: 1}}]")
    pipeline = json.loads(user.cli("run", "--json", "-f", "p.yaml").stdout)["id"]
    ok(user.cli("rerun", "a", "--name", "mended", "--metadata", "try=2", "--", "true"))
    ok(user.cli("rerun", "step-2/0", "--follow", "--", "true"))
    assert "failed. Steps: 1 succeeded, 1 failed." in user.cli("wait", pipeline).stderr
    ok(user.cli("rerun", "step-2", "--failed", "--", "true"))
    assert "succeeded. Steps: 2 succeeded." in user.cli("wait", pipeline).stderr


def test_a_progress_bar_does_not_flood_the_screen(user):
    bar = r"printf '\r%s' $(seq 1000); printf '\ndos\r\n\r\nlast\r'"
    user.write(json.dumps({"jobs": [{"name": "a", "entrypoint": bar}]}))
    lines = ok(user.cli("run", "-f", "p.yaml")).splitlines()
    assert lines[0] == "[a] 1" and len(lines) < 20
    assert lines[-4:] == ["[a] 1000", "[a] dos", "[a] ", "[a] last"]


def test_each_tick_and_a_linked_batch_from_python_is_a_pipeline(user):
    steps = [{"name": "a", "entrypoint": "true"}, {"entrypoint": "exit 3", "after": ["a"]}]
    user.api.put("/schedules/s", {"cron": "0 0 29 2 */7", "overlap": "allow", "jobs": steps})
    ticks = [
        user.api.post("/schedules/s/run", headers={"Idempotency-Key": key}).expect(200, 201)
        for key in ("one", "two", "two")
    ]
    first, second, repeated = (pipeline_of(tick["jobs"][0]) for tick in ticks)
    assert first != second == repeated
    assert "(s) failed. Steps: 1 succeeded, 1 failed." in refused(user.cli("wait", first), 3)

    with jobsubmit.Client(user.api.url, token=user.api.token) as client:
        linked, _ = client.submit_batch(steps)
        unrelated, _ = client.submit_batch([steps[0]] * 2)
    assert "1 succeeded, 1 failed." in refused(user.cli("wait", pipeline_of(linked.info)), 3)
    assert not unrelated.info["spec"].get("metadata")


def test_ctrl_c_and_cancel_stop_one_submission_and_start_no_follower(user):
    file = user.write(f"""
jobs:
  - {{name: tidy, entrypoint: touch {user.dir}/tidied, after: ["slow:any"]}}
  - {{name: slow, entrypoint: "echo begun; {until_exists(user.dir / "never")}"}}
  - {{name: huge, entrypoint: "true", resources: {{gpus: 99}}, sweep: {{count: 2}}}}
""")
    run = Background(user.cluster, "run", "-f", file, env=user.env)
    other = ok(user.cli("submit", "-f", "-", input=file.read_text())).strip()
    run.until("[slow] begun").until("warning: Step huge: ").interrupt()
    assert run.wait() == 125, run.err
    assert "Step tidy: Waiting: It waits for job" in run.err
    assert "cancelled: slow, tidy, huge" in run.err

    assert user.cli("wait", "--timeout", "1ms", other).returncode == 124
    assert "is running. Steps: 3 to go." in ok(user.cli("status", other))
    assert "Cancelled 3 steps" in ok(user.cli("cancel", other))
    assert user.cli("wait", other).returncode == 125
    assert [job["state"] for job in user.jobs()] == ["cancelled"] * 6
    assert not (user.dir / "tidied").exists()


def test_mistakes_are_refused_with_their_line_before_any_upload(user):
    old = user.api.submit(name="old")["id"]
    start = "runtime_env: {working_dir: code}\nentrypoint: 'true'\njobs:\n  - name: a\n"
    cycle = "    after: [b]\n  - name: b\n    mounts:\n      x: job:a/x\n"
    later = "    after: b\n  - name: b\n"  # So the batch's order is not the file's.
    cases = [
        (cycle, [], "line 8, step b: These steps wait for each other in a cycle.* a -> b -> a"),
        ("    after: a\n", [], "line 5, step a: It waits for itself"),
        ("  - name: a\n", [], r"line 5, step a: Another step has this name \(p.yaml, line 4"),
        ("    after:\n      - old\n", [], 'line 6, step a: No step is named "old"'),
        ("  - name: train\n  - after: [trian]\n", [], 'line 6, step step-3: .* mean "train"'),
        ("    resume_from: a\n", [], "step a: .*a is a job of this pipeline"),
        ("    resources:\n      gpus: many\n", [], "line 6, step a: resources.gpus"),
        ("retrys: 1\n", [], "line 5, step a: .*retries"),
        (f"after: [{old}]\n", [], "line 5: `after` cannot be a default"),
        ("  - echo\n", [], "line 5: A step must be a mapping"),
        ("    runtime_env:\n      working_dir: gone\n", [], "line 6, step a: Cannot read"),
        (later + "    queue: gone\n", [], "line 7, step b: .*gone"),
        ("    queue: gone\n", ["--idempotency-key", "new"], "line 5, step a: .*gone"),
        ("    mounts: {d: 'dataset:gone'}\n" + later, [], "line 5, step a: There is no dataset"),
        (f"    after: [{'0' * 8}-0000-4000-8000-{'0' * 12}]\n", [], "line 5, step a: There is no"),
        ("", ["--priority", "5"], "step a: --priority"),
        ("", ["--after", old], "--after would replace"),
        ("", ["--", "echo"], "their own commands"),
        ("", ["--no-working-dir", "--exclude", "x"], "no folder is sent"),
    ]
    with Proxy(user.cluster.api.url) as proxy:
        for rest, flags, pattern in cases:
            user.write(start + rest)
            done = user.cli("submit", "-f", "p.yaml", *flags, url=proxy.url)
            assert done.returncode in (1, 2) and re.search(pattern, done.stderr), done.stderr
            assert "jobs[" not in done.stderr
    posts = {line for line in proxy.requests if line.startswith("POST")}
    assert posts == {"POST /jobs/batch?dry_run=true"}
    assert [job["id"] for job in user.jobs()] == [old]


def test_a_dry_run_stores_nothing_and_a_key_gives_the_same_pipeline(user):
    user.write("cron: '@daily'\n" + CHAIN)
    done = user.cli("run", "--dry-run", "-f", "p.yaml")
    assert ok(done).count("Would send") == 1 and done.stdout.count("Would run step") == 6
    assert "It comes after prepare." in done.stdout and "once, now" in done.stderr
    told = json.loads(ok(user.cli("submit", "--dry-run", "--json", "-f", "p.yaml")))
    (package,) = told["packages"]
    assert {job["spec"]["runtime_env"]["working_dir"] for job in told["jobs"]} == {package["id"]}
    assert user.jobs() == []

    def commit_and_submit():
        git = "git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m more"
        subprocess.run(git, shell=True, cwd=user.dir / "code", check=True)
        return ok(user.cli("submit", "-f", "p.yaml", "--idempotency-key", "k", "-n", "mine"))

    assert commit_and_submit() == commit_and_submit()
    names = [job["spec"]["metadata"]["jobsubmit_pipeline_name"] for job in user.jobs()]
    assert names == ["mine"] * 6


def test_a_repeated_key_gets_its_answer_though_the_check_would_now_refuse(user):
    outsider = user.api.run("true")["id"]
    user.write(f"jobs: [{{entrypoint: 'true', after: [{outsider}]}}]")
    submit = ("submit", "-f", "p.yaml", "-w", "code", "--idempotency-key", "k")
    pipeline = ok(user.cli(*submit))
    ok(user.cli("wait", pipeline.strip()))
    user.api.delete(f"/jobs/{outsider}").expect(204)
    assert ok(user.cli(*submit)) == pipeline


@pytest.mark.large
def test_a_terminal_has_a_status_line_and_a_gang_has_its_ranks(cluster, api):
    cluster.start_worker()
    gate = cluster.dir / "gate"
    steps = [
        {"name": "gang", "nodes": 2, "entrypoint": "echo rank $NODE_RANK"},
        # The pause before its retry outlasts the status line's delay.
        {"name": "flaky", "retries": 1, "entrypoint": f"echo try; ! mkdir {gate} 2>&-"},
    ]
    write_tree(cluster.dir, {"home/p.json": json.dumps({"jobs": steps})})
    shown = on_terminal(cluster, "run", "--all-ranks", "-f", "p.json", env={"TERM": "xterm"})
    assert "[gang:0] rank 0" in shown and "[gang:1] rank 1" in shown
    assert shown.count("[flaky] try") == 2 and "Step flaky: Attempt 1 failed" in shown
    assert "of 2 steps done" in shown and "Steps: 2 succeeded" in shown


@pytest.mark.large
def test_no_output_is_lost_of_many_steps_at_once_or_through_a_restart(cluster, api):
    gate = cluster.dir / "gate"
    steps = [{"entrypoint": f"echo {i}; flock -s {gate} echo end"} for i in range(40)]
    write_tree(cluster.dir, {"home/p.json": json.dumps({"resources": {"cpus": 0}, "jobs": steps})})
    with gate.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run = Background(cluster, "run", "-f", "p.json").until("Its output comes later")
        cluster.servers[0].stop()
        cluster.servers[0].start()
    assert run.wait() == 0, run.err
    lines = [f"[step-{i + 1}] {text}" for i in range(40) for text in (i, "end")]
    assert sorted(run.out.splitlines()) == sorted(lines)


@pytest.mark.large
def test_the_first_release_takes_only_steps_that_are_not_linked(cluster, first_release):
    programs, cluster.bin = cluster.bin, first_release
    cluster.start_server()
    cluster.start_worker()
    cluster.bin = programs
    user = User(cluster, "ada")
    user.write(CHAIN)
    assert "too old" in refused(user.cli("submit", "-f", "p.yaml"), 1)
    user.write("runtime_env: {working_dir: code}\njobs: [{name: a, entrypoint: sh prepare.sh}]")
    pipeline = ok(user.cli("submit", "-f", "p.yaml")).strip()
    assert ok(user.cli("logs", "-f", pipeline)) == "[a] prepared\n"
    pipeline = ok(user.cli("submit", "-f", "p.yaml", "--gpus", 9)).strip()
    assert "Cancelled 1 step " in ok(user.cli("cancel", pipeline))
