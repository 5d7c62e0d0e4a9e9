"""What the tests of the queue share."""

import shlex

from harness import wait_for
from on_node import until_exists

FOR_EVER = "sleep 999"


def start(api, entrypoint=FOR_EVER, **spec):
    return api.until_state(api.submit(entrypoint, **spec), "running")


def start_parent(api, entrypoint=FOR_EVER, **spec):
    """Gives a running job, and the API as that job's token has it."""
    job = api.submit(f'echo "$JOBSUBMIT_TOKEN" | rev; {entrypoint}', **spec)
    return job, api.with_token(api.until_logged(job, "\n").strip()[::-1])


def run_child(gate, flags=""):
    """A shell line that, once the gate exists, submits a child and waits for it."""
    return f"{until_exists(gate)}; jobsubmit run {flags} -- true"


def children_of(api, parent, count=1):
    return wait_for(
        lambda: len(jobs := api.jobs(parent=parent["id"])) == count and jobs, f"{count} children"
    )


def warning_history(api, job):
    """As ["+infeasible", "-infeasible"], without long_wait, which depends on timing."""
    signs = {"job.warning": "+", "job.warning_cleared": "-"}
    return [
        signs[event["type"]] + event["data"]["code"]
        for event in api.events(job)
        if event["type"] in signs and event["data"]["code"] != "long_wait"
    ]


def until_history(api, job, *history):
    wait_for(
        lambda: warning_history(api, job) == list(history),
        lambda: f"{history}, not {warning_history(api, job)}",
    )


def follow_suggestion(cluster, job):
    """Runs the first command that `why` suggests, and gives it."""
    why = cluster.api.get(f"/jobs/{job['id']}/why").expect(200)
    command = next(it["command"] for it in why["suggestions"] if it["command"])
    done = cluster.cli(*shlex.split(command)[1:])
    assert done.returncode == 0, done.stderr
    return command
