"""Workers and keepers that die, and nodes that are cut off."""

import json
import os
import signal
import subprocess

import pytest
from harness import is_alive, wait_for
from on_node import needs_root, parent_of, printed_numbers, until_exists

HIDES_CHILDREN = (
    "(setsid sleep 999 & echo $!); setsid env -i sleep 999 & echo $!; echo $$ ready; sleep 999"
)


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_jobs_outlive_their_worker_and_the_next_takes_them_back(cluster, end):
    api = cluster.start_server().api
    worker = cluster.start_worker()
    gates = [cluster.dir / "early", cluster.dir / "late"]
    jobs = [
        api.submit(f"echo $$ ready; {until_exists(gate)}; seq 100000; exit {code}")
        for code, gate in enumerate(gates, 41)
    ]
    pids = [printed_numbers(api, job)[0] for job in jobs]
    getattr(worker, end)()
    gates[0].touch()
    wait_for(lambda: not is_alive(pids[0]), "a job to end with no worker")
    worker.start()
    api.wait(jobs[0])
    gates[1].touch()

    numbers = "".join(f"{number}\n" for number in range(1, 100001))
    for code, (job, pid) in enumerate(zip(jobs, pids, strict=True), 41):
        job = api.wait(job)
        assert (job["exit_code"], job["attempt"]) == (code, 1)
        assert api.logs(job) == f"{pid} ready\n{numbers}"


def test_a_job_cancelled_while_its_worker_was_away_is_stopped_before_its_room_is_used(cluster):
    api = cluster.start_server().api
    worker = cluster.start_worker(cpus=1)
    job = api.submit("echo $$ ready; exec sleep 999")
    [pid] = printed_numbers(api, job)
    worker.kill()
    api.cancel(job)
    successor = api.submit(["test", "!", "-e", f"/proc/{pid}"])
    worker.start()
    assert (api.wait(job)["state"], api.wait(successor)["state"]) == ("cancelled", "succeeded")


def test_no_job_starts_twice_however_the_worker_is_killed_among_them(cluster):
    api = cluster.start_server().api
    starts = cluster.dir / "starts"
    starts.touch()
    command = f"echo $JOBSUBMIT_JOB_ID | tee -a {starts}"
    jobs = [api.submit(command, node_loss_retries=0) for _ in range(120)]
    worker = cluster.start_worker(cpus=8, start=False)
    for enough in range(1, 100, 20):
        worker.spawn()
        wait_for(lambda count=enough: len(starts.read_text().split()) >= count, "some to start")
        worker.kill()
    worker.start()
    for job in jobs:
        assert (api.wait(job)["state"], api.logs(job)) == ("succeeded", job["id"] + "\n")
    assert sorted(starts.read_text().split()) == sorted(job["id"] for job in jobs)


@pytest.mark.parametrize("also_killed", [[], ["worker"], ["worker", "forker"], ["forker"]], ids=str)
def test_a_killed_keeper_leaves_no_process_and_its_attempt_is_lost(cluster, also_killed):
    api = cluster.start_server().api
    worker = cluster.start_worker()
    job = api.submit(HIDES_CHILDREN, node_loss_retries=0)
    pids = printed_numbers(api, job)
    keeper = parent_of(pids[-1])
    if "worker" in also_killed:
        worker.kill()
    if "forker" in also_killed:
        os.kill(parent_of(keeper), signal.SIGKILL)
    os.kill(keeper, signal.SIGKILL)
    if also_killed == ["worker"]:
        wait_for(lambda: not any(map(is_alive, pids)), "the processes to go with no worker")
    if "worker" in also_killed:
        worker.start()
    assert api.wait(job)["failure"]["kind"] == "node_lost"
    assert not any(map(is_alive, pids))
    assert api.output("echo still serving") == "still serving\n"


def test_a_keeper_that_is_killed_before_it_begins_fails_no_job(api):
    script = "grep PPid /proc/$PPID/status | cut -f2; dirname $(dirname $PWD)"
    forker, runs = api.output(script).split()
    os.kill(int(forker), signal.SIGSTOP)
    job = api.submit("true")
    api.until_state(job, "preparing")
    wait_for(lambda: subprocess.run(["grep", "-qrs", job["id"], runs]).returncode == 0)
    os.kill(int(forker), signal.SIGKILL)
    assert api.wait(job)["state"] == "succeeded"


def test_a_shutdown_is_a_lost_node_even_if_the_job_saves_and_exits_well(cluster):
    api = cluster.start_server().api
    cluster.start_worker()
    job = api.submit("trap 'exit 0' TERM; echo $PPID ready; sleep 999 & wait", node_loss_retries=0)
    os.kill(*printed_numbers(api, job), signal.SIGTERM)
    assert api.wait(job)["failure"]["kind"] == "node_lost"


