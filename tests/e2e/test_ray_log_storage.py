"""Names, limits and the life of the logs of Ray's workers. The jobs here write Ray's files
themselves; test_ray_logs.py has the real Ray."""

import json

from cli_tools import ok, refused, until_exists
from harness import tar_of, wait_for
from ray_workers import errors_of, log_of, workers_of

# `actor NAME PID` sets $out and $err; `mark PID FACTS` is as jobsubmit_marks.py.
LIKE_RAY = r"""
    logs=$TMPDIR/ray/session_1/logs; site=${PYTHONPATH%:*}; marks=${site##*:}/marks; mkdir -p $logs
    actor() {
        out=$logs/worker-id$2-01-$2.out err=$logs/worker-id$2-01-$2.err
        printf ':job_id:01\n:actor_name:%s\n' $1 | tee $out > $err
    }
    mark() {
        mkdir -p $marks
        echo "{\"out\": $(stat -c%s $out), \"err\": $(stat -c%s $err), $2}" \
            >> $marks/worker-id$1-01-$1
    }
"""


def with_code(api):
    return {"working_dir": api.upload(tar_of({"a": "", "b": ""}))}


def test_names_secrets_attempts_and_deletion(api, cluster):
    gate = cluster.dir / "gate"
    script = rf"""{LIKE_RAY}
        actor Counter 12; printf 'attempt %s \xff\n' $JOBSUBMIT_ATTEMPT >> $out
        [ $JOBSUBMIT_ATTEMPT = 1 ] && exit 1
        actor Counter 123; echo "key $KEY" >> $err; printf 'hunter\n' >> $out
        {until_exists(gate)}
        printf 'two\n, token %s' $JOBSUBMIT_TOKEN >> $out
        actor Other 7; mark 7 '"trial": "fit_'$KEY'_1", "error": "E: '$KEY'", "traceback": "'$KEY'"'
    """
    secrets = {"KEY": "swordfish-9", "LINES": "hunter\ntwo"}
    job = api.submit(script, retries=1, secrets=secrets, runtime_env=with_code(api))
    wait_for(lambda: "Counter-123" in workers_of(api, job))
    wait_for(lambda: log_of(api, job, "123") == "key ***\n")
    gate.touch()
    assert api.wait(job)["state"] == "succeeded"

    assert log_of(api, job, "Counter-123", stream="stdout") == "***\n, token ***"
    assert errors_of(api, job) == {"fit_***_1": "E: ***"} and log_of(api, job, "fit") == "***"
    assert list(workers_of(api, job, limit=1)) == list(workers_of(api, job))
    first = api.get(f"/jobs/{job['id']}/ray/logs", worker="Counter", attempt=1)
    assert first.body == b"attempt 1 \xff\n" and "attempt 2" in log_of(api, job, "Counter-12")
    assert api.get(f"/jobs/{job['id']}/ray/workers", attempt=3).status == 404

    def logs(*flags):
        return cluster.cli("logs", job["id"], *flags)

    assert json.loads(ok(logs("--worker", "fit", "--json"))) == {"text": "***"}
    several = refused(logs("--worker", "Counter"), 1)
    assert "Counter-12" in several and "Counter-123" in several and "fit" not in several
    assert "It has: fit_***_1, Counter-12" in refused(logs("--worker", "Count"), 1)
    assert "--follow" in refused(logs("--worker", "fit", "-f"), 2)
    assert all(name in ok(logs("--workers")) for name in ("Counter-12 ", "E: ***"))
    for command in "status", "why":
        shown = ok(cluster.cli(command, job["id"]))
        assert "fit_***_1: E: ***" in shown and "--worker 'fit_***_1'" in shown
        assert "of 2 of Ray's workers are not recorded" in shown
        assert json.loads(ok(cluster.cli(command, "--json", job["id"])))["ray"]["raised"] == 1

    api.delete(f"/jobs/{job['id']}").expect(204)
    left = "SELECT (SELECT count(*) FROM ray_sections) + (SELECT count(*) FROM ray_chunks)"
    wait_for(lambda: cluster.sql(left).strip() == "0")


