"""What the kernel does to a job through its cgroup."""

import pytest
from guest import wait_for
from machine import CGROUP, WAITS

# It keeps the one endless line that it reads.
GLUTTON = "tail /dev/zero"
# The kernel then chooses and kills as when memory is gone, without first thrashing for minutes.
RUN_OUT_OF_MEMORY = "echo f >/proc/sysrq-trigger"


def test_a_job_is_killed_whole_at_its_memory_limit(machine):
    bystander = machine.api.start(WAITS)
    job = machine.api.run(f"{GLUTTON}; echo survived", resources={"cpus": 0.1, "memory": "64MiB"})
    assert job["failure"]["kind"] == "out_of_memory"
    assert "survived" not in machine.api.logs(job)
    machine.release(bystander)
    assert machine.api.failure_kinds(bystander) == [None]


@pytest.mark.parametrize("memory", ["256MiB", None])
def test_a_job_is_retried_when_the_node_runs_out_of_memory(machine, memory):
    # The kernel's first choice, in a pipeline whose last command would end well.
    first = "choom -n 1000 -- sh -c 'echo started; exec sleep 1d' | cat"
    job = machine.api.start(f"[ $JOBSUBMIT_ATTEMPT = 2 ] && exit; {first}", memory=memory)
    machine.shell(RUN_OUT_OF_MEMORY)
    assert machine.api.failure_kinds(job) == ["node_lost", None]
    assert "ran out of memory" in machine.api.attempts(job)[0]["failure"]["message"]


def test_a_job_that_itself_exhausts_the_nodes_memory_is_not_sent_on(machine):
    hold = "dd if=/dev/zero bs=520M count=1 | (head -c1 >/dev/null; echo started; sleep 1d)"
    job = machine.api.start(hold)
    machine.shell(RUN_OUT_OF_MEMORY)
    assert machine.api.failure_kinds(job) == ["out_of_memory"]


def test_busy_jobs_share_a_cpu_by_what_they_asked_for(machine):
    spin = "while :; do :; done"
    # More processes get the small one no more.
    small = machine.api.start(f"{spin} & {spin} & {spin} & echo started; wait", cpus=0.2)
    large = machine.api.start(f"echo started; {spin}", cpus=0.8)

    def microseconds():
        rows = machine.shell(
            f"cd {CGROUP}; for r in run-*; do head -qn1 $r/cpu.{{weight,stat}}; done"
        )
        words = rows.split()
        return {
            int(weight): int(used) for weight, used in zip(words[::3], words[2::3], strict=True)
        }

    before = microseconds()
    wait_for(lambda: microseconds()[80] > before[80] + 5_000_000, "five seconds of work")
    after = microseconds()
    assert 3 < (after[80] - before[80]) / (after[20] - before[20]) < 5, (small, large)


def test_nothing_of_a_cancelled_job_is_left(machine):
    """Its processes ignore SIGTERM, leave their session and variables, and keep forking anew."""
    hop = "import os, time\nwhile not os.fork(): time.sleep(0.05)"
    start = f"trap '' TERM; env -i setsid /usr/bin/python3 -c '{hop}'; echo started; sleep 1d"
    job = machine.api.start(start, stop_grace="1s")
    machine.api.cancel(job)
    assert machine.api.wait(job)["state"] == "cancelled"
    machine.shell("! pgrep -u jobsubmit-jobs")
    wait_for(lambda: "run-" not in machine.shell(f"ls {CGROUP}"), "its cgroup to go")
