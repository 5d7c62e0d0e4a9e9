"""Jobs that record each of their starts, submitted as a careful client would."""

import http.client
import itertools
import time

PATIENCE = 120


def make_spec(number, random, starts):
    lines, code = random.choice([1, 10, 300, 20_000]), random.choice([0, 0, 0, 3])
    pause = random.choice([0, 0, 0.05, 0.3, 1.5])
    return {
        "name": f"job{number}",
        "entrypoint": f'echo "$JOBSUBMIT_JOB_ID $JOBSUBMIT_ATTEMPT $PPID" >> {starts}; '
        f"seq {lines}; sleep {pause}; echo end of $JOBSUBMIT_ATTEMPT; exit {code}",
        "retries": random.choice([0, 0, 1]),
        "node_loss_retries": random.choice([0, 1, 3]),
        "metadata": {"lines": lines, "code": code, "cancel": random.random() < 0.05},
    }


def insist(apis, method, path, body=None, headers=None):
    """Asks one server after another until one gives an answer."""
    deadline = time.monotonic() + PATIENCE
    for api in itertools.cycle(apis):
        try:
            reply = api.request(method, path, body, headers)
            if reply.status != 503:
                return reply.expect(200, 201)
        except (OSError, http.client.HTTPException):
            pass
        assert time.monotonic() < deadline, f"No server answered {method} {path}"
        time.sleep(0.05)


def submit(apis, spec):
    """Gives the job as the last reply showed it."""
    job = insist(apis, "POST", "/jobs", spec, {"Idempotency-Key": spec["name"]})
    if spec["metadata"]["cancel"]:
        job = insist(apis, "POST", f"/jobs/{job['id']}/cancel")
    return job