def test_a_flood_is_cut_and_counted_and_a_lost_end_is_marked(cluster):
    server = cluster.start_server(max_log="1MiB", max_storage="1GiB")
    api, worker = server.api, cluster.start_worker()
    script = f"{LIKE_RAY} actor Loud 1; seq 1000000 >> $out; actor Quiet 2; seq 10000 >> $out"
    job = api.run(script)
    head, note, tail = log_of(api, job, "Loud").partition("[jobsubmit: ")
    dropped, tail = int(tail.split()[0]), tail.partition("]\n")[2]
    assert head.startswith("1\n2\n") and tail.endswith("\n1000000\n") and len(head + tail) < 2**20
    assert workers_of(api, job)["Loud-1"]["size"] - len(head + tail) - dropped in (0, -1)
    assert log_of(api, job, "Quiet").split() == [str(number + 1) for number in range(10000)]

    job = api.submit(
        f"{LIKE_RAY} actor Lost 1; echo so far >> $out; sleep 3600", node_loss_retries=0
    )
    wait_for(lambda: workers_of(api, job) and log_of(api, job, "Lost") == "so far\n")
    worker.kill()
    server.stop()
    server.start(node_timeout="1s")
    assert api.wait(job)["failure"]["kind"] == "node_lost"
    assert log_of(api, job, "Lost").startswith("so far\n[jobsubmit: the end may be missing")
    wait_for(lambda: api.get("/cluster").json["storage"]["used"] > len(head + tail))


def test_a_sandbox_gets_no_file_of_the_node_as_a_log(api, cluster):
    private = cluster.dir / "home/worker-id2-01-2.out"
    private.write_text("private\n")
    script = f"""{LIKE_RAY}
        actor Linked 1; echo own >> $err; ln -sf {private} $out
        logs=$PWD; actor Moved 2
        mark 2 '"folder": "{private.parent}", "begins": true, "actor": "Moved"'
    """
    job = api.run(script, sandbox=True, runtime_env=with_code(api))
    assert log_of(api, job, "Linked") == "own\n"
    assert log_of(api, job, "Moved").startswith("[jobsubmit: its output cannot be read")


def test_pieces_are_checked_and_their_number_is_bounded(api):
    job = api.submit("echo $JOBSUBMIT_TOKEN | rev; sleep 3600")
    own = api.with_token(api.until_logged(job, "\n").strip()[::-1])
    piece = {"source": "s", "name": "n", "kind": "trial", "began_at": 0, "is_traced": True}
    for fault in {"hex": "xy"}, {"hex": "a"}, {"stream": 3}, {"name": "n" * 201}, {"kind": ""}:
        own.post("/worker/ray-logs", {"pieces": [piece | fault]}).expect(400)
    for start, text in (0, b"abc"), (0, b"abc"), (1, b"bcd"):
        own.post("/worker/ray-logs", {"pieces": [piece | {"start": start, "hex": text.hex()}]})
    assert log_of(api, job, "n") == "abcd"

    for first in range(0, 10_000, 1000):
        pieces = [piece | {"source": f"{n}", "name": f"t{n}"} for n in range(first, first + 1000)]
        own.post("/worker/ray-logs", {"pieces": pieces}).expect(200)
    own.post("/worker/ray-logs", {"pieces": [piece | {"source": "x", "name": "x", "error": "E"}]})
    page = api.get(f"/jobs/{job['id']}/ray/workers", limit=1).expect(200)
    assert (page["total"], page["raised"], page["truncated"]) == (10_001, 1, True)


def test_an_old_ray_is_warned_of_and_the_jobs_own_sitecustomize_still_runs(api):
    files = {
        "sitecustomize.py": "import os; os.environ['OWN'] = 'ran'",
        "ray/__init__.py": "import os; __version__ = os.environ['VERSION']",
        "ray/_private/services.py": "def start_gcs_server(): pass",
        "ray/scripts/scripts.py": "from ray._private.services import start_gcs_server as main",
    }
    code = api.upload(tar_of(files))
    for version, warnings in ("2.51.1", 1), ("2.52.0", 0):
        runtime_env = {"working_dir": code, "env_vars": {"VERSION": version}}
        show = ["python3", "-c", "import os; print(os.environ['OWN'])"]
        log = api.output(show, launcher="ray", runtime_env=runtime_env)
        assert log.count(f"Warning: Ray {version} takes no token") == warnings and "ran\n" in log


def test_a_ray_whose_private_names_have_moved_can_still_be_imported(api):
    files = {
        "ray/__init__.py": "from . import runtime_context; from ._private import services",
        "ray/runtime_context.py": "",
        "ray/_private/services.py": "",
        "main.py": "import ray; print('imported')",
    }
    variables = {"RAY_ADDRESS": "local", "RAY_JOB_CONFIG_JSON_ENV_VAR": "{}"}
    runtime_env = {"working_dir": api.upload(tar_of(files)), "env_vars": variables}
    assert api.output("python3 main.py", runtime_env=runtime_env) == "imported\n"
