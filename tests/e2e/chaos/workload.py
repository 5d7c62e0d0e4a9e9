"""Jobs that record each of their starts, submitted as a careful client would."""

import http.client
import itertools
import time
from datetime import UTC, datetime, timedelta

PATIENCE = 120
REQUEUE_PATIENCE = 5


# A job holds a lock on its GPU, and notes it if another job has that. With `checkpoints`, each
# attempt notes which earlier ones' files it finds in its checkpoint folder, and adds its own.
SCRIPT = """
echo "$JOBSUBMIT_JOB_ID $JOBSUBMIT_ATTEMPT $PPID" >> {folder}/starts
if [ -n "$CUDA_VISIBLE_DEVICES" ]; then
    exec 9> {folder}/$JOBSUBMIT_NODE.gpu$CUDA_VISIBLE_DEVICES.lock
    flock -n 9 || [ $? != 1 ] || echo $JOBSUBMIT_JOB_ID >> {folder}/clashes
fi
if {checkpoints}; then
    echo $JOBSUBMIT_JOB_ID $JOBSUBMIT_ATTEMPT $(ls $JOBSUBMIT_CHECKPOINT_DIR) >> {folder}/found
    touch $JOBSUBMIT_CHECKPOINT_DIR/$JOBSUBMIT_ATTEMPT || exit {no_room}
fi
report() {{ printf '{{"n": %s}}\\n' "$@" >> $JOBSUBMIT_METRICS_FILE || exit {no_room}; }}
report $(seq 1 {points}); echo {name}; seq {lines}; sleep {pause}; echo end of $JOBSUBMIT_ATTEMPT
report $(seq $(({points} + 1)) $((2 * {points})))
if {hangs} && [ $JOBSUBMIT_ATTEMPT = 1 ]; then sleep 999; fi
echo '"{name}"' > $JOBSUBMIT_RESULT_FILE || exit {no_room}
exit {code}
"""
NO_ROOM = 9
POINTS = 60  # Of an attempt, half before its pause and half after.


def make_spec(name, random, folder, pauses=(0, 0, 0.05, 0.3, 1.5)):
    lines, code = random.choice([1, 10, 300, 20_000]), random.choice([0, 0, 0, 3])
    words = {"name": name, "lines": lines, "code": code, "pause": random.choice(pauses)}
    words["checkpoints"] = str(code != 0 or words["pause"] > 0.05).lower()
    gpus = random.choice([0, 0, 1])
    # The fake GPUs have no device nodes, which a sandbox would need.
    sandbox = not gpus and random.random() < 0.3
    # They are also always busy, so a job that has one is never stalled.
    hangs = not gpus and words["pause"] == 0.3 and random.random() < 0.3
    words["hangs"] = str(hangs).lower()
    preemptible = words["pause"] >= 0.3 and random.random() < 0.5
    on_hang = {"on_hang": random.choice(["fail", "retry"]), "stall_after": "2s", "retries": 1}
    return {
        "name": name,
        "entrypoint": SCRIPT.format(
            folder="notes" if sandbox else folder, no_room=NO_ROOM, points=POINTS // 2, **words
        ),
        **({"sandbox": True, "mounts": {"notes": "volume:notes"}} if sandbox else {}),
        "checkpoint_interval": "200ms",
        "debug_hold": random.choice(["none", "500ms"]),
        "resources": {"gpus": gpus},
        "retries": random.choice([0, 0, 1]),
        "node_loss_retries": random.choice([0, 1, 3]),
        "preemptible": preemptible,
        "priority": -1 if preemptible else 0,
        "metadata": {
            "lines": lines,
            "code": code,
            "cancel": random.random() < 0.05,
            "requeue": words["pause"] >= 0.3 and random.random() < 0.5,
            "delay": random.choice([0] * 8 + [0.5, 3]),
        },
    } | (on_hang if hangs else {})


def insist(apis, method, path, body=None, headers=None, statuses=(200, 201)):
    """Asks one server after another until one gives an answer."""
    deadline = time.monotonic() + PATIENCE
    for api in itertools.cycle(apis):
        try:
            reply = api.request(method, path, body, headers)
            if reply.status != 503:
                return reply.expect(*statuses)
        except (OSError, http.client.HTTPException):
            pass
        assert time.monotonic() < deadline, f"No server answered {method} {path}"
        time.sleep(0.05)


def submit(apis, spec):
    """Gives the job as the last reply showed it."""
    if delay := spec["metadata"]["delay"]:
        spec = {**spec, "start_at": (datetime.now(UTC) + timedelta(seconds=delay)).isoformat()}
    job = insist(apis, "POST", "/jobs", spec, {"Idempotency-Key": spec["name"]})
    if spec["metadata"]["cancel"]:
        job = insist(apis, "POST", f"/jobs/{job['id']}/cancel")
    elif spec["metadata"]["requeue"]:
        requeue_soon(apis, job)
    return job


def requeue_soon(apis, job):
    """Its first attempt, if that begins within the patience."""
    deadline = time.monotonic() + REQUEUE_PATIENCE
    while job["state"] in ("queued", "preparing") and time.monotonic() < deadline:
        time.sleep(0.05)
        job = insist(apis, "GET", f"/jobs/{job['id']}")
    insist(apis, "POST", f"/jobs/{job['id']}/requeue?attempt=1", statuses=(200, 409))
