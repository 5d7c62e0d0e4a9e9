"""Makes releases/VERSION: a small database that uses every feature, and what the API said of it.

    PYTHONPATH=tests/e2e build/tools/bin/python -m release_fixture

Run it once for a release that adds a migration, after scripts/test has built it. The folder is
never changed afterwards. Its key and tokens open nothing else.
"""

import contextlib
import json
import shutil
from pathlib import Path

import ray_api
from being_told import Receiver
from harness import Cluster, Postgres, installed_programs, tar_of, wait_for
from lab import Lab

RELEASES = Path(__file__).with_name("releases")
CENTURY = "36500d"
# These hold rows only for a moment.
PASSING = {"outbox", "waits", "event_horizons"}
PASSING |= {"forgotten_logs", "forgotten_outputs", "forgotten_sweeps"}


def run_finished_jobs(lab, api, receiver):
    lab.add_node("a", address="127.0.0.1")
    lab.default_index.publish("leaf", "1.0")
    lab.run("python -c 'import leaf'", api=api, pip=["leaf"])
    lab.run_gang("echo rank $JOBSUBMIT_RANK")
    script = "echo out; echo é >&2; echo 1 > $JOBSUBMIT_PROGRESS_FILE; echo weights > model.pt"
    first = api.run(
        f"{script}; echo '{{\"loss\": 0.1}}' > $JOBSUBMIT_RESULT_FILE",
        name="naïve",
        queue="vision",
        share_key="customer",
        metadata={"team": "vision"},
        outputs=["*.pt"],
        keep=CENTURY,
        webhook={"url": receiver.url, "secret": "whsec_c2lnbmVkIGJ5IHRoZSB0ZXN0cw=="},
    )
    api.run("cat $JOBSUBMIT_INPUT_DIR/*/model.pt", after=[first["id"]])
    api.run("echo $LR; test $LR = 1", sweep={"grid": {"LR": [1, 2]}, "parallel": 1})
    api.run("echo attempt $JOBSUBMIT_ATTEMPT; exit 3", retries=1)
    api.run("jobsubmit run -- echo child")
    api.wait(api.cancel(api.until_state(api.submit("sleep 600"), "running")))
    api.wait(api.post("/jobs", {"entrypoint": "true"}, {"Idempotency-Key": "once"}).expect(201))
    api.put("/api/packages/gcs/code.zip", tar_of({"a": "b"})).expect(200)
    ray_api.finish(api, ray_api.submit(api, "echo ray", submission_id="from-ray"))
    receiver.until(1)


def submit_waiting_jobs(api):
    code = {"working_dir": api.upload(tar_of({"run.sh": 'printf %s "$KEY" | rev'}))}
    spec = {"runtime_env": code, "secrets": {"KEY": "abcdefgh"}, "resources": {"gpus": 1}}
    waiting = api.submit("sh run.sh", name="waiting", **spec)
    api.submit("echo later", name="follower", after=[waiting["id"]])
    held = api.submit("true", name="held", resources={"gpus": 1})
    api.post(f"/jobs/{held['id']}/hold").expect(200)


def paths_of(api, job):
    base = f"/jobs/{job['id']}"
    yield from [base + path for path in ["", "/events", "/attempts", "/environment", "/outputs"]]
    for attempt in range(job["attempt"]):
        for rank in range(job["spec"]["nodes"]):
            yield f"{base}/logs?attempt={attempt + 1}&rank={rank}"
    for output in api.get(f"{base}/outputs").expect(200)["outputs"]:
        yield f"{base}/outputs/{output['path']}"


def answer(api, path):
    reply = api.get(path)
    assert reply.status == 200, (path, reply.text)
    if "json" not in reply.headers["Content-Type"]:
        return reply.text
    # These two are worked out from the present.
    return {key: value for key, value in reply.json.items() if key not in ("waiting", "warnings")}


def make(cluster):
    lab = Lab(cluster, keep_jobs="none", webhook_allow="127.0.0.1")
    admin = lab.api
    admin.put("/queues/vision", {"max_priority": 5, "owner_limits": {"gpus": 4}}).expect(200, 201)
    ada = admin.as_role(owner="ada", expires_in=CENTURY)
    with lab.default_index, lab.default_channel, Receiver() as receiver:
        run_finished_jobs(lab, ada, receiver)
    submit_waiting_jobs(ada)
    for worker in cluster.workers:
        worker.stop()
    tables = cluster.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").split()
    for table in set(tables) - PASSING:
        wait_for(lambda table=table: cluster.sql(f"SELECT 1 FROM {table} LIMIT 1"), table)

    paths = [path for job in admin.jobs() for path in paths_of(admin, job)]
    answers = {path: answer(admin, path) for path in [*paths, "/queues/vision", "/tokens"]}
    folder = RELEASES / admin.get("/version").json["version"]
    folder.mkdir()
    record = {"tokens": {"admin": admin.token, "ada": ada.token}, "answers": answers}
    (folder / "answers.json").write_text(json.dumps(record, ensure_ascii=False) + "\n")
    shutil.copy(cluster.dir / "secret.key", folder)
    # The routines are no part of what is stored: every server brings its own.
    dump = cluster.postgres.tool(
        "pg_dump", cluster.database, "--no-owner", "-N", "jobsubmit_*", "-T", "jobsubmit_reserve"
    )
    (folder / "dump.sql").write_bytes(dump)


if __name__ == "__main__":
    with (
        installed_programs() as programs,
        contextlib.closing(Postgres()) as postgres,
        contextlib.closing(Cluster(postgres, programs)) as cluster,
    ):
        make(cluster)