@needs_root
def test_runs_from_before_a_reboot_are_lost_and_their_folders_removed(cluster):
    api = cluster.start_server(node_timeout="6s").api
    worker = cluster.start_worker()
    gate, boot_id = cluster.dir / "gate", cluster.dir / "boot_id"
    job = api.submit(f"echo $PPID ready; {until_exists(gate)}", node_loss_retries=0)
    [keeper] = printed_numbers(api, job)
    worker.kill()
    gate.touch()
    wait_for(lambda: not is_alive(keeper), "the job to end")
    boot_id.write_text("another boot\n")
    rebooted = f'mount --bind {boot_id} /proc/sys/kernel/random/boot_id && exec "$@"'
    worker.prefix = ["unshare", "-m", "sh", "-c", rebooted, "sh"]
    worker.start()
    assert api.wait(job)["failure"]["kind"] == "node_lost"
    wait_for(lambda: not any((worker.dir / "runs").iterdir()), "the clean-up")


def test_another_process_with_a_dead_keepers_pid_is_left_alone(cluster):
    api = cluster.start_server().api
    worker = cluster.start_worker()
    job = api.submit("echo $PPID ready; sleep 999", node_loss_retries=0)
    [keeper] = printed_numbers(api, job)
    bystander = api.submit("echo $$ ready; exec sleep 999")
    [pid] = printed_numbers(api, bystander)
    worker.kill()
    os.kill(keeper, signal.SIGKILL)
    [record] = [path for path in worker.dir.glob("runs/*/record") if job["id"] in path.read_text()]
    record.write_text(record.read_text() + json.dumps({"keeper": pid}) + "\n")
    worker.start()
    assert api.wait(job)["failure"]["kind"] == "node_lost"
    assert is_alive(pid)


def give_up(api, job):
    """Waits for its loss, and changes it, so that the attempt is not taken back."""
    api.until_state(job, "queued")
    api.patch(f"/jobs/{job['id']}", {"priority": 1}).expect(200)


def test_a_replaced_attempt_is_killed_and_keeps_its_room_until_it_is_gone(cluster):
    api = cluster.start_server(node_timeout="2s").api
    worker = cluster.start_worker(gpus=1)
    pid_file = cluster.dir / "pid"
    job = api.submit(
        f"[ -e {pid_file} ] && exec test ! -e /proc/$(cat {pid_file}); "
        f"trap '' TERM; echo $$ > {pid_file}; echo $PPID ready; sleep 999",
        resources={"gpus": 1},
        stop_grace="1h",
    )
    [keeper] = printed_numbers(api, job)
    worker.freeze()
    give_up(api, job)
    os.kill(keeper, signal.SIGSTOP)  # So that the old attempt is slow to die.
    worker.thaw()
    api.until(job, lambda now: now["attempt"] == 2)
    assert api.output("echo beside it") == "beside it\n"
    assert api.job(job)["state"] == "preparing"
    os.kill(keeper, signal.SIGCONT)
    assert api.wait(job)["state"] == "succeeded"


def test_a_time_limit_that_is_set_while_a_job_waits_on_its_node_holds(cluster):
    api = cluster.start_server(node_timeout="2s").api
    worker = cluster.start_worker(gpus=1)
    job = api.submit("echo $PPID ready; sleep 999", resources={"gpus": 1})
    [keeper] = printed_numbers(api, job)
    worker.freeze()
    give_up(api, job)
    os.kill(keeper, signal.SIGSTOP)  # The second attempt waits for the first to die.
    worker.thaw()
    api.until(job, lambda now: now["attempt"] == 2)
    api.output("true")  # Once a later job has run, the node has had all that came before it.
    api.patch(f"/jobs/{job['id']}", {"time_limit": "100ms"}).expect(200)
    api.output("true")
    os.kill(keeper, signal.SIGCONT)
    assert api.wait(job)["failure"]["kind"] == "time_limit"


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_a_worker_moves_to_another_server_and_loses_nothing(cluster, fault):
    second = cluster.start_server(node_timeout="10s")
    first = cluster.start_server(node_timeout="10s")
    cluster.start_worker(server=f"{first.url},{second.url}")
    api, gate = second.api, cluster.dir / "gate"
    asks = "jobsubmit status $JOBSUBMIT_JOB_ID >/dev/null" if fault == "kill" else "true"
    job = api.submit(f"echo before; {until_exists(gate)}; {asks} && echo after; exit 5")
    api.until_logged(job, "before")
    getattr(first, fault)()
    gate.touch()
    job = api.wait(job)
    assert (job["exit_code"], job["attempt"], api.logs(job)) == (5, 1, "before\nafter\n")
    assert api.output("echo -n $JOBSUBMIT_URL") == second.url


def test_a_worker_waits_for_a_server_that_is_not_up_yet(cluster):
    server = cluster.start_server()
    worker = cluster.start_worker(start=False)
    server.stop()
    worker.spawn()
    wait_for(lambda: "Cannot reach" in worker.log, "the worker to say so")
    assert server.start().api.output("echo joined") == "joined\n"
